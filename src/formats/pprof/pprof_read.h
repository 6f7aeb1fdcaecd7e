/* Reads pprof's protocol buffer. */
#pragma once

#include "formats/import.h"

/* The format has no magic, so this checks that the first fields make sense. */
bool pprof_matches(struct bytes head);

MUST_USE struct kiln_error *pprof_read(struct import *import);
