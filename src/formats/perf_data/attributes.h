/* The events of a perf.data file: their attributes, their names and the ids that records carry. */
#pragma once

#include "model/profile.h"
#include "perf/record.h"

struct perf_attribute {
	struct perf_event_attr attr; /* in this machine's byte order */
	struct perf_layout layout;
	bool is_off_cpu; /* from `perf record --off-cpu` */
};

/* Set `profile` and `swap`; the rest starts as zero. */
struct perf_attributes {
	struct profile *profile;
	bool swap;
	VEC(struct perf_attribute) list;
	struct id_map by_id;
	bool has_lost_totals; /* LOST_SAMPLES records repeat what LOST records said */
};

/* The event of a dummy, which only collects records other than samples. */
enum { NO_EVENT = MAX_EVENT_TYPES };

/* Adds an event type to the profile too, with a name made from the attributes. */
bool perf_attributes_add(struct perf_attributes *attributes, struct bytes attr, struct bytes ids);
void perf_attributes_add_id(struct perf_attributes *attributes, size_t index, uint64_t id);
void perf_attributes_deinit(struct perf_attributes *attributes);

/* NULL if no event has this id. */
struct perf_attribute *perf_attributes_find(struct perf_attributes *attributes, uint64_t id);

void perf_attributes_rename(struct perf_attributes *attributes, struct perf_attribute *attribute,
			    const char *name);

/* Names tracepoints that have no name yet. */
void perf_attributes_name_tracepoint(struct perf_attributes *attributes, uint64_t id,
				     const char *name);

/* The same from the copy of tracefs's format files that a recording holds. */
void perf_attributes_read_tracing_data(struct perf_attributes *attributes, struct bytes data);
