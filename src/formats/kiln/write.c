/* Writes .kiln files, whole or as a recording grows. */
#include "formats/kiln/kiln_file.h"
#include "formats/kiln/schema.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>
#include <zstd.h>

enum {
	SECTION_ROWS = 1 << 16,
	CHUNK_TARGET = 2 << 20,
	MAX_STRING = 16 << 20,
	COMPRESSION_LEVEL = 3,
	MAX_VARINT = 10,
};

struct encoder {
	struct output *output;
	ZSTD_CCtx *zstd;
	GString *chunk;
	uint64_t size;
	size_t written[TABLE_TAGS];	    /* rows */
	GByteArray *as_written[TABLE_TAGS]; /* for tables whose rows change, while recording */
};

struct kiln_writer {
	struct output output;
	struct encoder encoder;
	char *path;
	char *temporary_path; /* until it is published */
};

static void append_u32(GString *out, uint32_t value)
{
	value = GUINT32_TO_LE(value);
	g_string_append_len(out, (const char *)&value, sizeof value);
}

static void encoder_init(struct encoder *encoder, struct output *output)
{
	*encoder =
		(struct encoder){output, ZSTD_createCCtx(), g_string_new(NULL), FILE_HEADER_SIZE};
	encoder->written[TABLE_STRINGS] = PREDEFINED_STRINGS;
	g_string_append(output->text, KILN_FILE_MAGIC);
	append_u32(output->text, KILN_FILE_VERSION);
}

static void encoder_deinit(struct encoder *encoder)
{
	ZSTD_freeCCtx(encoder->zstd);
	g_string_free(encoder->chunk, TRUE);
	for (size_t tag = 0; tag < TABLE_TAGS; tag++)
		g_clear_pointer(&encoder->as_written[tag], g_byte_array_unref);
}

static void end_chunk(struct encoder *encoder)
{
	GString *chunk = encoder->chunk, *out = encoder->output->text;
	if (!chunk->len)
		return;
	size_t bound = ZSTD_compressBound(chunk->len);
	g_autofree char *packed = g_malloc(bound);
	size_t size = ZSTD_compressCCtx(encoder->zstd, packed, bound, chunk->str, chunk->len,
					COMPRESSION_LEVEL);
	if (ZSTD_isError(size)) {
		encoder->output->errnum = ENOMEM;
	} else {
		uint64_t checksum = XXH3_64bits(packed, size);
		append_u32(out, (uint32_t)size);
		append_u32(out, (uint32_t)chunk->len);
		append_u32(out, (uint32_t)checksum);
		append_u32(out, (uint32_t)(checksum >> 32));
		append_u32(out, (uint32_t)XXH3_64bits(out->str + out->len - 16, 16));
		g_string_append_len(out, packed, (gssize)size);
		encoder->size += CHUNK_HEADER_SIZE + size;
	}
	g_string_truncate(chunk, 0);
	output_flush(encoder->output);
}

static void begin_section(struct encoder *encoder, enum table_tag tag, size_t first, size_t count)
{
	if (encoder->chunk->len >= CHUNK_TARGET)
		end_chunk(encoder);
	append_uleb(encoder->chunk, tag);
	append_uleb(encoder->chunk, first);
	append_uleb(encoder->chunk, count);
}

static void append_column(GString *out, const struct column *column, size_t first, size_t count)
{
	size_t start = out->len;
	g_string_set_size(out, start + count * MAX_VARINT);
	char *at = out->str + start;
	uint64_t previous = 0;
	for (size_t row = first; row < first + count; row++) {
		/* Only the counts can be absent, and are then all 1. */
		uint64_t value = column->first ? column_get(column, row) : 1, coded = value;
		switch (column->coding) {
		case CODING_PLAIN:
			break;
		case CODING_DELTA:
			coded = (value - previous) << 1 ^ -((value - previous) >> 63);
			previous = value;
			break;
		case CODING_REFERENCE:
			coded = value == previous + 1 ? 0 : value + 1;
			previous = MAX(previous, value);
			break;
		case CODING_EARLIER:
			coded = value ? row - value : 0;
			break;
		}
		for (; coded >= 0x80; coded >>= 7)
			*at++ = (char)(coded | 0x80);
		*at++ = (char)coded;
	}
	g_string_truncate(out, (size_t)(at - out->str));
}

static void append_rows(struct encoder *encoder, enum table_tag tag, const struct table_view *view,
			size_t first)
{
	for (size_t count; first < view->count; first += count) {
		count = MIN(view->count - first, SECTION_ROWS);
		begin_section(encoder, tag, tag == TABLE_SAMPLES ? 0 : first, count);
		append_uleb(encoder->chunk, view->column_count);
		for (size_t i = 0; i < view->column_count; i++)
			append_column(encoder->chunk, &view->columns[i], first, count);
	}
}

