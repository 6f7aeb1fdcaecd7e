/*
 * A pprof sample has a value for each sample type. Each type becomes an event, except that
 * `samples` beside other types becomes their count.
 */
#pragma once

#include "formats/import.h"

struct pprof_type {
	uint32_t name, unit; /* strings */
	bool is_left_out;
	bool is_event;
	uint16_t event;
	int counted_by; /* the type that holds its number of samples, or -1 */
};

/* Set `import`, add the types, then call pprof_values_start. */
struct pprof_values {
	struct import *import;
	VEC(struct pprof_type) types;
	uint32_t period_type, period_unit, default_type; /* strings */
	uint64_t period;
};

void pprof_values_add_type(struct pprof_values *values, const char *name, const char *unit);

/* Adds the events. */
MUST_USE struct kiln_error *pprof_values_start(struct pprof_values *values);

/* `numbers` has one value for each type. */
void pprof_values_emit(struct pprof_values *values, const uint64_t *numbers, uint32_t thread,
		       uint32_t stack);

/* Picks the event that pprof would show. */
void pprof_values_finish(struct pprof_values *values);
