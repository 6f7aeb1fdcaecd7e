/* Errors. A function that can fail returns one, or NULL on success. The caller owns it. */
#ifndef KILN_ERROR_H
#define KILN_ERROR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KILN_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define KILN_BEGIN_DECLARATIONS extern "C" {
#define KILN_END_DECLARATIONS }
#else
#define KILN_BEGIN_DECLARATIONS
#define KILN_END_DECLARATIONS
#endif

KILN_BEGIN_DECLARATIONS

struct kiln_error;

enum kiln_error_code {
	KILN_ERROR_OTHER = 1,
	KILN_ERROR_USAGE,	/* the caller asked for something that makes no sense */
	KILN_ERROR_SYSTEM,	/* a system call failed */
	KILN_ERROR_PERMISSION,	/* more privilege would help */
	KILN_ERROR_NOT_FOUND,	/* no such file, process, name or address */
	KILN_ERROR_FORMAT,	/* damaged or unknown input */
	KILN_ERROR_LIMIT,	/* input past a documented limit */
	KILN_ERROR_UNSUPPORTED, /* this build, kernel or machine lacks the feature */
};

KILN_API enum kiln_error_code kiln_error_code(const struct kiln_error *error);

/* Names the cause. It may quote untrusted text, and lives as long as the error. */
KILN_API const char *kiln_error_message(const struct kiln_error *error);

/* Accepts NULL. */
KILN_API void kiln_error_free(struct kiln_error *error);

KILN_END_DECLARATIONS

#endif
