#include "base/error.h"

#include <errno.h>

struct kiln_error {
	enum kiln_error_code code;
	GString *message;
};

#define APPEND_ARGUMENTS(string, format) \
	do { \
		va_list arguments; \
		va_start(arguments, format); \
		g_string_append_vprintf(string, format, arguments); \
		va_end(arguments); \
	} while (0)

static struct kiln_error *error_create(enum kiln_error_code code)
{
	struct kiln_error *error = g_new(struct kiln_error, 1);
	*error = (struct kiln_error){code, g_string_new(NULL)};
	return error;
}

struct kiln_error *error_new(enum kiln_error_code code, const char *format, ...)
{
	struct kiln_error *error = error_create(code);
	APPEND_ARGUMENTS(error->message, format);
	return error;
}

struct kiln_error *error_errno(int errnum, const char *format, ...)
{
	struct kiln_error *error = error_create(KILN_ERROR_SYSTEM);
	if (errnum == EPERM || errnum == EACCES)
		error->code = KILN_ERROR_PERMISSION;
	else if (errnum == ENOENT || errnum == ESRCH)
		error->code = KILN_ERROR_NOT_FOUND;
	APPEND_ARGUMENTS(error->message, format);
	g_string_append_printf(error->message, ": %s", g_strerror(errnum));
	return error;
}

struct kiln_error *error_wrap(struct kiln_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	GString *cause = error->message;
	error->message = g_string_new(NULL);
	APPEND_ARGUMENTS(error->message, format);
	g_string_append_printf(error->message, ": %s", cause->str);
	g_string_free(cause, TRUE);
	return error;
}

struct kiln_error *error_advise(struct kiln_error *error, const char *format, ...)
{
	if (!error)
		return NULL;
	g_string_append_c(error->message, '\n');
	APPEND_ARGUMENTS(error->message, format);
	return error;
}

enum kiln_error_code kiln_error_code(const struct kiln_error *error)
{
	return error->code;
}

const char *kiln_error_message(const struct kiln_error *error)
{
	return error->message->str;
}

void kiln_error_free(struct kiln_error *error)
{
	if (!error)
		return;
	g_string_free(error->message, TRUE);
	g_free(error);
}
