/* How library code tells its caller about slow work and problems that it works around. */
#pragma once

#include <stdint.h>

/* Either callback may be NULL, and may be called from any thread. */
struct reporter {
	/* `total` is 0 when unknown. A NULL `what` says that the work is over. */
	void (*progress)(void *context, const char *what, uint64_t done, uint64_t total);
	void (*warning)(void *context, const char *message);
	void *context;
};

void reporter_warn(const struct reporter *reporter, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
