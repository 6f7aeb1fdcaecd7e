/* Reading any supported format, told apart by content. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "model/event.h"
#include "model/profile.h"

/*
 * Reads `path`, or standard input for "-", into the empty `profile`, which `sink` also writes to.
 * Sets `*symbolized` if the file is known to hold all the names that it is going to get.
 */
MUST_USE struct kiln_error *formats_read(const char *path, struct profile *profile,
					 struct event_sink *sink, bool *symbolized);

/* The same for a file's contents. */
MUST_USE struct kiln_error *formats_read_bytes(struct bytes bytes, struct profile *profile,
					       struct event_sink *sink, bool *symbolized);
