#include "model/samples.h"

#define RESIZE(column) \
	(samples->column = g_realloc_n(samples->column, capacity, sizeof *samples->column))

void samples_reserve(struct samples *samples, size_t more)
{
	if (samples->count + more <= samples->capacity)
		return;
	size_t capacity = MAX(samples->count + more, MAX(samples->capacity * 2, 256));
	samples->capacity = capacity;
	RESIZE(time);
	RESIZE(weight);
	RESIZE(thread);
	RESIZE(stack);
	RESIZE(event);
	RESIZE(cpu);
	RESIZE(flags);
	if (samples->counts)
		RESIZE(counts);
	if (samples->data)
		RESIZE(data);
}

void samples_keep_counts(struct samples *samples)
{
	if (samples->counts)
		return;
	samples->counts = g_new(uint64_t, samples->capacity);
	for (size_t i = 0; i < samples->count; i++)
		samples->counts[i] = 1;
}

void samples_keep_data(struct samples *samples)
{
	if (!samples->data)
		samples->data = g_new0(struct data_address, samples->capacity);
}

void samples_set(struct samples *samples, size_t index, const struct sample *sample)
{
	if (sample->count > 1)
		samples_keep_counts(samples);
	if (sample->flags & SAMPLE_HAS_DATA)
		samples_keep_data(samples);
	samples->time[index] = sample->time;
	samples->weight[index] = sample->weight;
	samples->thread[index] = sample->thread;
	samples->stack[index] = sample->stack;
	samples->event[index] = sample->event;
	samples->cpu[index] = sample->cpu;
	samples->flags[index] = sample->flags;
	if (samples->counts)
		samples->counts[index] = MAX(sample->count, 1);
	if (samples->data)
		samples->data[index] = sample->data;
}

void samples_add(struct samples *samples, const struct sample *sample)
{
	samples_reserve(samples, 1);
	samples_set(samples, samples->count, sample);
	samples->count++;
}

struct sample samples_get(const struct samples *samples, size_t index)
{
	return (struct sample){
		.time = samples->time[index],
		.weight = samples->weight[index],
		.count = samples_count_at(samples, index),
		.thread = samples->thread[index],
		.stack = samples->stack[index],
		.event = samples->event[index],
		.cpu = samples->cpu[index],
		.flags = samples->flags[index],
		.data = samples->data ? samples->data[index] : (struct data_address){0},
	};
}

void samples_deinit(struct samples *samples)
{
	g_free(samples->time);
	g_free(samples->weight);
	g_free(samples->thread);
	g_free(samples->stack);
	g_free(samples->event);
	g_free(samples->cpu);
	g_free(samples->flags);
	g_free(samples->counts);
	g_free(samples->data);
	*samples = (struct samples){0};
}
