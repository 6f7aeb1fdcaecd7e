/* Passes on a perf.data file's samples, some of which later records complete. */
#pragma once

#include "formats/import.h"
#include "formats/perf_data/attributes.h"

/* Set `import` and `attributes`; the rest starts as zero. */
struct perf_samples {
	struct import *import;
	struct perf_attributes *attributes;
	uint64_t branch_depth;	/* how many branches the processor keeps, or 0 */
	struct id_map counters; /* the last value of each */

	/* Kernel halves of stacks that wait for the user half, by thread. */
	VEC(struct deferred_thread) deferred;
	struct id_map deferred_by_tid;
};

void perf_samples_add(struct perf_samples *samples, struct perf_record *record,
		      const struct perf_attribute *attribute);

/* Takes a PERF_RECORD_CALLCHAIN_DEFERRED. */
void perf_samples_add_user_chain(struct perf_samples *samples, const struct perf_record *record);

/* Passes on what the thread still has waiting, before its maps go. */
void perf_samples_flush_thread(struct perf_samples *samples, int32_t tid);

void perf_samples_finish(struct perf_samples *samples);
void perf_samples_deinit(struct perf_samples *samples);
