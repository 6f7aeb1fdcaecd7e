#include "cli/lookups.h"

#include "symbolize/annotate/annotate.h"
#include "symbolize/types/report.h"

static struct kiln_error *find_types(void *store, const struct profile *profile,
				     const uint32_t *samples, size_t count,
				     struct type_report **report)
{
	return type_report_create(profile, store, samples, count, report);
}

static struct kiln_error *annotate(void *store, const struct profile *profile,
				   const uint32_t *samples, size_t count, const char *function,
				   struct annotation **annotation)
{
	return annotation_create(profile, store, samples, count, function, annotation);
}

struct view_lookups lookups_from_store(struct binary_store *store, struct source_files *sources)
{
	return (struct view_lookups){sources, find_types, annotate, store};
}
