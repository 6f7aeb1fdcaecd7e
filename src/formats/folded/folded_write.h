/* Folded stacks: "thread;root;...;leaf weight", a line for each distinct stack. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *folded_write(const struct profile *profile, struct output *output);
