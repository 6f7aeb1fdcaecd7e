/*
 * The parts of a query that match names. Each makes an array, to be freed with g_free even after
 * a failure, that says which rows pass. It stays NULL if the query has no such filter.
 */
#pragma once

#include "analysis/query.h"

MUST_USE struct kiln_error *filter_threads(const struct profile *profile, const struct query *query,
					   bool **threads);
MUST_USE struct kiln_error *filter_stacks(const struct profile *profile, const struct query *query,
					  bool **stacks);
MUST_USE struct kiln_error *filter_cpus(const struct profile *profile, const struct query *query,
					bool **cpus);

/* The value of a label of the thread, or else of its process, or NULL. */
const char *thread_label(const struct profile *profile, const struct thread *thread,
			 const char *key);
