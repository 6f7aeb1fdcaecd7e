#include "formats/stream.h"

#include "base/cleanup.h"
#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256 * 1024, MOST_IN_MEMORY = 16 << 20, MAX_SPOOLED_GB = 64 };
enum { MOST_KEPT = 40 << 20 };

void stream_init(struct stream *stream, struct bytes bytes)
{
	*stream = (struct stream){.window = bytes, .at_end = true, .stable = true};
	if (!bytes.data)
		stream->window.data = (const uint8_t *)"";
}

static struct kiln_error *read_some(struct stream *stream, uint8_t *into, size_t *size)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(stream->fd, into, *size));
	if (got < 0)
		return error_errno(errno, "cannot read it");
	*size = (size_t)got;
	return NULL;
}

static void close_file(struct stream *stream)
{
	close(stream->fd);
}

static struct kiln_error *map_file(struct stream *stream, int fd, size_t size)
{
	if (!image_map(&stream->mapping, fd, size))
		return error_errno(errno, "cannot map it");
	stream->window = stream->mapping.bytes;
	return NULL;
}

struct kiln_error *stream_open(struct stream *stream, const char *path)
{
	stream_init(stream, (struct bytes){0});
	stream->fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
					    : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (stream->fd < 0)
		return error_errno(errno, "cannot open it");
	stream->close = close_file;
	if (isatty(stream->fd))
		return error_new(KILN_ERROR_USAGE,
				 "it is a terminal; name a file or pipe a profile in");
	struct stat status;
	if (fstat(stream->fd, &status) < 0)
		return error_errno(errno, "cannot read it");
	if (S_ISREG(status.st_mode))
		stream->saved_at = status.st_mtim;
	if (!S_ISREG(status.st_mode) || !status.st_size || lseek(stream->fd, 0, SEEK_CUR) != 0) {
		stream->produce = read_some;
		stream->at_end = stream->stable = false;
		return NULL;
	}
	TRY(map_file(stream, stream->fd, (size_t)status.st_size));
	stream->close = NULL;
	close_file(stream);
	return NULL;
}

uint64_t stream_stored_offset(const struct stream *stream)
{
	while (stream->outer)
		stream = stream->outer;
	return stream->offset;
}

void stream_deinit(struct stream *stream)
{
	if (stream->close)
		stream->close(stream);
	image_deinit(&stream->mapping);
	g_free(stream->buffer);
	*stream = (struct stream){0};
}

void stream_release_pages(struct stream *stream)
{
	/* Pages that are needed again come back from the page cache. */
	size_t size = stream->mapping.bytes.size;
	if (stream->needed_from && stream->offset - stream->needed_from <= MOST_KEPT)
		size = MIN(size, stream->needed_from & ~(uint64_t)0xffff);
	image_release(&stream->mapping, bytes_slice(stream->mapping.bytes, 0, size));
	stream->touched = 0;
}

/* Grows with the data that arrives, and not with `wanted`, which a damaged file may overstate. */
static struct kiln_error *grow(struct stream *stream)
{
	size_t capacity = MAX(stream->capacity * 2, FIRST_CAPACITY);
	uint8_t *buffer = g_try_realloc(stream->buffer, capacity);
	if (!buffer)
		return error_errno(ENOMEM, "cannot hold %zu MB of it", capacity >> 20);
	stream->window.data = stream->buffer = buffer;
	stream->capacity = capacity;
	return NULL;
}

struct kiln_error *stream_refill(struct stream *stream, size_t wanted)
{
	if (stream->buffer) {
		memmove(stream->buffer, stream->window.data, stream->window.size);
		stream->window.data = stream->buffer;
	}
	while (stream->window.size < wanted && !stream->at_end) {
		if (stream->window.size == stream->capacity)
			TRY(grow(stream));
		size_t size = stream->capacity - stream->window.size;
		TRY(stream->produce(stream, stream->buffer + stream->window.size, &size));
		stream->window.size += size;
		stream->at_end = size == 0;
	}
	return NULL;
}

static struct kiln_error *spool(struct stream *stream)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "kiln-XXXXXX", NULL);
	AUTO_CLOSE int fd = mkostemp(path, O_CLOEXEC);
	int errnum = fd < 0 || unlink(path) < 0 ? errno : 0;
	uint64_t size = 0;
	while (!errnum && stream->window.size) {
		errnum = write_all(fd, stream->window.data, stream->window.size);
		size += stream->window.size;
		if (size >> 30 >= MAX_SPOOLED_GB)
			return error_new(
				KILN_ERROR_LIMIT,
				"it is over %d GB, the limit for a pipe or a compressed file; "
				"save it as a plain file first",
				MAX_SPOOLED_GB);
		stream->window.size = 0;
		TRY(stream_fill(stream, FIRST_CAPACITY));
	}
	if (errnum)
		return error_advise(
			error_errno(errnum, "cannot copy it to %s", g_get_tmp_dir()),
			"Set TMPDIR to a folder with room, or save it as a plain file.");
	g_clear_pointer(&stream->buffer, g_free);
	return map_file(stream, fd, size);
}

struct kiln_error *stream_fill_all(struct stream *stream)
{
	TRY(stream_fill(stream, MOST_IN_MEMORY));
	if (!stream->at_end)
		TRY(spool(stream));
	stream->stable = true;
	return NULL;
}

struct kiln_error *stream_skip(struct stream *stream, uint64_t size)
{
	while (size) {
		TRY(stream_fill(stream, 1));
		size_t step = MIN(size, stream->window.size);
		if (!step)
			break;
		stream_consume(stream, step);
		size -= step;
	}
	return NULL;
}
