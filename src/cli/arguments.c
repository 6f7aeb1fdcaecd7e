#include "cli/arguments.h"

#include <glib.h>

uint64_t parse_number(struct argp_state *state, const char *text, uint64_t most, const char *what)
{
	guint64 number = 0;
	if (!g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
		argp_error(state,
			   "%s must be a whole number from 1 to %" G_GUINT64_FORMAT ", not '%s'",
			   what, most, text);
	return number;
}

uint64_t parse_duration(struct argp_state *state, const char *text)
{
	static const struct {
		const char *suffix;
		double nanoseconds;
	} units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"m", 60e9}, {"h", 3600e9}};
	char *end;
	double value = g_ascii_strtod(text, &end);
	for (size_t i = 0; i < G_N_ELEMENTS(units); i++) {
		double nanoseconds = value * units[i].nanoseconds;
		if (g_str_equal(end, units[i].suffix) && nanoseconds >= 1 && nanoseconds < 1e18)
			return (uint64_t)nanoseconds;
	}
	argp_error(state, "a duration must be a time such as 10, 0.5, 200ms or 5m, not '%s'", text);
	return 0;
}
