/* Reads build IDs from ELF notes, without loading the file. */
#pragma once

#include "base/build_id.h"

/* From a run of notes, each padded to `alignment`: 8 if it is that, else 4. */
struct build_id build_id_from_notes(struct bytes notes, uint64_t alignment, bool swap);

/* From the program headers of a file that this machine can run, as the kernel reads it. */
struct build_id build_id_from_file(int fd);
