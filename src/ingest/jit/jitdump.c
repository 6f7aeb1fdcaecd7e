/* jit-PID.dump, as tools/perf/Documentation/jitdump-specification.txt in Linux describes it. */
#include "base/cursor.h"
#include "ingest/jit/table.h"

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	RECORD_HEADER_SIZE = 16,
	FLAG_PROCESSOR_CLOCK = 1,
	SMALLEST_LINE = 17,
};

enum record_type { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

/* V8 pads the header with this, and counts lines from before the ELF header that perf adds. */
#define V8_PADDING 0xdeadbeef
enum { V8_LINE_BIAS = 64 };

static size_t parse_header(struct jitdump *dump, struct bytes bytes)
{
	if (bytes.size < HEADER_SIZE)
		return 0;
	struct cursor cursor = cursor_over(bytes, false);
	uint32_t magic = cursor_u32(&cursor);
	cursor.swap = dump->swap = magic != MAGIC;
	cursor_skip(&cursor, 4); /* version */
	uint32_t size = cursor_u32(&cursor);
	cursor_skip(&cursor, 4); /* machine */
	dump->line_bias = cursor_u32(&cursor) == V8_PADDING ? V8_LINE_BIAS : 0;
	cursor_skip(&cursor, 12); /* pid, time */
	dump->untimed = cursor_u64(&cursor) & FLAG_PROCESSOR_CLOCK;
	dump->damaged = (dump->swap && __builtin_bswap32(magic) != MAGIC) || size < HEADER_SIZE;
	dump->has_header = !dump->damaged && size <= bytes.size;
	return dump->has_header ? size : 0;
}

static gint compare_lines(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
	const struct jit_line *left = a, *right = b;
	return COMPARE(left->offset, right->offset);
}

static void parse_lines(struct jitdump *dump, struct jit_table *table, struct cursor *record)
{
	dump->lines_address = cursor_u64(record);
	uint64_t count = cursor_u64(record);
	dump->line_count = 0;
	if (!count || count > cursor_left(record) / SMALLEST_LINE)
		return;
	struct jit_line *lines = arena_new(&table->arena, struct jit_line, count);
	const char *file = "";
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = cursor_u64(record) - dump->lines_address - dump->line_bias;
		uint32_t line = cursor_u32(record);
		cursor_skip(record, 4); /* column */
		const char *name = cursor_string(record);
		if (record->failed)
			return;
		if (strcmp(name, "\xff") != 0 && strcmp(name, file) != 0) /* 0xff: as before */
			file = arena_copy(&table->arena, name, strlen(name));
		lines[i] = (struct jit_line){(uint32_t)MIN(offset, UINT32_MAX), line, file};
	}
	g_qsort_with_data(lines, (gint)count, sizeof *lines, compare_lines, NULL);
	dump->lines = lines;
	dump->line_count = (uint32_t)count;
}

static void parse_load(struct jitdump *dump, struct jit_table *table, struct cursor *record,
		       uint64_t time)
{
	cursor_skip(record, 16); /* pid, tid, and the address of the mapping */
	struct jit_code code = {.start = cursor_u64(record), .time = time};
	code.size = cursor_u64(record);
	cursor_skip(record, 8); /* index */
	const char *name = cursor_string(record);
	if (record->failed)
		return;
	code.name = arena_copy(&table->arena, name, strlen(name));
	if (dump->lines_address == code.start) {
		code.lines = dump->lines;
		code.line_count = dump->line_count;
		dump->line_count = 0;
	}
	jit_table_add(table, &code);
}

static void parse_move(struct jit_table *table, struct cursor *record, uint64_t time)
{
	cursor_skip(record, 16);
	uint64_t from = cursor_u64(record), to = cursor_u64(record);
	const struct jit_code *old = jit_table_find(table, from, UINT64_MAX);
	if (record->failed || !old || old->start != from)
		return;
	struct jit_code code = *old;
	code.start = to;
	code.time = time;
	jit_table_add(table, &code);
}

size_t jitdump_parse(struct jitdump *dump, struct jit_table *table, struct bytes bytes)
{
	size_t done = dump->has_header || dump->damaged ? 0 : parse_header(dump, bytes);
	while (dump->has_header && !dump->damaged && bytes.size - done >= RECORD_HEADER_SIZE) {
		struct cursor cursor = cursor_over(bytes, dump->swap);
		cursor_seek(&cursor, done);
		uint32_t type = cursor_u32(&cursor), size = cursor_u32(&cursor);
		uint64_t time = cursor_u64(&cursor);
		/* A runtime that writes through a mapping has zeros where it has not got to yet. */
		dump->damaged = size && size < RECORD_HEADER_SIZE;
		if (size < RECORD_HEADER_SIZE || size > bytes.size - done)
			break;
		struct cursor record = cursor_sub(&cursor, size - RECORD_HEADER_SIZE);
		if (dump->untimed)
			time = 0;
		if (type == RECORD_LOAD)
			parse_load(dump, table, &record, time);
		else if (type == RECORD_MOVE)
			parse_move(table, &record, time);
		else if (type == RECORD_LINES)
			parse_lines(dump, table, &record);
		done += size;
	}
	return done;
}
