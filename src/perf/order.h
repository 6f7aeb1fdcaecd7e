/*
 * Puts records in time order. They arrive as runs that are sorted already, one for each drained
 * ring buffer, so this merges the runs. Records with one time keep their order of arrival.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

/* All but `time` is the caller's. */
struct perf_order_entry {
	uint64_t time;
	const uint8_t *data;
	uint32_t size, tag;
};

struct perf_order_run {
	size_t next, end;
};

/* Zero is empty. */
struct perf_order {
	VEC(struct perf_order_entry) entries;
	VEC(struct perf_order_run) heap;
	size_t merged; /* entries from here on are in no run yet */
	size_t count;  /* of entries that have not been taken */
};

static inline void perf_order_push(struct perf_order *order, struct perf_order_entry entry)
{
	vec_push(&order->entries, entry);
	order->count++;
}

/* Takes the earliest entry, unless there is none or its time is after `limit`. */
bool perf_order_pop(struct perf_order *order, uint64_t limit, struct perf_order_entry *entry);

void perf_order_deinit(struct perf_order *order);
