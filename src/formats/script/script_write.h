/* The text that `perf script` prints: each sample of each event, with its stack. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *script_write(const struct profile *profile, struct output *output);
