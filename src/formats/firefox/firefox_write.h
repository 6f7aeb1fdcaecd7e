/* The Firefox Profiler's processed format, in version 49, which the viewer upgrades. */
#pragma once

#include "formats/writers.h"

MUST_USE struct kiln_error *firefox_write(const struct profile *profile, struct output *output);
