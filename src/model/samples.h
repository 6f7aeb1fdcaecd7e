/* A profile's samples, as columns. They are in time order within each thread. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

enum { CPU_UNKNOWN = UINT16_MAX, MAX_EVENT_TYPES = UINT16_MAX };

/* In a wall-clock profile a sample covers `weight` nanoseconds from its time on. */
enum thread_state { STATE_RUNNING, STATE_RUNNABLE, STATE_BLOCKED, THREAD_STATES };

enum sample_flag {
	SAMPLE_STATE_MASK = 3, /* enum thread_state */
	SAMPLE_EXTRA = 4,      /* not a record of its own: another event's value of the last one */
	SAMPLE_HAS_DATA = 8,   /* `data` is set */
};

/*
 * A data address, as an offset in the module whose image holds it. With module 0 it is a user
 * address, or the offset in its page of a kernel address.
 */
struct data_address {
	uint64_t offset;
	uint32_t module;
};

struct sample {
	uint64_t time;	 /* nanoseconds */
	uint64_t weight; /* in the event's unit */
	uint64_t count;	 /* how many samples it stands for: more than 1 in summed formats; 0 is 1 */
	uint32_t thread, stack;
	uint16_t event, cpu;
	uint8_t flags; /* enum sample_flag */
	struct data_address data;
};

/* Zero is empty. */
struct samples {
	size_t count, capacity;
	uint64_t *time, *weight;
	uint32_t *thread, *stack;
	uint16_t *event, *cpu;
	uint8_t *flags;
	uint64_t *counts;	   /* NULL while every count is 1 */
	struct data_address *data; /* NULL while no sample has one */
};

void samples_reserve(struct samples *samples, size_t more);
void samples_add(struct samples *samples, const struct sample *sample);
struct sample samples_get(const struct samples *samples, size_t index);
void samples_set(struct samples *samples, size_t index, const struct sample *sample);
void samples_deinit(struct samples *samples);

/* Each makes its optional column. There must be room for at least one sample. */
void samples_keep_counts(struct samples *samples);
void samples_keep_data(struct samples *samples);

static inline uint64_t samples_count_at(const struct samples *samples, size_t index)
{
	return samples->counts ? samples->counts[index] : 1;
}
