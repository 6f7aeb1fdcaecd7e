/* Choosing samples: a query says which, and a selection is that query bound to one profile. */
#pragma once

#include "analysis/tree.h"
#include "base/error.h"
#include "model/profile.h"

/* A moment, from the start of the recording. */
struct query_time {
	enum { TIME_OPEN, TIME_NANOSECONDS, TIME_PERCENT } kind;
	double value;
};

/*
 * Zero is every sample of the default event. A sample must pass each filter that is set. Lists
 * have commas between their items, one of which must match; a name may have the wildcards * and ?.
 */
struct query {
	const char *event;     /* a name; without one, `all_events` or the default event */
	const char *threads;   /* list of names and ids */
	const char *processes; /* list of names and ids */
	const char *cgroups;   /* list of paths, each with all below it, or of last path parts */
	const char *modules;   /* list of names or paths, for the innermost frame */
	const char *labels;    /* list of KEY=VALUE; each key that is named must match */
	const char *cpus;      /* list of numbers and ranges: "0,2-3" */
	const char *focus;     /* regex: the name of some function on the stack matches */
	const char *ignore;    /* regex: none does */
	struct query_time from, to;
	uint8_t states;	 /* a bit for each enum thread_state; 0 is all */
	bool all_events; /* for a caller that keeps events apart itself */
};

/* Read its first members; ask the rest through the functions below. */
struct selection {
	const struct profile *profile;
	uint32_t event;	       /* the chosen or default event; ID_NONE if the profile has none */
	bool all_events;       /* samples of the other events are selected too */
	struct cost cost;      /* of the selected samples of `event` */
	struct cost available; /* of all samples of `event` */

	bool *threads, *stacks, *cpus; /* by id; NULL passes all */
	uint64_t from, to;	       /* on the samples' clock; `to` is outside */
	bool timed;
	uint8_t states;
};

/*
 * Borrows `profile`, which must not grow meanwhile. Fails if a filter is malformed, or names what
 * the profile does not have. The zero query cannot fail.
 */
MUST_USE struct kiln_error *selection_init(struct selection *selection,
					   const struct profile *profile,
					   const struct query *query);

/* Selects every sample of the default event. */
void selection_init_default(struct selection *selection, const struct profile *profile);

/* Accepts a zeroed selection. */
void selection_deinit(struct selection *selection);

/* Narrows the selection to one event, or moves it to another. */
void selection_set_event(struct selection *selection, uint32_t event);

/* Whether the sample passes the time filter. Clips a wall-clock sample's `*weight` to it. */
bool selection_clip(const struct selection *selection, size_t sample, uint64_t *weight);

/* Whether a sample is selected, and if so what it costs. */
static inline bool selection_get(const struct selection *selection, size_t sample,
				 struct cost *cost)
{
	const struct samples *samples = &selection->profile->samples;
	*cost = (struct cost){samples->weight[sample], samples_count_at(samples, sample)};
	return (samples->event[sample] == selection->event || selection->all_events) &&
	       (!selection->threads || selection->threads[samples->thread[sample]]) &&
	       (!selection->stacks || selection->stacks[samples->stack[sample]]) &&
	       (!selection->cpus || selection->cpus[samples->cpu[sample]]) &&
	       (!selection->states ||
		selection->states >> (samples->flags[sample] & SAMPLE_STATE_MASK) & 1) &&
	       (!selection->timed || selection_clip(selection, sample, &cost->weight));
}

/* The selected cost of each stack, indexed by its id. Free with g_free. */
struct cost *selection_stack_costs(const struct selection *selection);

/*
 * Drops from `profile`, which is the selection's, the samples that are not selected, and makes
 * the selection's event the default.
 */
void selection_apply(const struct selection *selection, struct profile *profile);

/* Whether the samples say when they were taken. A summed profile may know only its length. */
bool profile_has_times(const struct profile *profile);

/* "running", "runnable" or "blocked". */
const char *thread_state_name(enum thread_state state);
