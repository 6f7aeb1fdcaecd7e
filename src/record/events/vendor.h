/* The events in the processor's manual, such as MEM_LOAD_RETIRED.L3_MISS, through libpfm4. */
#pragma once

#include "record/events/catalog.h"

#include <linux/perf_event.h>

/* Fills in the type and configuration of `attr`. A NULL error says that it was found. */
MUST_USE struct kiln_error *vendor_event_find(const char *name, struct perf_event_attr *attr);

MUST_USE struct kiln_error *vendor_event_for_each(event_visitor *visit, void *context);
