/* The events that the kernel names the same way on every processor. */
#pragma once

#include "record/events/events.h"

struct generic_event {
	const char *names; /* separated by '|', the usual one first */
	uint32_t type;
	uint64_t config;
	const char *description;
};

/* Software and hardware events. The last has no names. */
extern const struct generic_event generic_events[];

/* The usual names of the cache events, such as "L1-dcache-load-misses". Free with g_strfreev. */
char **generic_cache_names(void);

/* Fills in `spec` if `name` is a software, hardware, cache or raw ("r01c2") event. */
bool generic_event_find(const char *name, struct event_spec *spec);
