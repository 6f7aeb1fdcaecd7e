/*
 * What the writers of other tools' formats share. A writer takes a profile whose samples are
 * already filtered. If its format holds one event, that is the profile's default.
 */
#pragma once

#include "analysis/call_tree.h"
#include "base/output.h"

/* The one number for a sample, in formats that count samples and know no other weight. */
enum tally { TALLY_SAMPLES, TALLY_MICROSECONDS, TALLY_WEIGHT };

enum tally tally_of_event(const struct profile *profile, uint32_t event);

static inline uint64_t tally_cost(enum tally tally, struct cost cost)
{
	return tally == TALLY_SAMPLES  ? cost.samples
	       : tally == TALLY_WEIGHT ? cost.weight
				       : cost.weight / 1000 + (cost.weight % 1000 >= 500);
}

/*
 * Counts samples so that each stands for as much as any other. Where runs at several rates were
 * merged, they are counted as if all had been taken at the fastest.
 */
struct even_counter {
	uint64_t period; /* or 0, if the counts will do as they are */
	uint64_t left_over;
};

struct even_counter even_counter_of(const struct profile *profile, uint32_t event);

/* What does not make a whole sample is carried to the next call. */
uint64_t even_count(struct even_counter *counter, struct cost cost);

static inline struct cost cost_of_sample(const struct samples *samples, size_t index)
{
	return (struct cost){samples->weight[index], samples_count_at(samples, index)};
}

/* The nanoseconds from one sample to the next, or a millisecond if that is not known. */
uint64_t sampling_interval(const struct profile *profile, uint32_t event);

/* The command, if it is known. */
const char *profile_title(const struct profile *profile);

bool profile_has_thread_names(const struct profile *profile);

/* Its own name, or else its process's, or else "[unknown]". */
const char *thread_display_name(const struct profile *profile, const struct thread *thread);

/* Appends `text` as escape_text does, with the bytes in `special` as \xNN too. */
void escape_field(GString *out, const char *text, const char *special);

/* The samples of one thread under all its names, in time order. */
struct track {
	uint32_t thread; /* its row at the last sample */
	const uint32_t *samples;
	size_t count;
};

struct tracks {
	VEC(struct track) list; /* by process, then by first sample */
	uint32_t *samples;
};

void tracks_init(struct tracks *tracks, const struct profile *profile, uint32_t event);
void tracks_deinit(struct tracks *tracks);

/* The frames of a stack, inlined ones too, from the leaf. An empty stack is "[unknown]". */
struct stack_walk {
	const struct profile *profile;
	uint32_t stack, location, frame;
};

static inline struct stack_walk stack_walk_start(const struct profile *profile, uint32_t stack)
{
	uint32_t location = profile->stacks.items[stack].location;
	return (struct stack_walk){profile, stack, location,
				   profile->symbols.items[location].frame};
}

/* At the end `frame` is 0. */
static inline void stack_walk_step(struct stack_walk *walk)
{
	uint32_t parent = walk->profile->stacks.items[walk->stack].parent;
	walk->frame = walk->profile->frames.items[walk->frame].caller;
	if (!walk->frame && parent)
		*walk = stack_walk_start(walk->profile, parent);
}
