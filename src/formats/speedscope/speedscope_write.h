/* speedscope's JSON, with a sampled profile for each thread. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *speedscope_write(const struct profile *profile, struct output *output);
