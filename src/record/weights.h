/*
 * Keeps weights true while the kernel is not counting: when it throttles an event that samples
 * too fast, and when more events want the processor's counters than there are.
 */
#pragma once

#include "base/intern.h"
#include "model/event.h"

struct event_weights {
	bool is_clock;
	double scale;
	uint64_t running, on_cpu; /* at the last change of `scale` */
};

/* Zero is empty. */
struct weights {
	VEC(struct event_weights) events;
	VEC(struct throttled_counter) counters;
	struct intern_index index;
	uint64_t tick; /* the kernel's, which ends any throttling */
	bool throttled, multiplexed;
};

void weights_init(struct weights *weights, size_t event_count, uint64_t tick);
void weights_deinit(struct weights *weights);

/* `event` has the time, the CPU and sample.event of a THROTTLE or UNTHROTTLE record. */
void weights_throttle(struct weights *weights, const struct event *event, bool throttled);

/* So far the targets have run for `on_cpu` nanoseconds, and `event` has counted for `running`. */
void weights_share_counter(struct weights *weights, uint16_t event, uint64_t running,
			   uint64_t on_cpu);

/* What a sample's weight should be. */
uint64_t weights_correct(struct weights *weights, const struct event *sample);
