/* Numbers as people read them. Each function returns its text by value: print `.text`. */
#pragma once

#include "model/profile.h"

struct number_text {
	char text[32];
};

/* "1,234,567" */
struct number_text format_count(uint64_t count);

/* "1.23 s", "45.6 ms" */
struct number_text format_duration(double nanoseconds);

/* A duration, "1.23 MiB" or "4.56 G", by the event's unit. `event` may be ID_NONE. */
struct number_text format_weight(const struct profile *profile, uint32_t event, double weight);

/* "12.3%". What is neither nothing nor everything never reads as either. */
struct number_text format_share(double share);

/* "+12.3%", "-5.0%", "new" for infinity and "gone" for -1. */
struct number_text format_growth(double growth);

static inline double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

/* Whether the event's weights are nanoseconds, or bytes. `event` may be ID_NONE. */
bool event_is_time(const struct profile *profile, uint32_t event);
bool event_is_bytes(const struct profile *profile, uint32_t event);
