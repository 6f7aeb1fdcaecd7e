#include "formats/readers.h"

#include "base/cleanup.h"
#include "formats/decompress.h"
#include "formats/folded/folded_read.h"
#include "formats/kiln/kiln_file.h"
#include "formats/perf_data/perf_data.h"
#include "formats/pprof/legacy.h"
#include "formats/pprof/pprof_read.h"
#include "formats/script/script_read.h"
#include "formats/sysprof/sysprof_read.h"

#include <inttypes.h>

enum { MAGIC_SIZE = 64, HEAD_SIZE = 256 * 1024, MAX_WRAPPERS = 2, MAX_TITLE_LINES = 20 };
enum { MAX_UTF16_SIZE = 256 << 20 };

typedef struct kiln_error *reader_function(struct import *import);

static struct kiln_error *read_kiln(struct import *import)
{
	TRY(stream_fill_all(import->stream));
	struct bytes bytes = import->stream->window;
	TRY(kiln_file_read_unpacked(bytes, stream_stored_offset(import->stream) ?: bytes.size,
				    import->profile));
	import->symbolized = !import->profile->info.cut_short;
	return NULL;
}

static const struct {
	bool (*matches)(struct bytes head);
	reader_function *read;
} binary_formats[] = {
	{kiln_file_matches, read_kiln},	 {perf_data_matches, perf_data_read},
	{sysprof_matches, sysprof_read}, {pprof_legacy_cpu_matches, pprof_legacy_cpu_read},
	{pprof_matches, pprof_read},
};

/* Earlier ones are stricter: a line of most text formats could pass for a folded stack. */
static const struct {
	bool (*matches)(struct text line);
	reader_function *read;
} text_formats[] = {
	{pprof_legacy_line_matches, pprof_legacy_text_read},
	{script_line_matches, script_read},
	{folded_line_matches, folded_read},
};

static reader_function *find_text_reader(struct bytes head)
{
	for (size_t i = 0; i < G_N_ELEMENTS(text_formats); i++) {
		struct stream stream;
		stream_init(&stream, head);
		struct lines lines = lines_over(&stream);
		struct text line;
		for (int seen = 0; seen < MAX_TITLE_LINES && lines_next(&lines, &line);) {
			if (memchr(line.at, 0, text_size(line)))
				return NULL;
			if (!text_size(line) || text_starts_with(line, "# ") || text_is(line, "#"))
				continue;
			if (text_formats[i].matches(line))
				return text_formats[i].read;
			seen++;
		}
		kiln_error_free(lines.error);
	}
	return NULL;
}

