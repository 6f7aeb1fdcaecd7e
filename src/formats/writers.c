#include "formats/writers.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "base/escape.h"
#include "formats/import.h"

/* Summed waits, as in Go's block profiles: their number says nothing of their length. */
static bool holds_durations(const struct profile *profile, uint32_t event)
{
	const struct samples *samples = &profile->samples;
	if (!event_is_time(profile, event))
		return false;
	if (event_name_is_of_waits(profile_string(profile, profile->events.items[event].name)))
		return true;
	if (profile_has_times(profile))
		return false;
	uint64_t least = UINT64_MAX, most = 0;
	for (size_t i = 0; i < samples->count; i++) {
		if (samples->event[i] != event)
			continue;
		least = MIN(least, samples->weight[i] / samples_count_at(samples, i));
		most = MAX(most, samples->weight[i] / samples_count_at(samples, i));
	}
	return most / 2 > least;
}

enum tally tally_of_event(const struct profile *profile, uint32_t event)
{
	if (event >= profile->events.count)
		return TALLY_SAMPLES;
	const struct event_type *type = &profile->events.items[event];
	if (type->flags & EVENT_WALL || holds_durations(profile, event))
		return TALLY_MICROSECONDS;
	return event_is_bytes(profile, event) ? TALLY_WEIGHT : TALLY_SAMPLES;
}

struct even_counter even_counter_of(const struct profile *profile, uint32_t event)
{
	if (event >= profile->events.count ||
	    !(profile->events.items[event].flags & EVENT_MIXED_RATES) ||
	    tally_of_event(profile, event) != TALLY_SAMPLES)
		return (struct even_counter){0};
	uint64_t period = profile->events.items[event].period;
	return (struct even_counter){period, period / 2};
}

uint64_t even_count(struct even_counter *counter, struct cost cost)
{
	if (!counter->period)
		return cost.samples;
	uint64_t weight = cost.weight + counter->left_over;
	counter->left_over = weight % counter->period;
	return weight / counter->period;
}

uint64_t sampling_interval(const struct profile *profile, uint32_t event)
{
	const struct event_type *type =
		event < profile->events.count ? &profile->events.items[event] : NULL;
	if (type && type->frequency)
		return MAX(1000000000 / type->frequency, 1);
	return type && type->period && event_is_time(profile, event) ? type->period : 1000000;
}

const char *profile_title(const struct profile *profile)
{
	return profile->info.command ? profile_string(profile, profile->info.command) : "Profile";
}

bool profile_has_thread_names(const struct profile *profile)
{
	vec_for_each (thread, &profile->threads)
		if (thread->name || profile->processes.items[thread->process].name)
			return true;
	return false;
}

const char *thread_display_name(const struct profile *profile, const struct thread *thread)
{
	uint32_t name = thread->name ?: profile->processes.items[thread->process].name;
	return name ? profile_string(profile, name) : "[unknown]";
}

void escape_field(GString *out, const char *text, const char *special)
{
	for (const char *found; (found = strpbrk(text, special)); text = found + 1) {
		g_autofree char *part = g_strndup(text, (size_t)(found - text));
		escape_text(out, part);
		g_string_append_printf(out, "\\x%02x", (guchar)*found);
	}
	escape_text(out, text);
}

static int compare_tracks(const void *left, const void *right, void *context)
{
	const struct track *a = left, *b = right;
	const struct profile *profile = context;
	return COMPARE(profile->threads.items[a->thread].process,
		       profile->threads.items[b->thread].process)
		       ?: COMPARE(a->samples, b->samples);
}

void tracks_init(struct tracks *tracks, const struct profile *profile, uint32_t event)
{
	const struct samples *samples = &profile->samples;
	*tracks = (struct tracks){.samples = g_new(uint32_t, samples->count)};
	CLEANUP(id_map_deinit) struct id_map known = {0};
	g_autofree uint32_t *track_plus_one = g_new0(uint32_t, profile->threads.count);
	for (size_t i = 0; i < samples->count; i++) {
		uint32_t row = samples->thread[i];
		if (samples->event[i] != event)
			continue;
		if (!track_plus_one[row]) {
			/* Without an id, only the name tells threads apart. */
			const struct thread *thread = &profile->threads.items[row];
			uint32_t id = thread->tid >= 0 ? (uint32_t)thread->tid : ~thread->name;
			uint64_t *track = id_map_at(&known, (uint64_t)thread->process << 32 | id);
			if (!*track)
				*track = 1 + vec_push(&tracks->list, (struct track){0});
			track_plus_one[row] = (uint32_t)*track;
		}
		struct track *track = &tracks->list.items[track_plus_one[row] - 1];
		track->thread = row;
		track->count++;
	}
	size_t placed = 0;
	vec_for_each (track, &tracks->list) {
		track->samples = tracks->samples + placed;
		placed += track->count;
		track->count = 0;
	}
	for (size_t i = 0; i < samples->count; i++) {
		if (samples->event[i] != event)
			continue;
		struct track *track = &tracks->list.items[track_plus_one[samples->thread[i]] - 1];
		tracks->samples[track->samples - tracks->samples + track->count++] = (uint32_t)i;
	}
	if (tracks->list.count)
		qsort_r(tracks->list.items, tracks->list.count, sizeof(struct track),
			compare_tracks, (void *)profile);
}

void tracks_deinit(struct tracks *tracks)
{
	vec_deinit(&tracks->list);
	g_free(tracks->samples);
}
