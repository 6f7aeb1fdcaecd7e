/*
 * Buffered output to standard output or to a file that appears whole or not at all. Writers
 * append to `text`, which takes any bytes, and call output_flush_if_full now and then.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct output {
	GString *text;
	int fd;
	int errnum; /* of the first failed write */
	char *path, *temporary_path;
};

/* A NULL or "-" `path` is standard output. `mode` is for a new file, before the umask. */
MUST_USE struct kiln_error *output_open(struct output *output, const char *path, mode_t mode);

/* Writes to `fd`, which stays the caller's. With -1, everything stays in `text`. */
void output_init(struct output *output, int fd);

void output_flush(struct output *output);

static inline void output_flush_if_full(struct output *output)
{
	if (output->text->len >= (size_t)128 * 1024)
		output_flush(output);
}

/* Flushes and gives a file its name. Reports any write that failed. */
MUST_USE struct kiln_error *output_commit(struct output *output);

/* Removes a file that was not committed. Accepts a zeroed output. */
void output_deinit(struct output *output);

/* Returns 0 or an errno. */
int write_all(int fd, const void *data, size_t size);

/* Numbers without printf's cost. */
void append_decimal(GString *out, uint64_t value);
void append_hex(GString *out, uint64_t value);
void append_uleb(GString *out, uint64_t value);
