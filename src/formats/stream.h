/*
 * The bytes of a file, a pipe or a decompressor, seen through a window that moves forward. Only a
 * few megabytes are resident at a time.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/image.h"

#include <time.h>

struct stream {
	struct bytes window;	  /* what is at hand and has not been consumed */
	uint64_t offset;	  /* of the window's first byte */
	bool at_end;		  /* nothing follows the window */
	bool stable;		  /* consumed bytes stay where they are */
	bool cut_short;		  /* compressed data stopped in the middle */
	struct timespec saved_at; /* of a regular file, or zero */

	/* Puts up to `*size` bytes in `into` and sets `*size`, to 0 at the end. */
	struct kiln_error *(*produce)(struct stream *stream, uint8_t *into, size_t *size);
	void (*close)(struct stream *stream);
	void *producer;
	const struct stream *outer; /* what it is decompressed from, or NULL */
	int fd;
	uint8_t *buffer;
	size_t capacity;
	struct image mapping;
	size_t touched;
	uint64_t needed_from; /* if not 0, the offset from which bytes will soon be read again */
};

/* "-" is standard input. */
MUST_USE struct kiln_error *stream_open(struct stream *stream, const char *path);

/* Borrows `bytes`. */
void stream_init(struct stream *stream, struct bytes bytes);

/* How much of the file as it is stored, under all compression, has been taken. */
uint64_t stream_stored_offset(const struct stream *stream);

/* Accepts a zeroed stream. */
void stream_deinit(struct stream *stream);

MUST_USE struct kiln_error *stream_refill(struct stream *stream, size_t wanted);

/* Makes the window hold `wanted` bytes, or all that is left. This may move it. */
MUST_USE static inline struct kiln_error *stream_fill(struct stream *stream, size_t wanted)
{
	return stream->window.size >= wanted || stream->at_end ? NULL
							       : stream_refill(stream, wanted);
}

/*
 * Makes the window hold all that is left, and the stream stable. Much data from a pipe or a
 * decompressor goes through a temporary file that has no name.
 */
MUST_USE struct kiln_error *stream_fill_all(struct stream *stream);

void stream_release_pages(struct stream *stream);

/* Notes that `size` bytes were read. Now and then it gives a file's pages back. */
static inline void stream_touch(struct stream *stream, size_t size)
{
	stream->touched += size;
	if (G_UNLIKELY(stream->touched >= (size_t)16 << 20))
		stream_release_pages(stream);
}

/* `size` is at most that of the window. */
static inline void stream_consume(struct stream *stream, size_t size)
{
	stream->window.data += size;
	stream->window.size -= size;
	stream->offset += size;
	stream_touch(stream, size);
}

/* Moves past `size` bytes, or to the end. */
MUST_USE struct kiln_error *stream_skip(struct stream *stream, uint64_t size);
