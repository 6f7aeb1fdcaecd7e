#include "base/cleanup.h"
#include "base/cursor.h"
#include "formats/pprof/legacy.h"
#include "formats/pprof/legacy_profile.h"

/* The file is words of the program's size and byte order. It starts 0, 3, language, period, 0. */
struct cpu_header {
	struct cursor cursor; /* at the first record */
	unsigned word_size;
	bool is_java;
	uint64_t microseconds;
};

static bool read_header(struct bytes bytes, struct cpu_header *header)
{
	for (unsigned form = 0; form < 4; form++) {
		*header = (struct cpu_header){cursor_over(bytes, form & 1), form & 2 ? 4 : 8};
		uint64_t words[5];
		for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
			words[i] = cursor_uint(&header->cursor, header->word_size);
		header->is_java = words[2];
		header->microseconds = words[3];
		if (!header->cursor.failed && !words[0] && words[1] == 3 && words[2] <= 1 &&
		    words[3] && !words[4])
			return true;
	}
	return false;
}

bool pprof_legacy_cpu_matches(struct bytes head)
{
	struct cpu_header header;
	return read_header(head, &header);
}

/* A record is a count, a depth and that many addresses. The last is 0, 1, 0. */
static struct kiln_error *read_records(struct legacy_profile *legacy, struct cpu_header *header)
{
	struct cursor *cursor = &header->cursor;
	for (;;) {
		size_t offset = cursor_offset(cursor);
		uint64_t count = cursor_uint(cursor, header->word_size);
		uint64_t depth = cursor_uint(cursor, header->word_size);
		if (depth > IMPORT_MAX_DEPTH)
			return import_damaged(offset, "no stack is that deep");
		struct cursor addresses = cursor_sub(cursor, depth * header->word_size);
		if (cursor->failed && !legacy->records.count)
			return import_damaged(offset, "it is cut off before its first sample");
		if (cursor->failed) {
			legacy->import->profile->info.cut_short = 1;
			import_note(legacy->import->profile, NULL,
				    "The file is cut off at offset %zu.", offset);
		}
		if (cursor->failed || (!count && depth == 1))
			return NULL;
		TRY(legacy_profile_add_record(
			legacy,
			(struct legacy_record){.values = {count, count * legacy->values.period}}));
		while (cursor_left(&addresses))
			TRY(legacy_profile_add_address(legacy,
						       cursor_uint(&addresses, header->word_size)));
	}
}

static void drop_callers(struct legacy_profile *legacy, struct legacy_record *record, size_t count)
{
	uint64_t *addresses = &legacy->addresses.items[record->first];
	addresses[count] = addresses[0];
	record->first += count;
	record->count -= count;
}

/*
 * Some profilers unwind from inside their signal handler. Nearly every stack then has the same one
 * or two frames under its leaf, of which the last is in the thread library, and the leaf again.
 */
static void drop_signal_frames(struct legacy_profile *legacy)
{
	size_t handler_depth = 0;
	for (size_t depth = 1; depth <= 2; depth++) {
		size_t matches = 0;
		vec_for_each (record, &legacy->records)
			matches +=
				record->count > depth &&
				address_space_find(&legacy->handlers,
						   legacy->addresses.items[record->first + depth]);
		if (matches >= legacy->records.count - legacy->records.count / 32 &&
		    legacy->records.count >= 32)
			handler_depth = depth;
	}
	vec_for_each (record, &legacy->records) {
		if (handler_depth && record->count > handler_depth)
			drop_callers(legacy, record, handler_depth);
		if (record->count > 1 && legacy->addresses.items[record->first] ==
						 legacy->addresses.items[record->first + 1])
			drop_callers(legacy, record, 1);
	}
}

struct kiln_error *pprof_legacy_cpu_read(struct import *import)
{
	TRY(stream_fill_all(import->stream));
	struct cpu_header header;
	read_header(import->stream->window, &header);
	CLEANUP(legacy_profile_deinit) struct legacy_profile legacy;
	legacy_profile_init(&legacy, import);
	legacy.is_java = header.is_java;
	pprof_values_add_type(&legacy.values, "samples", "count");
	pprof_values_add_type(&legacy.values, "cpu", "nanoseconds");
	legacy.values.period_unit = vec_last(&legacy.values.types)->unit;
	legacy.values.period = header.microseconds * 1000;
	TRY(read_records(&legacy, &header));

	stream_consume(import->stream, cursor_offset(&header.cursor));
	struct lines lines = lines_over(import->stream);
	for (struct text line; lines_next(&lines, &line);)
		legacy_profile_read_trailer(&legacy, line);
	TRY(lines.error);
	if (!legacy.is_java)
		drop_signal_frames(&legacy);
	return legacy_profile_emit(&legacy);
}
