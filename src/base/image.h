/*
 * The bytes of a file, or a buffer, held without a file descriptor. A zero byte follows them, so
 * a string that starts inside always ends. If a mapped file is cut short, the rest reads as zeros.
 */
#pragma once

#include "base/bytes.h"

#include <sys/stat.h>

/* Zero is empty. */
struct image {
	struct bytes bytes;
	size_t reserved;     /* the size of its mapping, or 0 if it is on the heap */
	struct guard *guard; /* set for a mapped file */
};

/* Changes with any write to a file. Free of padding. */
struct file_version {
	uint64_t device, inode, size, seconds, nanoseconds;
};

static inline struct file_version file_version(const struct stat *status)
{
	return (struct file_version){status->st_dev, status->st_ino, (uint64_t)status->st_size,
				     (uint64_t)status->st_ctim.tv_sec,
				     (uint64_t)status->st_ctim.tv_nsec};
}

/* Opens for reading, and never a FIFO or a device. Returns -1 with errno set on failure. */
int open_regular_file(const char *path, struct stat *status);

/* Returns false with errno set on failure. */
bool image_map(struct image *image, int fd, size_t size);

/* Returns the zeroed bytes for the caller to fill, or NULL if there is no memory for them. */
uint8_t *image_allocate(struct image *image, size_t size);

/* Gets the pages of the first `size` bytes at once, which costs less than a fault for each. */
void image_populate(const struct image *image, size_t size);

bool image_copy(struct image *image, struct bytes bytes);

/* Whether a read has found the mapped file shorter than it was. */
bool image_was_cut(const struct image *image);

/* Lets the pages of `part` of a mapped file go, until they are read again. */
void image_release(const struct image *image, struct bytes part);

/* Passes the first `size` bytes to `visit` piece by piece, without keeping them resident. */
void image_stream(const struct image *image, size_t size,
		  void (*visit)(void *context, struct bytes piece), void *context);

void image_deinit(struct image *image);
