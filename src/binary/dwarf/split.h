/* Finds .dwo files ahead of need, in a root that may be gone when addresses are named. */
#pragma once

#include "binary/store.h"

/* Gives the store those that the skeleton units in `file`, the DWARF of `binary`, name. */
void dwarf_keep_split_files(struct binary *binary, struct binary *file,
			    const struct file_opener *opener);
