/* The table of functions, as comma-separated values. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *csv_write(const struct profile *profile, struct output *output);
