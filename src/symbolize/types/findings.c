/* What is wrong with a type's layout, in sentences. Objects are taken to start on a cache line. */
#include "symbolize/types/tally.h"

#include <inttypes.h>

enum {
	LEAST_TYPE_SAMPLES = 20,
	LEAST_FIELD_SAMPLES = 5,
	HOT_ONE_IN = 20,   /* a field with this part of its type's weight is hot */
	MAX_WRITERS = 256, /* the heaviest, which are compared in pairs */
	MAX_FINDINGS = 4,
};

static uint64_t line_of(const struct layout_row *row)
{
	return row->offset / CACHE_LINE_SIZE;
}

static void add(struct hot_type *type, const GString *text, struct arena *arena)
{
	if (!type->findings)
		type->findings = arena_new(arena, const char *, MAX_FINDINGS);
	type->findings[type->finding_count++] = arena_text(arena, text->str);
}

static void find_spread(struct hot_type *type, struct arena *arena)
{
	g_autoptr(GString) names = g_string_new(NULL);
	uint64_t bytes = 0, lines = 0, next_line = 0;
	array_for_each (row, type->rows, type->row_count) {
		if (row->heat.samples < LEAST_FIELD_SAMPLES ||
		    row->heat.weight < type->heat.weight / HOT_ONE_IN || !row->size ||
		    row->size > CACHE_LINE_SIZE)
			continue;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", row->path);
		uint64_t end_line = (row->offset + row->size - 1) / CACHE_LINE_SIZE + 1;
		lines += MAX(end_line, next_line) - MAX(line_of(row), next_line);
		next_line = MAX(end_line, next_line);
		bytes += row->size;
	}
	uint64_t needed = (bytes + CACHE_LINE_SIZE - 1) / CACHE_LINE_SIZE;
	if (lines <= needed)
		return;
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text,
			"The hot fields (%s) are spread over %" PRIu64
			" cache lines. Side by side, "
			"their %" PRIu64 " bytes would fit in %" PRIu64 ".",
			names->str, lines, bytes, needed);
	add(type, text, arena);
}

static uint64_t stores_by(const struct tally_writer *writers, size_t count,
			  const struct tally_writer *thread, uint32_t row)
{
	for (size_t i = 0; i < count; i++)
		if (writers[i].node == row && writers[i].tid == thread->tid &&
		    writers[i].process == thread->process)
			return writers[i].samples;
	return 0;
}

/* Threads that all write the same fields most likely have an object each. */
static bool write_apart(const struct tally_writer *writers, size_t count,
			const struct tally_writer *a, const struct tally_writer *b)
{
	return a->process == b->process && a->tid != b->tid && a->node != b->node &&
	       (stores_by(writers, count, a, b->node) * 10 < a->samples ||
		stores_by(writers, count, b, a->node) * 10 < b->samples);
}

static void find_sharing(struct hot_type *type, const struct tally_writer *writers, size_t count,
			 struct arena *arena)
{
	size_t heavy = 0;
	while (heavy < MIN(count, MAX_WRITERS) && writers[heavy].samples >= LEAST_FIELD_SAMPLES)
		heavy++;
	g_autoptr(GString) text = g_string_new(NULL);
	struct id_map told = {0};
	for (size_t i = 0; i < heavy; i++)
		for (size_t j = i + 1; j < heavy && type->finding_count < MAX_FINDINGS; j++) {
			const struct layout_row *a =
				&type->rows[MIN(writers[i].node, writers[j].node)];
			const struct layout_row *b =
				&type->rows[MAX(writers[i].node, writers[j].node)];
			if (line_of(a) != line_of(b) || id_map_find(&told, line_of(a)) ||
			    !write_apart(writers, MIN(count, MAX_WRITERS), &writers[i],
					 &writers[j]))
				continue;
			*id_map_at(&told, line_of(a)) = 1;
			g_string_printf(text,
					"Different threads write %s and %s, which share cache line "
					"%" PRIu64
					". In one object that is false sharing: give each "
					"a line of its own.",
					a->path, b->path, line_of(a));
			add(type, text, arena);
		}
	id_map_deinit(&told);
}

void type_add_findings(struct hot_type *type, const struct tally_writer *writers, size_t count,
		       struct arena *arena)
{
	if (type->heat.samples < LEAST_TYPE_SAMPLES)
		return;
	find_spread(type, arena);
	find_sharing(type, writers, count, arena);
}
