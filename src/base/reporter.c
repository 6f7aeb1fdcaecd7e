#include "base/reporter.h"

#include <glib.h>

void reporter_warn(const struct reporter *reporter, const char *format, ...)
{
	if (!reporter->warning)
		return;
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	reporter->warning(reporter->context, message);
}
