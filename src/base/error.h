/* Making errors. A message names the file, the cause and, where there is one, the remedy. */
#pragma once

#include <glib.h>
#include <kiln/error.h>

#define MUST_USE __attribute__((warn_unused_result))

/* Returns from the calling function if `call` fails. */
#define TRY(call) \
	do { \
		struct kiln_error *failure_ = (call); \
		if (failure_) \
			return failure_; \
	} while (0)

MUST_USE struct kiln_error *error_new(enum kiln_error_code code, const char *format, ...)
	G_GNUC_PRINTF(2, 3) __attribute__((returns_nonnull));

/* "<text>: <strerror>", with the code that fits `errnum`. */
MUST_USE struct kiln_error *error_errno(int errnum, const char *format, ...) G_GNUC_PRINTF(2, 3)
	__attribute__((returns_nonnull));

/* Puts "<text>: " before the message of `error` and returns it. NULL stays NULL. */
MUST_USE struct kiln_error *error_wrap(struct kiln_error *error, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* Adds a line, such as a remedy, to the message of `error` and returns it. NULL stays NULL. */
MUST_USE struct kiln_error *error_advise(struct kiln_error *error, const char *format, ...)
	G_GNUC_PRINTF(2, 3);
