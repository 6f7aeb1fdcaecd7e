/* Callgrind's format, for KCachegrind: cost by function and line, and by call. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *callgrind_write(const struct profile *profile, struct output *output);
