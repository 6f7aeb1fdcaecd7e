/* Writes a Sysprof capture of the default event, with its names in it. */
#pragma once

#include "base/output.h"
#include "model/profile.h"

MUST_USE struct kiln_error *sysprof_write(const struct profile *profile, struct output *output);
