/* A flame graph of the profile. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *svg_write(const struct profile *profile, struct output *output);
