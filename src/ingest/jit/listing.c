#include "ingest/jit/listing.h"

#include "base/cleanup.h"
#include "system/process_files.h"

#include <sys/stat.h>

enum { READ_SIZE = 1 << 20, LARGEST_RECORD = 64 << 20, NANOSECONDS = 1000000000 };
#define LARGEST_FILE (UINT64_C(2) << 30)

void listing_close(struct listing *listing)
{
	close_if_open(&listing->fd);
	listing->fd = -1;
}

void listing_deinit(struct listing *listing)
{
	listing_close(listing);
	g_free(listing->path);
	jit_table_deinit(&listing->table);
}

static uint64_t time_of_last_write(const struct stat *status, const struct listing_owner *owner)
{
	uint64_t realtime =
		(uint64_t)status->st_mtim.tv_sec * NANOSECONDS + (uint64_t)status->st_mtim.tv_nsec;
	return realtime - MIN(realtime, (uint64_t)owner->realtime_offset);
}

static void open_if_trusted(struct listing *listing, const struct listing_owner *owner)
{
	struct stat status;
	listing->fd = root_open(owner->root, listing->path);
	if (listing->fd < 0)
		return;
	bool is_current = fstat(listing->fd, &status) == 0 &&
			  (!owner->realtime_offset ||
			   time_of_last_write(&status, owner) + NANOSECONDS >= owner->start_time);
	listing->refused = is_current && status.st_uid != owner->user;
	if (!is_current || listing->refused)
		listing_close(listing);
}

static void read_tail(const struct listing *listing, uint8_t tail[LISTING_TAIL_SIZE])
{
	size_t size = MIN(listing->offset, LISTING_TAIL_SIZE);
	memset(tail, 0, LISTING_TAIL_SIZE);
	if (pread(listing->fd, tail, size, (off_t)(listing->offset - size)) < 0)
		memset(tail, 0, size);
}

static void read_on(struct listing *listing, uint64_t end, bool is_last)
{
	g_autofree uint8_t *buffer = NULL;
	for (size_t wanted = READ_SIZE; listing->offset < end && wanted <= LARGEST_RECORD;) {
		size_t size = MIN(wanted, end - listing->offset);
		buffer = g_realloc(buffer, size + 1);
		ssize_t got = pread(listing->fd, buffer, size, (off_t)listing->offset);
		if (got <= 0)
			break;
		struct bytes bytes = {buffer, (size_t)got};
		if (is_last && !listing->is_jitdump && listing->offset + bytes.size == end)
			buffer[bytes.size++] = '\n';
		size_t done = listing->is_jitdump
				      ? jitdump_parse(&listing->dump, &listing->table, bytes)
				      : perf_map_parse(&listing->table, bytes);
		listing->offset += MIN(done, (size_t)got);
		if (!done && (size < wanted || listing->dump.damaged))
			break;
		if (!done)
			wanted *= 2;
	}
}

/*
 * A perf map has no times. New lines were written since the last look, the last of them when the
 * file was modified; the others are spread evenly in between.
 */
static void estimate_times(struct jit_table *table, size_t first, uint64_t from, uint64_t to)
{
	size_t count = table->codes.count - first;
	for (size_t i = 0; i < count && from; i++)
		table->codes.items[first + i].time =
			to - (to - from) / MAX(count - 1, 1) * (count - 1 - i);
}

static void read_changes(struct listing *listing, const struct listing_owner *owner, uint64_t now,
			 bool is_last)
{
	struct stat status;
	if (fstat(listing->fd, &status) != 0)
		return;
	uint8_t tail[LISTING_TAIL_SIZE];
	read_tail(listing, tail);
	if (memcmp(tail, listing->tail, sizeof tail) != 0) {
		listing->offset = 0;
		listing->dump = (struct jitdump){0};
	}
	size_t first = listing->table.codes.count;
	read_on(listing, MIN((uint64_t)status.st_size, LARGEST_FILE), is_last);
	read_tail(listing, listing->tail);
	if (owner->live && !listing->is_jitdump) {
		uint64_t from =
			MIN(listing->last_look ? listing->last_look : owner->start_time, now);
		uint64_t written = time_of_last_write(&status, owner);
		estimate_times(&listing->table, first, from, CLAMP(written, from, now));
	}
	if (!status.st_nlink)
		listing_close(listing); /* another file may have taken its place */
}

void listing_update(struct listing *listing, const struct listing_owner *owner, uint64_t now,
		    bool is_last)
{
	if (listing->fd >= 0)
		read_changes(listing, owner, now, is_last);
	if (listing->fd < 0 && listing->path && owner->root >= 0) {
		open_if_trusted(listing, owner);
		if (listing->fd >= 0)
			read_changes(listing, owner, now, is_last);
	}
	listing->last_look = now;
}
