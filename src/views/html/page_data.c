#include "views/html/page_data.h"

#include "base/cleanup.h"
#include "base/output.h"

static struct subset empty_subset(size_t row_count)
{
	return (struct subset){.numbers_plus_one = g_new0(uint32_t, row_count)};
}

static void subset_deinit(struct subset *subset)
{
	vec_deinit(&subset->rows);
	g_free(subset->numbers_plus_one);
}

/* In the order of the table, so that a row still comes after those that it refers to. */
static void add_marked(struct subset *subset, const bool *marks, size_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (marks[i])
			subset_add(subset, i);
}

/* Stack 0 is among them if a sample has it, and is then shown as a frame of location 0. */
static void choose_stacks(struct page_data *data)
{
	const struct profile *profile = data->profile;
	g_autofree bool *stacks = g_new0(bool, profile->stacks.count);
	g_autofree bool *frames = g_new0(bool, profile->frames.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		stacks[profile->samples.stack[i]] = true;
	for (size_t i = profile->stacks.count; i--;) {
		const struct stack *stack = &profile->stacks.items[i];
		if (stacks[i] && stack->parent)
			stacks[stack->parent] = true;
		if (stacks[i])
			frames[profile->symbols.items[stack->location].frame] = true;
	}
	for (size_t i = profile->frames.count; i--;)
		frames[profile->frames.items[i].caller] |= frames[i];
	frames[0] = true;
	add_marked(&data->stacks, stacks, profile->stacks.count);
	add_marked(&data->frames, frames, profile->frames.count);

	subset_add(&data->files, 0);
	for (size_t i = 1; i < data->frames.rows.count; i++) {
		const struct frame *frame = &profile->frames.items[data->frames.rows.items[i]];
		const struct function *function = &profile->functions.items[frame->function];
		subset_add(&data->functions, frame->function);
		subset_add(&data->modules, function->module);
		subset_add(&data->files, frame->file);
		subset_add(&data->files, function->file);
	}
}

struct track_key {
	uint32_t process;
	int32_t tid;
	uint32_t name; /* if there is no tid */
};

static void choose_tracks_and_events(struct page_data *data)
{
	const struct profile *profile = data->profile;
	const struct samples *samples = &profile->samples;
	g_autofree bool *threads = g_new0(bool, profile->threads.count);
	g_autofree bool *events = g_new0(bool, profile->events.count);
	uint64_t end = profile->info.end_time;
	for (size_t i = 0; i < samples->count; i++) {
		threads[samples->thread[i]] = true;
		events[samples->event[i]] = true;
		end = MAX(end, samples->time[i] + 1);
	}
	if (profile->info.end_time && end > profile->info.start_time)
		data->duration = end - profile->info.start_time;
	add_marked(&data->events, events, profile->events.count);

	VEC(struct track_key) keys = {0};
	CLEANUP(intern_index_deinit) struct intern_index index = {0};
	for (uint32_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];
		if (!threads[i])
			continue;
		struct track_key key = {thread->process, thread->tid,
					thread->tid < 0 ? thread->name : 0};
		data->track_of_thread[i] = vec_intern(&keys, &index, &key, sizeof key);
		vec_resize(&data->tracks, keys.count);
		data->tracks.items[data->track_of_thread[i]] = i;
	}
	vec_deinit(&keys);
}

void page_data_init(struct page_data *data, const struct profile *profile,
		    const struct view_lookups *lookups)
{
	*data = (struct page_data){
		.profile = profile,
		.lookups = lookups,
		.events = empty_subset(profile->events.count),
		.stacks = empty_subset(profile->stacks.count),
		.frames = empty_subset(profile->frames.count),
		.functions = empty_subset(profile->functions.count),
		.modules = empty_subset(profile->modules.count),
		.files = empty_subset(profile->strings.strings.count),
		.track_of_thread = g_new0(uint32_t, profile->threads.count),
		.access_of_sample = g_new0(uint32_t, profile->samples.count),
	};
	choose_stacks(data);
	choose_tracks_and_events(data);
}

void page_data_deinit(struct page_data *data)
{
	subset_deinit(&data->events);
	subset_deinit(&data->stacks);
	subset_deinit(&data->frames);
	subset_deinit(&data->functions);
	subset_deinit(&data->modules);
	subset_deinit(&data->files);
	vec_deinit(&data->tracks);
	g_free(data->track_of_thread);
	g_free(data->access_of_sample);
}

/* `value` is an expression in the row number `i`. */
#define WRITE_COLUMN(out, count, value) \
	do { \
		append_uleb(out, count); \
		for (size_t i = 0; i < (count); i++) \
			append_uleb(out, value); \
	} while (0)

static const struct frame *frame_at(const struct page_data *data, size_t number)
{
	return &data->profile->frames.items[data->frames.rows.items[number]];
}

static void write_frames(struct page_data *data, GString *out)
{
	size_t count = data->frames.rows.count;
	WRITE_COLUMN(out, count, subset_add(&data->frames, frame_at(data, i)->caller));
	WRITE_COLUMN(out, count, i ? subset_add(&data->functions, frame_at(data, i)->function) : 0);
	WRITE_COLUMN(out, count, subset_add(&data->files, frame_at(data, i)->file));
	WRITE_COLUMN(out, count, frame_at(data, i)->line);
}

/* The page's stack 0 is the root, which has no frame. */
static uint32_t stack_number(const struct page_data *data, uint32_t stack)
{
	return data->stacks.numbers_plus_one[stack];
}

static const struct stack *stack_at(const struct page_data *data, size_t number)
{
	return &data->profile->stacks.items[data->stacks.rows.items[number - 1]];
}

static uint32_t parent_distance(const struct page_data *data, size_t number)
{
	uint32_t parent = stack_at(data, number)->parent;
	return number - (parent ? stack_number(data, parent) : 0);
}

static void write_stacks(struct page_data *data, GString *out)
{
	const struct location_symbol *symbols = data->profile->symbols.items;
	size_t count = data->stacks.rows.count + 1;
	WRITE_COLUMN(out, count, i ? parent_distance(data, i) : 0);
	WRITE_COLUMN(out, count,
		     i ? subset_add(&data->frames, symbols[stack_at(data, i)->location].frame) : 0);
}

static uint64_t time_step(const struct page_data *data, size_t sample)
{
	const uint64_t *times = data->profile->samples.time;
	uint64_t start = data->profile->info.start_time;
	uint64_t now = MAX(times[sample], start),
		 last = sample ? MAX(times[sample - 1], start) : start;
	return now >= last ? 2 * (now - last) : 2 * (last - now) + 1;
}

static void write_samples(struct page_data *data, GString *out)
{
	const struct samples *samples = &data->profile->samples;
	size_t count = samples->count;
	WRITE_COLUMN(out, count, time_step(data, i));
	WRITE_COLUMN(out, count, samples->weight[i]);
	WRITE_COLUMN(out, count, samples_count_at(samples, i));
	WRITE_COLUMN(out, count, data->track_of_thread[samples->thread[i]]);
	WRITE_COLUMN(out, count, stack_number(data, samples->stack[i]));
	WRITE_COLUMN(out, count, subset_add(&data->events, samples->event[i]));
	WRITE_COLUMN(out, count, samples->flags[i] & SAMPLE_STATE_MASK);
	WRITE_COLUMN(out, count, data->access_of_sample[i]);
}

void page_write_columns(struct page_data *data, GString *out)
{
	write_frames(data, out);
	write_stacks(data, out);
	write_samples(data, out);
}
