#include "binary/decompress.h"

#include <glib.h>
#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

/* DEFLATE cannot pass a ratio of 1032. Debug data stays far below it with any method. */
enum { LARGEST_RATIO = 2048, SMALL_SIZE = 1 << 20, XZ_MEMORY_LIMIT = 1 << 30 };

enum outcome { DONE, NO_ROOM, DAMAGED };

enum compression compression_of_file(struct bytes file)
{
	if (bytes_start_with(file, "\x1f\x8b", 2))
		return COMPRESSION_GZIP;
	if (bytes_start_with(file, "\x28\xb5\x2f\xfd", 4))
		return COMPRESSION_ZSTD;
	return bytes_start_with(file, "\3757zXZ", 6) ? COMPRESSION_XZ : COMPRESSION_NONE;
}

/* `size` is the room on entry, and what was written on return. */
static enum outcome unpack(enum compression method, struct bytes packed, uint8_t *out, size_t *size)
{
	size_t room = *size;
	if (method == COMPRESSION_ZSTD) {
		*size = ZSTD_decompress(out, room, packed.data, packed.size);
		if (!ZSTD_isError(*size))
			return DONE;
		return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NO_ROOM : DAMAGED;
	}
	if (method == COMPRESSION_XZ) {
		uint64_t limit = XZ_MEMORY_LIMIT;
		size_t taken = 0;
		*size = 0;
		lzma_ret result = lzma_stream_buffer_decode(&limit, 0, NULL, packed.data, &taken,
							    packed.size, out, size, room);
		return result == LZMA_OK ? DONE : result == LZMA_BUF_ERROR ? NO_ROOM : DAMAGED;
	}
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	if (!state)
		return DAMAGED;
	enum libdeflate_result result = (method == COMPRESSION_GZIP ? libdeflate_gzip_decompress
								    : libdeflate_zlib_decompress)(
		state, packed.data, packed.size, out, room, size);
	libdeflate_free_decompressor(state);
	if (result == LIBDEFLATE_SUCCESS)
		return DONE;
	return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NO_ROOM : DAMAGED;
}

static enum outcome unpack_into(enum compression method, struct bytes packed, uint64_t room,
				size_t expected, struct image *image)
{
	if (method == COMPRESSION_NONE || !packed.size ||
	    room > SMALL_SIZE + (uint64_t)packed.size * LARGEST_RATIO)
		return DAMAGED;
	uint8_t *out = image_allocate(image, room);
	if (!out)
		return DAMAGED;
	image_populate(image, expected);
	enum outcome outcome = unpack(method, packed, out, &image->bytes.size);
	if (outcome == DONE)
		out[image->bytes.size] = 0;
	else
		image_deinit(image);
	return outcome;
}

bool decompress_exactly(enum compression method, struct bytes packed, uint64_t size,
			struct image *image)
{
	/* `size` is only a claim, so a likely ratio limits what is paid for in advance. */
	if (unpack_into(method, packed, size, packed.size * 16, image) != DONE)
		return false;
	if (image->bytes.size == size)
		return true;
	image_deinit(image);
	return false;
}

bool decompress_file(struct bytes packed, uint64_t most, struct image *image)
{
	/* Room that is not written to costs no memory, so the first guess is generous. */
	for (uint64_t room = (uint64_t)packed.size * 16;; room *= 8) {
		enum outcome outcome =
			unpack_into(compression_of_file(packed), packed, MIN(room, most), 0, image);
		if (outcome != NO_ROOM || room >= most)
			return outcome == DONE;
	}
}
