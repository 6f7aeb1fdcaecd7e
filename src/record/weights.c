#include "record/weights.h"

/* Shorter spans say little about an event's share of a counter. */
enum { SHORTEST_SPAN = 50 * 1000 * 1000 };

/* One event on one CPU. Interned by `key`. */
struct throttled_counter {
	uint32_t key;
	uint64_t throttled_at; /* or 0 */
	uint64_t last_time;
	uint64_t missed;	 /* nanoseconds that the next sample makes up for */
	double weight, interval; /* moving averages, whose ratio is the event's rate */
};

void weights_init(struct weights *weights, size_t event_count, uint64_t tick)
{
	*weights = (struct weights){.tick = tick};
	for (size_t i = 0; i < event_count; i++)
		vec_push(&weights->events, (struct event_weights){.scale = 1});
}

void weights_deinit(struct weights *weights)
{
	vec_deinit(&weights->events);
	vec_deinit(&weights->counters);
	intern_index_deinit(&weights->index);
}

static struct throttled_counter *counter_of(struct weights *weights, const struct event *event)
{
	struct throttled_counter key = {(uint32_t)event->cpu << 16 | event->sample.event};
	uint32_t id = vec_intern(&weights->counters, &weights->index, &key, sizeof key.key);
	return &weights->counters.items[id];
}

void weights_throttle(struct weights *weights, const struct event *event, bool throttled)
{
	struct throttled_counter *counter = counter_of(weights, event);
	weights->throttled = true;
	/* A thread that left the CPU is unthrottled only when it is back, however late that is. */
	if (!throttled && counter->throttled_at) {
		counter->missed += MIN(event->time - counter->throttled_at, weights->tick);
		counter->last_time = event->time;
	}
	counter->throttled_at = throttled ? event->time : 0;
}

void weights_share_counter(struct weights *weights, uint16_t event, uint64_t running,
			   uint64_t on_cpu)
{
	struct event_weights *last = &weights->events.items[event];
	if (on_cpu < last->on_cpu + SHORTEST_SPAN || running <= last->running)
		return;
	double scale = (double)(on_cpu - last->on_cpu) / (double)(running - last->running);
	/* The two times are not read at the same instant. */
	last->scale = scale > 1.02 ? scale : 1;
	last->running = running;
	last->on_cpu = on_cpu;
	weights->multiplexed |= last->scale > 1;
}

uint64_t weights_correct(struct weights *weights, const struct event *sample)
{
	if (!weights->throttled && !weights->multiplexed)
		return sample->sample.weight;
	const struct event_weights *event = &weights->events.items[sample->sample.event];
	struct throttled_counter *counter = counter_of(weights, sample);
	double weight = (double)sample->sample.weight;
	uint64_t interval = sample->time - counter->last_time;
	if (interval < weights->tick) {
		counter->weight = counter->weight * 0.9 + weight;
		counter->interval = counter->interval * 0.9 + (double)interval;
	}
	if (event->is_clock)
		weight += (double)counter->missed;
	else if (counter->interval > 0)
		weight += (double)counter->missed * counter->weight / counter->interval;
	counter->missed = 0;
	counter->last_time = sample->time;
	return (uint64_t)(weight * event->scale);
}
