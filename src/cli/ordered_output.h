/* Makes the pieces of a long output on all CPUs, and writes them in order. */
#pragma once

#include <glib.h>

/*
 * Calls `make` for each piece below `count`, with an empty `text`, and holds only a few pieces at a
 * time. Adds what it wrote to `*size`. Returns 0 or an errno.
 */
int ordered_output(int fd, size_t count, void (*make)(void *context, size_t piece, GString *text),
		   void *context, size_t *size);
