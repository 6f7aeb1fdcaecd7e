/*
 * Whether what a recording names is what this machine has. Build IDs settle that, but perf leaves
 * them out of piped, compressed and unfinished files, and Sysprof's older captures have none.
 */
#pragma once

#include "formats/import.h"

struct origin {
	const struct profile *profile;
	int64_t saved_at; /* nanoseconds since 1970 when the recording was last written, or 0 */
	uint64_t date, date_time; /* nanoseconds since 1970 or 0, and the samples' clock then */
	uint64_t first_time;	  /* of its records, or 0 */
	bool has_same_file;	  /* one of its files was found here */
};

struct origin origin_of(const struct import *import);

/* The recording names this host and kernel release, or else had a file that is here. */
bool origin_is_this_machine(const struct origin *origin);

/*
 * The file at the map's path has the recorded inode and has not changed since `time`, which is
 * on the samples' clock, or 0 for the start of the recording.
 */
bool origin_has_file(struct origin *origin, const struct map_event *map, uint64_t time);
