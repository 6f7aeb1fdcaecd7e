/* The formats that Kiln writes. */
#pragma once

#include "base/output.h"
#include "model/profile.h"

enum format_flag {
	FORMAT_BINARY = 1,
	FORMAT_ALL_EVENTS = 2, /* it holds every event, not just the profile's default */
	FORMAT_PRIVATE = 4,    /* a new file is for its owner alone, as a recording is */
};

struct format {
	const char *name;
	const char *file_names; /* patterns, with spaces between them, that imply the format */
	const char *summary;
	struct kiln_error *(*write)(const struct profile *, struct output *);
	unsigned flags;
};

/* It ends with an entry that has no name. */
extern const struct format format_table[];

/* NULL if there is none. */
const struct format *format_named(const char *name);

/* Whether a file's name implies the format. */
bool format_fits_path(const struct format *format, const char *path);

/* For output_open. */
static inline mode_t format_mode(const struct format *format)
{
	return format->flags & FORMAT_PRIVATE ? 0600 : 0666;
}
