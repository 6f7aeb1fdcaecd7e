#include "analysis/units.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct number_text format_count(uint64_t count)
{
	struct number_text result = {0};
	char digits[24], *at = result.text;
	int size = snprintf(digits, sizeof digits, "%" PRIu64, count);
	for (int i = 0; i < size; i++) {
		if (i && (size - i) % 3 == 0)
			*at++ = ',';
		*at++ = digits[i];
	}
	return result;
}

/* Three digits, in the largest of `units` that leaves one before the point. */
static struct number_text format_scaled(double value, double step, const char *const *units)
{
	size_t unit = 0;
	for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
		value /= step;
	int decimals = fabs(value) < 9.995 ? 2 : fabs(value) < 99.95;
	if (!unit && value == floor(value))
		decimals = 0;
	struct number_text result;
	snprintf(result.text, sizeof result.text, "%.*f%s", decimals, value, units[unit]);
	return result;
}

struct number_text format_duration(double nanoseconds)
{
	return format_scaled(nanoseconds, 1000, (const char *[]){" ns", " us", " ms", " s", NULL});
}

static bool has_unit(const struct profile *profile, uint32_t event, const char *unit)
{
	return event < profile->events.count &&
	       strcmp(profile_string(profile, profile->events.items[event].unit), unit) == 0;
}

bool event_is_time(const struct profile *profile, uint32_t event)
{
	return has_unit(profile, event, "nanoseconds");
}

bool event_is_bytes(const struct profile *profile, uint32_t event)
{
	return has_unit(profile, event, "bytes");
}

struct number_text format_weight(const struct profile *profile, uint32_t event, double weight)
{
	if (event_is_time(profile, event))
		return format_duration(weight);
	if (event_is_bytes(profile, event))
		return format_scaled(weight, 1024,
				     (const char *[]){" B", " KiB", " MiB", " GiB", " TiB", NULL});
	if (weight >= 0 && weight < 1e6 && weight == floor(weight))
		return format_count((uint64_t)weight);
	return format_scaled(weight, 1000,
			     (const char *[]){"", " k", " M", " G", " T", " P", NULL});
}

struct number_text format_share(double share)
{
	struct number_text result = {"<0.1%"};
	if (share <= 0 || share >= 0.0005)
		snprintf(result.text, sizeof result.text, "%.1f%%",
			 share < 1 ? MIN(share * 100, 99.9) : share * 100);
	return result;
}

struct number_text format_growth(double growth)
{
	if (isinf(growth) || growth <= -1)
		return growth > 0 ? (struct number_text){"new"} : (struct number_text){"gone"};
	struct number_text result;
	snprintf(result.text, sizeof result.text, "%+.*f%%", growth < 9.9995, growth * 100);
	return result;
}
