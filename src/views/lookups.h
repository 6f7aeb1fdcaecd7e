/* What the interactive views need from outside the profile: source text, code and types. */
#pragma once

#include "analysis/sample_list.h"
#include "model/annotation.h"
#include "model/source_files.h"
#include "model/type_report.h"

/* A page leaves out the parts whose member is NULL. `samples` are indexes, of one event. */
struct view_lookups {
	struct source_files *sources;
	struct kiln_error *(*types)(void *context, const struct profile *profile,
				    const uint32_t *samples, size_t count,
				    struct type_report **report);
	struct kiln_error *(*annotate)(void *context, const struct profile *profile,
				       const uint32_t *samples, size_t count, const char *function,
				       struct annotation **annotation);
	void *context;
};
