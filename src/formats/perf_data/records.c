#include "base/cleanup.h"
#include "formats/decompress.h"
#include "formats/perf_data/file.h"

#include <inttypes.h>
#include <zstd.h>

enum { HEADER_SIZE = sizeof(struct perf_event_header), MAX_RECORD_SIZE = 256 << 20 };
enum { UNPACK_STEP = 256 * 1024, DIRECTORY_STEP = 256 * 1024 };

/* One run of records: the data of a file or pipe, or one file of a directory. */
struct source {
	struct perf_file *file;
	struct stream *stream;
	uint64_t end;	      /* offset */
	uint64_t round_start; /* offset */
	bool is_done;
	uint64_t time; /* of its last record */

	/* Compressed records make up one zstd stream, in which records follow one another. */
	ZSTD_DStream *zstd;
	VEC(uint8_t) unpacked;
	uint64_t unpacked_total;

	VEC(uint8_t) joined; /* the parts so far of a record that simpleperf split */
};

struct header {
	uint32_t type;
	uint64_t size;
};

static void source_deinit(struct source *source)
{
	ZSTD_freeDStream(source->zstd);
	vec_deinit(&source->unpacked);
	vec_deinit(&source->joined);
}

static inline struct header read_header(struct bytes bytes, bool swap)
{
	struct cursor cursor = cursor_over(bytes, swap);
	struct header header = {cursor_u32(&cursor)};
	uint32_t misc = cursor_u16(&cursor);
	header.size = cursor_u16(&cursor);
	if (header.type > SIMPLEPERF_FIRST_RECORD)
		header.size |= misc << 16;
	return header;
}

static inline bool is_plausible(struct header header)
{
	return header.size >= HEADER_SIZE && header.size <= MAX_RECORD_SIZE && header.type &&
	       (header.type & ~SIMPLEPERF_FIRST_RECORD) <= RECORD_LAST_LIKELY;
}

static struct kiln_error *join(struct source *source, struct header header, struct bytes record,
			       uint64_t offset)
{
	if (header.type == SIMPLEPERF_SPLIT_END) {
		struct bytes whole = {source->joined.items, source->joined.count};
		source->joined.count = 0;
		return whole.size < HEADER_SIZE
			       ? NULL
			       : perf_file_read_description(source->file, whole, offset);
	}
	size_t start = source->joined.count, size = record.size - HEADER_SIZE;
	if (start + size > MAX_RECORD_SIZE)
		return import_damaged(offset, "a split record has no end");
	vec_resize(&source->joined, start + size);
	if (size)
		memcpy(source->joined.items + start, record.data + HEADER_SIZE, size);
	return NULL;
}

static inline struct kiln_error *take(struct source *source, struct header header,
				      struct bytes record, bool stable, uint64_t offset)
{
	struct perf_file *file = source->file;
	if (header.type < RECORD_ATTR)
		return perf_file_enqueue(file, record, stable, &source->time);
	if (header.type == SIMPLEPERF_SPLIT || header.type == SIMPLEPERF_SPLIT_END)
		return join(source, header, record, offset);
	if (header.type != RECORD_FINISHED_ROUND)
		return perf_file_read_description(file, record, offset);
	if (file->is_directory)
		return NULL;
	/* Every buffer has been drained once more, so nothing can precede the last round's end. */
	uint64_t limit = file->round_time;
	file->round_time = file->latest_time;
	TRY(perf_file_deliver(file, limit));
	source->stream->needed_from = source->round_start;
	source->round_start = source->stream->offset;
	return NULL;
}

/* Takes the whole records that have been unpacked, and keeps the rest. */
static struct kiln_error *take_unpacked(struct source *source, uint64_t offset)
{
	struct bytes rest = {source->unpacked.items, source->unpacked.count};
	while (rest.size >= HEADER_SIZE) {
		struct header header = read_header(rest, source->file->swap);
		if (!is_plausible(header))
			return import_damaged(offset, "the compressed data holds no records");
		if (header.size > rest.size)
			break;
		TRY(take(source, header, (struct bytes){rest.data, header.size}, false, offset));
		rest = (struct bytes){rest.data + header.size, rest.size - header.size};
	}
	memmove(source->unpacked.items, rest.data, rest.size);
	source->unpacked.count = rest.size;
	return NULL;
}

static struct kiln_error *unpack(struct source *source, struct header header, struct bytes record,
				 uint64_t offset)
{
	struct cursor body = cursor_over(record, source->file->swap);
	cursor_skip(&body, HEADER_SIZE);
	struct bytes packed = cursor_bytes(
		&body, header.type == RECORD_COMPRESSED2 ? cursor_u64(&body) : cursor_left(&body));
	if (body.failed)
		return import_damaged(offset, "compressed data overruns its record");
	if (!source->zstd && !(source->zstd = ZSTD_createDStream()))
		return error_new(KILN_ERROR_SYSTEM, "there is no memory to decompress it");
	ZSTD_inBuffer in = {packed.data, packed.size, 0};
	ZSTD_outBuffer out;
	do {
		vec_reserve(&source->unpacked, UNPACK_STEP);
		out = (ZSTD_outBuffer){source->unpacked.items + source->unpacked.count,
				       UNPACK_STEP};
		size_t result = ZSTD_decompressStream(source->zstd, &out, &in);
		if (ZSTD_isError(result))
			return import_damaged(offset, "a zstd record: %s",
					      ZSTD_getErrorName(result));
		source->unpacked.count += out.pos;
		source->unpacked_total += out.pos;
		TRY(decompress_check_growth(stream_stored_offset(source->stream),
					    source->unpacked_total));
		TRY(take_unpacked(source, offset));
	} while (in.pos < in.size || out.pos == out.size);
	return NULL;
}

