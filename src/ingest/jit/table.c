#include "ingest/jit/table.h"

/* Class n holds code of up to 2^(8 + 4n) bytes in buckets of that size, so in at most two. */
enum { SIZE_CLASSES = 8, MAX_CODES = 1 << 24, LONGEST_SEARCH = 1 << 14 };

static unsigned shift_of(unsigned size_class)
{
	return 8 + 4 * size_class;
}

static uint64_t bucket_of(unsigned size_class, uint64_t address)
{
	return address >> shift_of(size_class) << 3 | size_class;
}

static void link_code(struct jit_table *table, uint64_t bucket)
{
	uint64_t *newest = id_map_at(&table->buckets, bucket);
	vec_push(&table->links,
		 (struct jit_link){(uint32_t)table->codes.count - 1, (uint32_t)*newest});
	*newest = table->links.count;
}

void jit_table_add(struct jit_table *table, const struct jit_code *code)
{
	unsigned size_class = 0;
	while (size_class < SIZE_CLASSES && code->size > UINT64_C(1) << shift_of(size_class))
		size_class++;
	if (!code->size || size_class == SIZE_CLASSES || table->codes.count == MAX_CODES)
		return;
	vec_push(&table->codes, *code);
	table->size_classes |= 1U << size_class;
	uint64_t first = bucket_of(size_class, code->start),
		 last = bucket_of(size_class, code->start + code->size - 1);
	link_code(table, first);
	if (last != first)
		link_code(table, last);
}

void jit_table_deinit(struct jit_table *table)
{
	vec_deinit(&table->codes);
	vec_deinit(&table->links);
	id_map_deinit(&table->buckets);
	arena_deinit(&table->arena);
}

const struct jit_code *jit_table_find(struct jit_table *table, uint64_t address, uint64_t time)
{
	const struct jit_code *before = NULL, *after = NULL;
	for (uint32_t classes = table->size_classes; classes; classes &= classes - 1) {
		const uint64_t *newest = id_map_find(
			&table->buckets, bucket_of((unsigned)__builtin_ctz(classes), address));
		for (uint64_t link = newest ? *newest : 0, steps = 0; link;
		     link = table->links.items[link - 1].next) {
			/* No name is better than a wrong one, or than a recorder that stalls. */
			if (++steps > LONGEST_SEARCH)
				return NULL;
			const struct jit_code *code =
				&table->codes.items[table->links.items[link - 1].code];
			if (address - code->start >= code->size)
				continue;
			if (code->time <= time) {
				before = before && before > code ? before : code;
				break;
			}
			after = after && after < code ? after : code;
		}
	}
	return before ? before : after;
}

const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address)
{
	size_t low = 0, high = code->line_count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (code->lines[middle].offset <= address - code->start)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? &code->lines[low - 1] : NULL;
}
