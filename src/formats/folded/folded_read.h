/* Reads folded stacks: lines of "thread name;root;...;leaf weight". */
#pragma once

#include "formats/import.h"
#include "formats/lines.h"

bool folded_line_matches(struct text line);

/* A space and a weight, which py-spy writes for samples without frames. */
bool folded_line_is_bare(struct text line);

MUST_USE struct kiln_error *folded_read(struct import *import);
