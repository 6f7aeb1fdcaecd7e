/*
 * For a diff: the heavy parts of the inverted tree of all runs, with each run's cost in them. A
 * context is a sampled function with some of its callers.
 */
#pragma once

#include "analysis/diff.h"

struct contexts {
	struct tree tree;
	struct pair *pairs;    /* by node */
	uint64_t *run_weights; /* by node, then by run */
};

void contexts_init(struct contexts *contexts, const struct diff *diff);
void contexts_deinit(struct contexts *contexts);