static void append_strings(struct encoder *encoder, const struct profile *profile)
{
	size_t *next = &encoder->written[TABLE_STRINGS];
	while (*next < profile->strings.strings.count) {
		size_t past = *next;
		for (size_t size = 0; past < profile->strings.strings.count && size < CHUNK_TARGET;)
			size += strlen(profile_string(profile, past++)) + 1;
		begin_section(encoder, TABLE_STRINGS, *next, past - *next);
		for (; *next < past; ++*next) {
			const char *text = profile_string(profile, *next);
			g_string_append_len(encoder->chunk, text,
					    (gssize)strnlen(text, MAX_STRING));
			g_string_append_c(encoder->chunk, 0);
		}
	}
}

/* The first row that differs from what was written. Remembers the rows as they are now. */
static size_t first_change(GByteArray **as_written, const struct table_view *view)
{
	if (!*as_written)
		*as_written = g_byte_array_new();
	size_t size = view->row_size, row = 0;
	size_t known = MIN((*as_written)->len / size, view->count);
	if (known && memcmp((*as_written)->data, view->rows, known * size) == 0)
		row = known;
	while (row < known &&
	       memcmp((*as_written)->data + row * size, view->rows + row * size, size) == 0)
		row++;
	g_byte_array_set_size(*as_written, row * size);
	g_byte_array_append(*as_written, (const guint8 *)view->rows + row * size,
			    (view->count - row) * size);
	return row;
}

static void append_changes(struct encoder *encoder, struct profile *profile, bool growing)
{
	append_strings(encoder, profile);
	for (enum table_tag tag = TABLE_LABELS; tag < TABLE_SAMPLES; tag++) {
		struct table_view view = table_view(profile, tag, 0);
		size_t first = growing && view.changes
				       ? first_change(&encoder->as_written[tag], &view)
				       : encoder->written[tag];
		append_rows(encoder, tag, &view, MAX(first, view.predefined));
		encoder->written[tag] = view.count;
	}
	struct table_view samples = samples_view(profile);
	append_rows(encoder, TABLE_SAMPLES, &samples, 0);
}

static void append_end(struct encoder *encoder)
{
	begin_section(encoder, TABLE_END, 0, 0);
	end_chunk(encoder);
}

struct kiln_error *kiln_file_write(const struct profile *profile, struct output *output)
{
	struct encoder encoder;
	encoder_init(&encoder, output);
	append_changes(&encoder, (struct profile *)profile, false);
	append_end(&encoder);
	encoder_deinit(&encoder);
	return NULL;
}

static struct kiln_error *write_failure(const struct kiln_writer *writer)
{
	int errnum = writer->output.errnum;
	return errnum ? error_errno(errnum, "cannot write %s", writer->path) : NULL;
}

struct kiln_error *kiln_writer_create(const char *path, struct kiln_writer **result)
{
	struct kiln_writer *writer = g_new0(struct kiln_writer, 1);
	writer->path = g_strdup(path);
	struct stat status;
	int fd;
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
		fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		writer->temporary_path = g_strconcat(path, ".XXXXXX", NULL);
		fd = g_mkstemp_full(writer->temporary_path, O_WRONLY | O_CLOEXEC, 0600);
	}
	int errnum = fd < 0 ? errno : 0;
	if (errnum)
		g_clear_pointer(&writer->temporary_path, g_free);
	output_init(&writer->output, fd);
	writer->output.errnum = errnum;
	encoder_init(&writer->encoder, &writer->output);
	output_flush(&writer->output);
	struct kiln_error *error = write_failure(writer);
	if (error)
		kiln_writer_destroy(writer);
	else
		*result = writer;
	return error;
}

struct kiln_error *kiln_writer_publish(struct kiln_writer *writer)
{
	if (!writer->temporary_path)
		return NULL;
	g_autofree char *old = g_strconcat(writer->path, ".old", NULL);
	if (rename(writer->path, old) != 0 && errno != ENOENT)
		return error_errno(errno, "cannot keep %s as %s", writer->path, old);
	if (rename(writer->temporary_path, writer->path) != 0)
		return error_errno(errno, "cannot write %s", writer->path);
	g_clear_pointer(&writer->temporary_path, g_free);
	return NULL;
}

static struct kiln_error *flush(struct kiln_writer *writer, struct profile *profile, bool last)
{
	append_changes(&writer->encoder, profile, true);
	if (last)
		append_end(&writer->encoder);
	else
		end_chunk(&writer->encoder);
	profile->samples.count = 0;
	return write_failure(writer);
}

struct kiln_error *kiln_writer_flush(struct kiln_writer *writer, struct profile *profile)
{
	return flush(writer, profile, false);
}

struct kiln_error *kiln_writer_finish(struct kiln_writer *writer, struct profile *profile)
{
	return flush(writer, profile, true);
}

uint64_t kiln_writer_size(const struct kiln_writer *writer)
{
	return writer->encoder.size;
}

void kiln_writer_destroy(struct kiln_writer *writer)
{
	if (!writer)
		return;
	if (writer->temporary_path)
		unlink(writer->temporary_path);
	if (writer->output.fd >= 0)
		close(writer->output.fd);
	encoder_deinit(&writer->encoder);
	output_deinit(&writer->output);
	g_free(writer->temporary_path);
	g_free(writer->path);
	g_free(writer);
}
