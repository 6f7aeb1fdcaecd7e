/* Performance monitoring units, which describe their events and their bit fields in sysfs. */
#pragma once

#include "record/events/events.h"

struct pmu {
	char *name, *folder;
	uint32_t type;
	bool core;	      /* it counts in the cores, and takes the generic hardware events */
	struct cpu_list cpus; /* the cores that have it; empty for all */
};

/* By name. */
struct pmu_list {
	VEC(struct pmu) pmus;
	size_t core_count; /* more than 1 on a hybrid CPU */
};

/* A NULL `folder` is this machine's. */
struct pmu_list pmu_list_read(const char *folder);
void pmu_list_deinit(struct pmu_list *list);

/* Free with g_strfreev. */
char **pmu_event_names(const struct pmu *pmu);

/* The terms that an event of the PMU stands for, or NULL. Free with g_free. */
char *pmu_event_terms(const struct pmu *pmu, const char *name);

/* Applies terms such as "event=0x3c,inv,period=1000". A NULL `pmu` takes only the common ones. */
MUST_USE struct kiln_error *pmu_apply_terms(const struct pmu *pmu, const char *terms,
					    struct event_spec *spec, struct arena *strings);

/* Decimal, or hexadecimal after 0x. */
bool event_parse_number(const char *text, uint64_t *number);
