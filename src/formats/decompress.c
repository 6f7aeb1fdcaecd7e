#include "formats/decompress.h"

#define ZLIB_CONST
#include <inttypes.h>
#include <zlib.h>
#include <zstd.h>

/* Data may grow to the allowance plus this many times its compressed size. */
enum { RATIO_LIMIT = 2000, ALLOWANCE = 256 << 20 };
enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, INPUT_STEP = 1 << 20 };

struct decompressor {
	struct stream *packed;
	ZSTD_DStream *zstd; /* or NULL for gzip */
	z_stream gzip;
	bool between_members;
	uint64_t produced;
};

enum compression compression_of(struct bytes head)
{
	if (bytes_start_with(head, "\x1f\x8b\x08", 3))
		return COMPRESSION_GZIP;
	/* pzstd starts with a skippable frame. */
	if (bytes_start_with(head, "\x28\xb5\x2f\xfd", 4) ||
	    bytes_start_with(head, "\x50\x2a\x4d\x18", 4))
		return COMPRESSION_ZSTD;
	return COMPRESSION_NONE;
}

struct kiln_error *decompress_check_growth(uint64_t packed_size, uint64_t size)
{
	if (size <= ALLOWANCE + RATIO_LIMIT * packed_size)
		return NULL;
	return error_new(KILN_ERROR_LIMIT,
			 "it decompresses to more than the limit of %d MB plus %d times its size",
			 ALLOWANCE >> 20, RATIO_LIMIT);
}

/* These two move `in` and `out` along and return what is wrong, or NULL. */
static const char *step_zstd(struct decompressor *state, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	size_t result = ZSTD_decompressStream(state->zstd, out, in);
	state->between_members = result == 0;
	return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
}

static const char *step_gzip(struct decompressor *state, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &state->gzip;
	if (state->between_members)
		inflateReset(gzip);
	gzip->next_in = in->src;
	gzip->avail_in = (uInt)in->size;
	gzip->next_out = out->dst;
	gzip->avail_out = (uInt)out->size;
	int result = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	state->between_members = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return NULL;
	return gzip->msg ? gzip->msg : zError(result);
}

static struct kiln_error *produce(struct stream *stream, uint8_t *into, size_t *size)
{
	struct decompressor *state = stream->producer;
	struct stream *packed = state->packed;
	ZSTD_outBuffer out = {into, MIN(*size, (size_t)1 << 24), 0};
	while (!out.pos) {
		TRY(stream_fill(packed, 1));
		/* Tapes and some servers pad with zeros. */
		if (state->between_members && (!packed->window.size || !packed->window.data[0]))
			break;
		ZSTD_inBuffer in = {packed->window.data, MIN(packed->window.size, INPUT_STEP), 0};
		const char *fault = (state->zstd ? step_zstd : step_gzip)(state, &in, &out);
		stream_consume(packed, in.pos);
		if (fault)
			return error_new(KILN_ERROR_FORMAT,
					 "its %s data is damaged near offset %" PRIu64 ": %s",
					 state->zstd ? "zstd" : "gzip", packed->offset, fault);
		if (!in.size && !out.pos) {
			stream->cut_short = !state->between_members;
			break;
		}
	}
	state->produced += out.pos;
	*size = out.pos;
	return decompress_check_growth(stream_stored_offset(packed), state->produced);
}

static void close_decompressor(struct stream *stream)
{
	struct decompressor *state = stream->producer;
	ZSTD_freeDStream(state->zstd);
	inflateEnd(&state->gzip);
	g_free(state);
}

struct kiln_error *decompress_open(struct stream *stream, struct stream *packed,
				   enum compression compression)
{
	struct decompressor *state = g_new0(struct decompressor, 1);
	state->packed = packed;
	*stream = (struct stream){.window.data = (const uint8_t *)"",
				  .produce = produce,
				  .close = close_decompressor,
				  .producer = state,
				  .outer = packed};
	if (compression == COMPRESSION_ZSTD)
		state->zstd = ZSTD_createDStream();
	if (compression == COMPRESSION_ZSTD ? !state->zstd
					    : inflateInit2(&state->gzip, GZIP_WINDOW_BITS) != Z_OK)
		return error_new(KILN_ERROR_SYSTEM, "there is no memory to decompress it");
	return NULL;
}
