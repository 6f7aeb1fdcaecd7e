#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int write_all(int fd, const void *data, size_t size)
{
	for (const char *at = data; size;) {
		ssize_t written = write(fd, at, size);
		if (written < 0 && errno != EINTR)
			return errno;
		if (written > 0) {
			at += written;
			size -= (size_t)written;
		}
	}
	return 0;
}

void output_init(struct output *output, int fd)
{
	*output = (struct output){.text = g_string_new(NULL), .fd = fd};
}

struct kiln_error *output_open(struct output *output, const char *path, mode_t mode)
{
	output_init(output, STDOUT_FILENO);
	if (!path || strcmp(path, "-") == 0)
		return NULL;
	struct stat status;
	bool exists = stat(path, &status) == 0;
	if (exists && !S_ISREG(status.st_mode)) {
		/* A device or a pipe cannot be replaced by renaming. */
		output->path = g_strdup(path);
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else {
		/* Replace what a link points to, and keep a private file private. */
		output->path = exists ? realpath(path, NULL) : NULL;
		if (!output->path)
			output->path = g_strdup(path);
		if (exists)
			mode &= status.st_mode;
		output->temporary_path = g_strconcat(output->path, ".XXXXXX", NULL);
		output->fd =
			g_mkstemp_full(output->temporary_path, O_WRONLY | O_CLOEXEC, (int)mode);
	}
	if (output->fd >= 0)
		return NULL;
	struct kiln_error *error = error_errno(errno, "cannot write %s", path);
	g_clear_pointer(&output->temporary_path, g_free);
	output_deinit(output);
	return error;
}

void output_flush(struct output *output)
{
	if (output->fd < 0)
		return;
	if (!output->errnum)
		output->errnum = write_all(output->fd, output->text->str, output->text->len);
	g_string_truncate(output->text, 0);
}

struct kiln_error *output_commit(struct output *output)
{
	output_flush(output);
	if (output->path) {
		if (close(output->fd) != 0 && !output->errnum)
			output->errnum = errno;
		output->fd = -1;
	}
	if (output->temporary_path && !output->errnum &&
	    rename(output->temporary_path, output->path) != 0)
		output->errnum = errno;
	if (output->errnum)
		return error_errno(output->errnum, "cannot write %s",
				   output->path ? output->path : "the output");
	g_clear_pointer(&output->temporary_path, g_free);
	return NULL;
}

void output_deinit(struct output *output)
{
	if (output->path && output->fd >= 0)
		close(output->fd);
	if (output->temporary_path)
		unlink(output->temporary_path);
	if (output->text)
		g_string_free(output->text, TRUE);
	g_free(output->path);
	g_free(output->temporary_path);
	*output = (struct output){0};
}

static inline void append_digits(GString *out, uint64_t value, unsigned base)
{
	char digits[20], *end = digits + sizeof digits, *at = end;
	do
		*--at = "0123456789abcdef"[value % base];
	while (value /= base);
	g_string_append_len(out, at, end - at);
}

void append_decimal(GString *out, uint64_t value)
{
	append_digits(out, value, 10);
}

void append_hex(GString *out, uint64_t value)
{
	append_digits(out, value, 16);
}

void append_uleb(GString *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_append_c(out, (char)(value | 0x80));
	g_string_append_c(out, (char)value);
}
