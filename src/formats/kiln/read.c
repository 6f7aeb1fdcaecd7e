/* Reads .kiln files. Every id is checked, so the rest of Kiln can trust a profile's tables. */
#include "base/cursor.h"
#include "formats/kiln/kiln_file.h"
#include "formats/kiln/schema.h"

#include <xxhash.h>
#include <zstd.h>

#define SWAP (G_BYTE_ORDER == G_BIG_ENDIAN)

/* A file may grow in memory to this much, plus so many times its size. */
enum { BASE_ALLOWANCE = 512 << 20, ALLOWANCE_PER_BYTE = 200, SAMPLE_ROW_SIZE = 32 };

struct reader {
	struct profile *profile;
	uint64_t allowance; /* bytes */
	bool ended;
};

#define damaged(...) error_new(KILN_ERROR_FORMAT, __VA_ARGS__)

static struct kiln_error *spend(struct reader *reader, uint64_t bytes)
{
	if (bytes > reader->allowance)
		return error_new(KILN_ERROR_LIMIT,
				 "it expands past the limit of %d MB plus %d times the file's size",
				 BASE_ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
	reader->allowance -= bytes;
	return NULL;
}

/* Inlined for each coding, which leaves a tight loop. */
__attribute__((always_inline)) static inline bool decode_column(struct cursor *outer,
								struct column column,
								enum column_coding coding,
								size_t first, size_t past)
{
	struct cursor cursor = *outer;
	uint64_t previous = 0, highest = 0;
	for (size_t row = first; row < past; row++) {
		uint64_t value = cursor_uleb(&cursor);
		if (coding == CODING_DELTA)
			value = previous += value >> 1 ^ -(value & 1);
		else if (coding == CODING_REFERENCE)
			value = value ? value - 1 : highest + 1;
		else if (coding == CODING_EARLIER && value > row)
			return false;
		else if (coding == CODING_EARLIER && value)
			value = row - value;
		highest = MAX(highest, value);
		column_set(&column, row, value);
	}
	*outer = cursor;
	return !cursor.failed && (!column.limit || highest < column.limit);
}

static bool read_column(struct cursor *cursor, const struct column *column, size_t first,
			size_t past)
{
	switch (column->coding) {
	case CODING_PLAIN:
		return decode_column(cursor, *column, CODING_PLAIN, first, past);
	case CODING_DELTA:
		return decode_column(cursor, *column, CODING_DELTA, first, past);
	case CODING_REFERENCE:
		return decode_column(cursor, *column, CODING_REFERENCE, first, past);
	default:
		return decode_column(cursor, *column, CODING_EARLIER, first, past);
	}
}

static struct kiln_error *read_columns(struct cursor *cursor, const struct table_view *view,
				       size_t column_count, size_t first, size_t count)
{
	for (size_t i = 0; i < column_count; i++)
		if (!read_column(cursor, &view->columns[i], first, first + count))
			return damaged("column %zu of the %s has a value out of range", i + 1,
				       view->name);
	return NULL;
}

static struct kiln_error *read_strings(struct reader *reader, struct cursor *cursor, uint64_t first,
				       uint64_t count)
{
	struct string_table *strings = &reader->profile->strings;
	if (first != strings->strings.count)
		return damaged("strings are missing or repeated");
	TRY(spend(reader, count * 16));
	while (count--) {
		const char *text = cursor_string(cursor);
		string_table_append(strings, text, strlen(text));
	}
	return NULL;
}

static struct kiln_error *read_samples(struct reader *reader, struct cursor *cursor, uint64_t count)
{
	struct samples *samples = &reader->profile->samples;
	uint64_t columns = cursor_uleb(cursor);
	if (columns != SAMPLE_COLUMNS && columns != SAMPLE_COLUMNS_WITH_COUNTS &&
	    columns != SAMPLE_COLUMNS_WITH_DATA)
		return damaged("the samples have the wrong number of columns");
	if (!reader->profile->events.count)
		return damaged("samples come before any event");
	TRY(spend(reader, count * SAMPLE_ROW_SIZE));
	size_t first = samples->count;
	samples_reserve(samples, count);
	if (columns >= SAMPLE_COLUMNS_WITH_COUNTS)
		samples_keep_counts(samples);
	if (columns == SAMPLE_COLUMNS_WITH_DATA)
		samples_keep_data(samples);
	struct table_view view = samples_view(reader->profile);
	TRY(read_columns(cursor, &view, columns, first, count));
	for (size_t i = first; i < first + count; i++) {
		if ((samples->flags[i] & SAMPLE_STATE_MASK) >= THREAD_STATES ||
		    ((samples->flags[i] & SAMPLE_HAS_DATA) && columns < SAMPLE_COLUMNS_WITH_DATA))
			return damaged("a sample has impossible flags");
		if (samples->counts &&
		    (columns < SAMPLE_COLUMNS_WITH_COUNTS || !samples->counts[i]))
			samples->counts[i] = 1;
		if (samples->data && columns < SAMPLE_COLUMNS_WITH_DATA)
			samples->data[i] = (struct data_address){0};
	}
	samples->count += count;
	return NULL;
}

static struct kiln_error *read_table(struct reader *reader, struct cursor *cursor,
				     enum table_tag tag, uint64_t first, uint64_t count)
{
	struct profile *profile = reader->profile;
	struct table_view view = table_view(profile, tag, 0);
	size_t most = tag == TABLE_INFO || tag == TABLE_SYMBOLS ? view.count
		      : tag == TABLE_EVENTS			? MAX_EVENT_TYPES
								: ID_NONE;
	if (first > view.count || first < view.predefined || first + count > most)
		return damaged("rows of the %s are missing or out of place", view.name);
	if (cursor_uleb(cursor) != view.column_count)
		return damaged("the %s have the wrong number of columns", view.name);
	TRY(spend(reader, count * view.row_size));
	view = table_view(profile, tag, first + count);
	vec_resize(&profile->symbols, profile->locations.count);
	return read_columns(cursor, &view, view.column_count, first, count);
}

static struct kiln_error *read_sections(struct reader *reader, struct bytes bytes)
{
	struct cursor cursor = cursor_over(bytes, SWAP);
	while (cursor_left(&cursor)) {
		uint64_t tag = cursor_uleb(&cursor), first = cursor_uleb(&cursor);
		uint64_t count = cursor_uleb(&cursor);
		if (tag >= TABLE_TAGS || count > cursor_left(&cursor) ||
		    (!count) != (tag == TABLE_END))
			return damaged("a section has a bad header");
		if (tag == TABLE_END)
			reader->ended = true;
		else if (tag == TABLE_STRINGS)
			TRY(read_strings(reader, &cursor, first, count));
		else if (tag == TABLE_SAMPLES)
			TRY(read_samples(reader, &cursor, count));
		else
			TRY(read_table(reader, &cursor, tag, first, count));
	}
	return cursor.failed ? damaged("a section runs past its chunk") : NULL;
}

static bool only_zeros(const uint8_t *at, const uint8_t *end)
{
	return at == end || (!*at && memcmp(at, at + 1, (size_t)(end - at) - 1) == 0);
}

/* Leaves `file` failed if it stops inside this chunk. */
static struct kiln_error *read_chunk(struct reader *reader, struct cursor *file, ZSTD_DCtx *zstd)
{
	const uint8_t *header = file->at;
	uint32_t packed_size = cursor_u32(file), size = cursor_u32(file);
	uint64_t checksum = cursor_u64(file);
	uint32_t header_checksum = cursor_u32(file);
	/* After a power cut, a file system may leave zeros where data was never written. */
	if (file->failed || only_zeros(header, file->end)) {
		cursor_fail(file);
		return NULL;
	}
	if (header_checksum != (uint32_t)XXH3_64bits(header, CHUNK_HEADER_SIZE - 4))
		return damaged("its header's checksum is wrong");
	if (size > MAX_CHUNK_SIZE)
		return error_new(KILN_ERROR_LIMIT, "it is larger than the limit of %d MB",
				 MAX_CHUNK_SIZE >> 20);
	struct bytes packed = cursor_bytes(file, packed_size);
	if (file->failed)
		return NULL;
	if (checksum != XXH3_64bits(packed.data, packed.size))
		return damaged("its checksum is wrong");
	TRY(spend(reader, size));
	g_autofree uint8_t *data = g_malloc(size);
	if (ZSTD_decompressDCtx(zstd, data, size, packed.data, packed.size) != size)
		return damaged("it does not decompress");
	return read_sections(reader, (struct bytes){data, size});
}

bool kiln_file_matches(struct bytes bytes)
{
	return bytes_start_with(bytes, KILN_FILE_MAGIC, MAGIC_SIZE);
}

struct kiln_error *kiln_file_read(struct bytes bytes, struct profile *profile)
{
	return kiln_file_read_unpacked(bytes, bytes.size, profile);
}

struct kiln_error *kiln_file_read_unpacked(struct bytes bytes, uint64_t stored_size,
					   struct profile *profile)
{
	struct cursor file = cursor_over(bytes, SWAP);
	cursor_skip(&file, MAGIC_SIZE);
	uint32_t version = cursor_u32(&file);
	if (!kiln_file_matches(bytes) || !version)
		return damaged("the header at offset 0 is damaged or incomplete");
	if (version > KILN_FILE_VERSION)
		return error_new(KILN_ERROR_UNSUPPORTED,
				 "its format is version %u, and this Kiln reads up to version %d; "
				 "install a newer Kiln",
				 version, KILN_FILE_VERSION);

	struct reader reader = {profile, BASE_ALLOWANCE + stored_size * ALLOWANCE_PER_BYTE};
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	struct kiln_error *error = NULL;
	while (!error && !reader.ended && cursor_left(&file)) {
		size_t offset = cursor_offset(&file);
		error = read_chunk(&reader, &file, zstd);
		if (error)
			error = error_wrap(error, "the chunk at offset %zu is %s", offset,
					   kiln_error_code(error) == KILN_ERROR_LIMIT ? "refused"
										      : "damaged");
	}
	ZSTD_freeDCtx(zstd);
	if (!error && cursor_left(&file))
		error = damaged("other data follows the profile at offset %zu; join profiles with "
				"`kiln merge`",
				cursor_offset(&file));
	profile->info.cut_short |= !reader.ended;
	return error;
}
