/*
 * Wall-clock accounting: a sink that turns timer samples and context switches into samples whose
 * weights add up to each thread's lifetime, and passes all other events on.
 *
 * Switches give the durations. A wait goes to the stack that was seen for it. Time on a CPU, and
 * time waiting for one that has no stack of its own, goes to the thread's next timer sample. Time
 * that no stack accounts for goes to a frame that says so.
 */
#pragma once

#include "model/event.h"
#include "model/profile.h"

struct wall_clock;

/*
 * Samples of `event` are the timer's, with their period in nanoseconds as the weight; the
 * results are of that event too. Borrows `profile` and `next`, which builds it.
 */
struct wall_clock *wall_clock_create(struct profile *profile, struct event_sink *next,
				     uint16_t event);
void wall_clock_destroy(struct wall_clock *clock);

struct event_sink *wall_clock_sink(struct wall_clock *clock);

/* A sample taken as its thread left the CPU: the stack for the EVENT_SWITCH that follows. */
void wall_clock_leaving(struct wall_clock *clock, const struct event *sample);

/* A stack read from outside. It is kept only if the thread has been off the CPU since `since`. */
void wall_clock_waiting(struct wall_clock *clock, const struct event *sample, uint64_t since);

/* Stores the long waits that are still going on at `time`, for a profile that is read live. */
void wall_clock_advance(struct wall_clock *clock, uint64_t time);

/* Stores all time up to `time`. Events may follow. */
void wall_clock_settle(struct wall_clock *clock, uint64_t time);

/* After wall_clock_settle: goes on in another profile, while the old one is still there. */
void wall_clock_switch_profile(struct wall_clock *clock, struct profile *profile);
