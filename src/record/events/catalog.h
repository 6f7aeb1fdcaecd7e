/* The events that this machine has. */
#pragma once

#include "base/error.h"

enum event_family {
	FAMILY_SOFTWARE,
	FAMILY_HARDWARE,
	FAMILY_CACHE,
	FAMILY_PMU,
	FAMILY_PROCESSOR,
	FAMILY_PROBE, /* patterns to fill in, not names */
	FAMILY_TRACEPOINT,
	EVENT_FAMILIES,
};

typedef void event_visitor(void *context, const char *name, const char *description);

/* Visits the family's events in order. The error says why there are none. */
MUST_USE struct kiln_error *event_catalog_visit(enum event_family family, event_visitor *visit,
						void *context);
