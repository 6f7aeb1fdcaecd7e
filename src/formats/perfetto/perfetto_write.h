/* A Perfetto trace of stack samples. It fails for a profile without times. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *perfetto_write(const struct profile *profile, struct output *output);