/* What is left is not a whole record. */
static struct kiln_error *stop_early(struct source *source, bool looks_like_record)
{
	struct perf_file *file = source->file;
	struct stream *stream = source->stream;
	bool has_records = file->order.count || file->profile->samples.count;
	source->is_done = true;
	TRY(stream_fill(stream, 4096));
	if (file->is_pipe && has_records && stream->window.size && stream->at_end &&
	    !memchr(stream->window.data, 0, stream->window.size)) {
		import_note(file->profile, NULL,
			    "The text after the last record, at offset %" PRIu64 ", was left out.",
			    stream->offset);
		return NULL;
	}
	/* A file system may fill the end of a file with zeros after a crash. */
	bool is_zero = !read_header(stream->window, false).type;
	bool is_cut = looks_like_record || stream->window.size < HEADER_SIZE || is_zero;
	if (!is_cut || !(file->is_pipe || file->is_unfinished || file->is_directory))
		return import_damaged(stream->offset,
				      looks_like_record ? "a record overruns the data"
							: "this is not the start of a record");
	file->is_unfinished = true;
	import_note(file->profile, NULL, "The file is cut off at offset %" PRIu64 ".",
		    stream->offset);
	return NULL;
}

/* A payload follows these two, which their size leaves out except in old simpleperf files. */
static uint64_t payload_size(struct header header, struct bytes record, bool swap)
{
	struct cursor body = cursor_over(record, swap);
	cursor_skip(&body, HEADER_SIZE);
	if (header.type == RECORD_AUXTRACE)
		return cursor_u64(&body);
	return header.type == RECORD_TRACING_DATA && header.size <= 16 ? cursor_u32(&body) : 0;
}

static struct kiln_error *read_record(struct source *source)
{
	struct stream *stream = source->stream;
	struct perf_file *file = source->file;
	uint64_t offset = stream->offset;
	TRY(stream_fill(stream, 2 * HEADER_SIZE));
	if (offset >= source->end || !stream->window.size) {
		source->is_done = true;
		return NULL;
	}
	struct header header = read_header(stream->window, file->swap);
	if (!is_plausible(header))
		return stop_early(source, false);
	uint64_t payload =
		header.type < RECORD_ATTR ? 0 : payload_size(header, stream->window, file->swap);
	if (header.type == RECORD_TRACING_DATA)
		header.size += MIN(payload, MAX_RECORD_SIZE);
	TRY(stream_fill(stream, header.size));
	if (header.size > MIN(stream->window.size, source->end - offset))
		return stop_early(source, true);

	struct bytes record = {stream->window.data, header.size};
	stream_consume(stream, header.size);
	if (header.type == RECORD_COMPRESSED || header.type == RECORD_COMPRESSED2)
		return unpack(source, header, record, offset);
	if (header.type != RECORD_AUXTRACE)
		return take(source, header, record, stream->stable, offset);
	file->has_trace = true;
	file->profile->info.skipped_records++;
	return stream_skip(stream, payload);
}

struct kiln_error *perf_file_read_records(struct perf_file *file, struct stream *stream,
					  uint64_t size)
{
	CLEANUP(source_deinit)
	struct source source = {file, stream,
				stream->offset + MIN(size, UINT64_MAX - stream->offset)};
	while (!source.is_done)
		TRY(read_record(&source));
	return NULL;
}

struct directory {
	VEC(struct source) sources;
};

static void directory_deinit(struct directory *directory)
{
	vec_for_each (source, &directory->sources) {
		source_deinit(source);
		stream_deinit(source->stream);
		g_free(source->stream);
	}
	vec_deinit(&directory->sources);
}

static struct source *furthest_behind(struct directory *directory)
{
	struct source *found = NULL;
	vec_for_each (source, &directory->sources)
		if (!source->is_done && (!found || source->time < found->time))
			found = source;
	return found;
}

/* Each file is one CPU's buffer, so it is in time order but for the odd nested record. */
static struct kiln_error *merge(struct perf_file *file, struct directory *directory)
{
	enum { DISORDER = 1000000 };
	size_t unreleased = 0;
	for (struct source *source; (source = furthest_behind(directory));) {
		TRY(perf_file_deliver(file, source->time - MIN(source->time, DISORDER)));
		uint64_t start = source->stream->offset, unpacked = source->unpacked_total;
		while (!source->is_done &&
		       source->stream->offset - start + source->unpacked_total - unpacked <
			       DIRECTORY_STEP)
			TRY(error_wrap(read_record(source), "data.%zu",
				       (size_t)(source - directory->sources.items)));
		if (++unreleased % 64 == 0)
			vec_for_each (each, &directory->sources)
				stream_release_pages(each->stream);
	}
	return perf_file_deliver(file, UINT64_MAX);
}

struct kiln_error *perf_file_read_directory(struct perf_file *file, const char *path)
{
	CLEANUP(directory_deinit) struct directory directory = {0};
	for (;;) {
		g_autofree char *name =
			g_strdup_printf("%s/data.%zu", path, directory.sources.count);
		if (!g_file_test(name, G_FILE_TEST_IS_REGULAR))
			break;
		struct stream *stream = g_new0(struct stream, 1);
		vec_push(&directory.sources, (struct source){file, stream, UINT64_MAX});
		TRY(error_wrap(stream_open(stream, name), "%s", name));
	}
	return merge(file, &directory);
}
