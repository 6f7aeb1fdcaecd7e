/* Finds the kernel's tracepoints by name. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/*
 * The names, as "system:event", that match such a name with wildcards. They are sorted. Fails
 * with advice if tracefs cannot be read. Free with g_strfreev.
 */
MUST_USE struct kiln_error *tracepoints_match(const char *pattern, char ***names);

/* What perf_event_attr.config takes for "system:event". */
MUST_USE struct kiln_error *tracepoint_id(const char *name, uint64_t *id);
