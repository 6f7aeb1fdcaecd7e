/*
 * Joining profiles. Modules with one build ID become one, events are matched by name and unit,
 * and each run keeps its own processes and threads. All runs start at the same moment.
 */
#pragma once

#include "analysis/pieces.h"
#include "base/error.h"
#include "model/profile.h"

struct merge_label {
	const char *key, *value;
	bool replaces; /* a label with this key from an earlier merge */
};

/* Set `profile` to a new one, which stays the caller's, and the rest to zero. */
struct merger {
	struct profile *profile;
	size_t count;
	VEC(struct built_module) builds;
	struct intern_index build_index;
	VEC(struct period_range) periods; /* by event */
	struct pieces pieces;
};

/* Copies the samples of `from`, and only what they refer to. Its processes get the labels. */
MUST_USE struct kiln_error *merger_add(struct merger *merger, const struct profile *from,
				       const struct merge_label *labels, size_t label_count);

/* Call it after the last profile. It puts the pieces of one recording in sequence. */
void merger_finish(struct merger *merger);

void merger_deinit(struct merger *merger);
