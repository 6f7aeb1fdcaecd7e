/* Address ranges with a value each: add them, finish the map, then look addresses up. */
#pragma once

#include "base/intern.h"

struct range {
	uint64_t low, high;
	uint32_t value;
} __attribute__((packed, aligned(4)));

/* Zero is empty. */
struct range_map {
	VEC(struct range) ranges;
};

/* Which value an address gets where ranges overlap. */
enum range_winner { LOWEST_VALUE_WINS, HIGHEST_VALUE_WINS };

enum { MAX_RANGES = 1 << 24 };

/* Drops an empty range. False once the map is full. */
static inline bool range_map_add(struct range_map *map, uint64_t low, uint64_t high, uint32_t value)
{
	if (map->ranges.count == MAX_RANGES)
		return false;
	if (low < high)
		vec_push(&map->ranges, (struct range){low, high, value});
	return true;
}

void range_map_finish(struct range_map *map, enum range_winner winner);

/* The value at `address`, or ID_NONE. */
uint32_t range_map_find(const struct range_map *map, uint64_t address);

static inline void range_map_deinit(struct range_map *map)
{
	vec_deinit(&map->ranges);
}

/* By `low`, keeping the order of equals. */
void ranges_sort(struct range *ranges, size_t count);