static struct kiln_error *refuse(struct bytes head)
{
	static const struct {
		const char *magic, *advice;
	} others[] = {
		{"\177ELF", "it is a program, not a profile; run it under `kiln record`"},
		{"\3757zXZ", "it is compressed with xz; pipe it in from `xz -dc`"},
		{"BZh", "it is compressed with bzip2; pipe it in from `bzip2 -dc`"},
		{"PK\3\4", "it is a zip archive; unpack it first"},
		{"SIMPLEPERF", "it is the output of `simpleperf report-sample`; "
			       "open the perf.data that it was made from"},
		{"{", "it looks like JSON, which Kiln writes for viewers but does not read"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
		if (bytes_start_with(head, others[i].magic, strlen(others[i].magic)))
			return error_new(KILN_ERROR_FORMAT, "unknown format at offset 0: %s",
					 others[i].advice);
	g_autoptr(GString) start = g_string_new(NULL);
	for (size_t i = 0; i < MIN(head.size, 16); i++)
		g_string_append_printf(start, g_ascii_isprint(head.data[i]) ? "%c" : "\\x%02x",
				       head.data[i]);
	return error_advise(
		error_new(KILN_ERROR_FORMAT, "unknown format: at offset 0 it has \"%s\"",
			  start->str),
		"Kiln reads its own files, perf.data, simpleperf, Sysprof, pprof, `perf script` "
		"text and folded stacks.");
}

static struct kiln_error *read_any(struct import *import, int wrappers);

/* NOLINTBEGIN(misc-no-recursion): MAX_WRAPPERS bounds it. */
static struct kiln_error *read_inner(struct import *import, struct stream *inner, int wrappers)
{
	struct stream *outer = import->stream;
	import->stream = inner;
	struct kiln_error *error = read_any(import, wrappers + 1);
	import->stream = outer;
	if (!inner->cut_short)
		return error;
	import->profile->info.cut_short = 1;
	return error_wrap(error, "its compressed data is cut off at offset %" PRIu64,
			  outer->offset);
}

/* Windows PowerShell saves redirected output so. */
static struct kiln_error *read_utf16(struct import *import, int wrappers)
{
	TRY(stream_fill(import->stream, MAX_UTF16_SIZE));
	struct bytes text = import->stream->window;
	if (text.size >= MAX_UTF16_SIZE)
		return error_new(KILN_ERROR_LIMIT,
				 "it is UTF-16 text of over %d MB; convert it with iconv -f UTF-16",
				 MAX_UTF16_SIZE >> 20);
	gsize used = 0, size = 0;
	g_autofree char *converted = g_convert((const char *)text.data, (gssize)text.size, "UTF-8",
					       "UTF-16", &used, &size, NULL);
	if (!converted)
		return import_damaged(used, "it starts like UTF-16 text, but is not");
	struct stream inner;
	stream_init(&inner, (struct bytes){(const uint8_t *)converted, size});
	return read_inner(import, &inner, wrappers);
}

static struct kiln_error *read_any(struct import *import, int wrappers)
{
	struct stream *stream = import->stream;
	TRY(stream_fill(stream, MAGIC_SIZE));
	if (!stream->window.size)
		return error_new(KILN_ERROR_FORMAT, "it is empty: there is no data at offset 0");
	if (wrappers > MAX_WRAPPERS)
		return error_new(KILN_ERROR_LIMIT, "it is compressed more than %d times over",
				 MAX_WRAPPERS);
	enum compression compression = compression_of(stream->window);
	if (compression) {
		CLEANUP(stream_deinit) struct stream inner = {0};
		TRY(decompress_open(&inner, stream, compression));
		return read_inner(import, &inner, wrappers);
	}
	if (bytes_start_with(stream->window, "\xff\xfe", 2) ||
	    bytes_start_with(stream->window, "\xfe\xff", 2))
		return read_utf16(import, wrappers);

	TRY(stream_fill(stream, HEAD_SIZE));
	for (size_t i = 0; i < G_N_ELEMENTS(binary_formats); i++)
		if (binary_formats[i].matches(stream->window))
			return binary_formats[i].read(import);
	reader_function *read = find_text_reader(stream->window);
	if (!read && !stream->at_end) {
		/* One deep stack can be longer than the head. */
		TRY(stream_fill(stream, (size_t)64 * HEAD_SIZE));
		read = find_text_reader(stream->window);
	}
	return read ? read(import) : refuse(stream->window);
}
/* NOLINTEND(misc-no-recursion) */

static struct kiln_error *read_stream(struct import import, bool *symbolized)
{
	import.saved_at = import.stream->saved_at;
	TRY(read_any(&import, 0));
	*symbolized = import.symbolized;
	return NULL;
}

struct kiln_error *formats_read_bytes(struct bytes bytes, struct profile *profile,
				      struct event_sink *sink, bool *symbolized)
{
	struct stream stream;
	stream_init(&stream, bytes);
	return read_stream((struct import){&stream, NULL, profile, sink}, symbolized);
}

struct kiln_error *formats_read(const char *path, struct profile *profile, struct event_sink *sink,
				bool *symbolized)
{
	bool is_stdin = strcmp(path, "-") == 0;
	bool is_directory = !is_stdin && g_file_test(path, G_FILE_TEST_IS_DIR);
	/* `perf record --threads` and `--kcore` write a directory with the header in "data". */
	g_autofree char *file =
		is_directory ? g_build_filename(path, "data", NULL) : g_strdup(path);
	if (is_directory && !g_file_test(file, G_FILE_TEST_IS_REGULAR))
		return error_new(KILN_ERROR_FORMAT,
				 "%s: it is a directory, and has no file \"data\" as perf's have",
				 path);
	CLEANUP(stream_deinit) struct stream stream = {0};
	struct kiln_error *error = stream_open(&stream, file);
	if (!error)
		error = read_stream((struct import){&stream, is_stdin ? NULL : file, profile, sink},
				    symbolized);
	if (image_was_cut(&stream.mapping)) {
		kiln_error_free(error);
		error = error_new(KILN_ERROR_FORMAT,
				  "it was cut short while Kiln read it; try again");
	}
	return error_wrap(error, "%s", is_stdin ? "standard input" : file);
}
