#include "binary/range_map.h"

static bool is_sorted(const struct range *ranges, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (ranges[i - 1].low > ranges[i].low)
			return false;
	return true;
}

static void insertion_sort(struct range *ranges, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct range moved = ranges[i];
		size_t at = i;
		for (; at && ranges[at - 1].low > moved.low; at--)
			ranges[at] = ranges[at - 1];
		ranges[at] = moved;
	}
}

/* A radix sort, as qsort would take most of the time that loading a symbol table needs. */
void ranges_sort(struct range *ranges, size_t count)
{
	if (count <= 48) {
		insertion_sort(ranges, count);
		return;
	}
	if (is_sorted(ranges, count))
		return;
	uint64_t varying = 0;
	for (size_t i = 1; i < count; i++)
		varying |= ranges[i].low ^ ranges[0].low;
	g_autofree struct range *spare = g_new(struct range, count);
	struct range *from = ranges, *to = spare;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(varying >> shift))
			continue;
		size_t starts[257] = {0};
		for (size_t i = 0; i < count; i++)
			starts[(uint8_t)(from[i].low >> shift) + 1]++;
		for (size_t i = 1; i < 256; i++)
			starts[i] += starts[i - 1];
		for (size_t i = 0; i < count; i++)
			to[starts[(uint8_t)(from[i].low >> shift)]++] = from[i];
		struct range *sorted = to;
		to = from;
		from = sorted;
	}
	if (from != ranges)
		memcpy(ranges, from, count * sizeof *ranges);
}

/* The ranges that have begun, with the winner on top. */
struct heap {
	VEC(const struct range *) open;
	uint32_t flip; /* makes the winning value the highest */
};

static bool beats(const struct heap *heap, const struct range *a, const struct range *b)
{
	return (a->value ^ heap->flip) > (b->value ^ heap->flip);
}

static void heap_push(struct heap *heap, const struct range *range)
{
	size_t at = vec_push(&heap->open, range);
	const struct range **items = heap->open.items;
	for (; at && beats(heap, range, items[(at - 1) / 2]); at = (at - 1) / 2)
		items[at] = items[(at - 1) / 2];
	items[at] = range;
}

static void heap_pop(struct heap *heap)
{
	const struct range **items = heap->open.items, *moved = items[--heap->open.count];
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < heap->open.count; at = child) {
		child +=
			child + 1 < heap->open.count && beats(heap, items[child + 1], items[child]);
		if (!beats(heap, items[child], moved))
			break;
		items[at] = items[child];
	}
	items[at] = moved;
}

static void resolve_overlaps(struct range_map *map, enum range_winner winner)
{
	struct range_map flat = {0};
	struct heap heap = {.flip = winner == LOWEST_VALUE_WINS ? UINT32_MAX : 0};
	const struct range *next = map->ranges.items, *end = next + map->ranges.count;
	vec_reserve(&flat.ranges, 2 * map->ranges.count);
	for (uint64_t at = 0; next < end || heap.open.count;) {
		if (!heap.open.count)
			at = next->low;
		while (next < end && next->low <= at)
			heap_push(&heap, next++);
		const struct range *top = heap.open.items[0];
		uint64_t until = next < end ? MIN(top->high, next->low) : top->high;
		struct range *last = flat.ranges.count ? vec_last(&flat.ranges) : NULL;
		if (last && last->high == at && last->value == top->value)
			last->high = until;
		else
			vec_push(&flat.ranges, (struct range){at, until, top->value});
		at = until;
		while (heap.open.count && heap.open.items[0]->high <= at)
			heap_pop(&heap);
	}
	vec_deinit(&heap.open);
	range_map_deinit(map);
	*map = flat;
}

void range_map_finish(struct range_map *map, enum range_winner winner)
{
	ranges_sort(map->ranges.items, map->ranges.count);
	for (size_t i = 1; i < map->ranges.count; i++) {
		if (map->ranges.items[i].low < map->ranges.items[i - 1].high) {
			resolve_overlaps(map, winner);
			break;
		}
	}
	vec_shrink(&map->ranges);
}

uint32_t range_map_find(const struct range_map *map, uint64_t address)
{
	const struct range *at = map->ranges.items;
	if (!map->ranges.count)
		return ID_NONE;
	for (size_t count = map->ranges.count; count > 1; count -= count / 2) {
		/* The search does not branch, so nothing else would fetch the next step early. */
		__builtin_prefetch(at + count / 4);
		__builtin_prefetch(at + count / 2 + count / 4);
		at += at[count / 2].low <= address ? count / 2 : 0;
	}
	return at->low <= address && address < at->high ? at->value : ID_NONE;
}
