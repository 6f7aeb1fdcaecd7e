/*
 * The pieces of one recording among merged profiles. A piece starts on the very nanosecond at which
 * the one before it ended on the same host, which no separate run, clock or boot does.
 */
#pragma once

#include "model/profile.h"

struct row_range {
	size_t first, end;
};

/* An input of a merge. */
struct piece {
	uint32_t host; /* string of the merged profile; 0 if the input has no host or date */
	bool has_chosen_labels;	       /* which keep its processes apart from other pieces' */
	uint64_t start_time, end_time; /* on its own clock */
	struct row_range samples, processes, threads, mappings; /* in the merged profile */
};

/* Zero is empty. */
struct pieces {
	VEC(struct piece) inputs;
	VEC(uint64_t) process_starts; /* by merged process, on its input's clock */
};

/*
 * In a profile whose inputs all start at one moment, moves each piece behind the one that it
 * continues, and makes one row of each process and thread that they share.
 */
void pieces_join(const struct pieces *pieces, struct profile *profile);

void pieces_deinit(struct pieces *pieces);
