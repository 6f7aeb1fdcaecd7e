/* What the readers of other tools' formats are given, and the steps that they share. */
#pragma once

#include "formats/stream.h"
#include "model/event.h"
#include "model/profile.h"

/* Limits that keep a small compressed file from taking all memory. */
enum { IMPORT_MAX_ROWS = 25 * 1000 * 1000, IMPORT_MAX_DEPTH = 1000 * 1000 };
enum { IMPORT_MAX_FRAMES = 5 * 1000 * 1000 };

struct import {
	struct stream *stream;
	const char *path; /* NULL for a pipe or bytes */
	struct profile *profile;
	struct event_sink *sink;
	struct timespec saved_at; /* when the file was last written, or zero */
	bool symbolized;	  /* a reader sets it if no binary could add to the names */
};

/* "damaged at offset N: <text>". */
MUST_USE struct kiln_error *import_damaged(uint64_t offset, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* Fails if the profile's samples, stacks, locations or frames are past those limits. */
MUST_USE struct kiln_error *import_check_size(const struct profile *profile);

void import_note(struct profile *profile, const char *remedy, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Adds a sample whose stack and thread are rows of the profile already. */
void import_emit(struct import *import, const struct sample *sample);

/* Widens the profile's span of time to hold `time`, unless that is 0. */
static inline void import_cover_time(struct profile *profile, uint64_t time)
{
	if (time && (!profile->info.start_time || time < profile->info.start_time))
		profile->info.start_time = time;
	profile->info.end_time = MAX(profile->info.end_time, time);
}

/* The process with this pid and name. `processes` starts as zero and remembers them. */
uint32_t import_intern_process(struct profile *profile, struct id_map *processes, int32_t pid,
			       uint32_t name);

/* For formats that say nothing of an event but its name. Its samples last as long as they weigh. */
bool event_name_is_of_waits(const char *name);

/* Likewise: its samples are at the instruction that caused them. */
bool event_name_is_precise(const char *name);
