/* The differential flame graph: red grew and blue shrank, beyond what all code shares. */
#pragma once

#include "analysis/diff.h"
#include "base/output.h"

/* `profile` gives the unit of `event`. */
void diff_graph_write(const struct diff *diff, const struct profile *profile, uint32_t event,
		      const char *title, struct output *output);
