#include "formats/perf_data/samples.h"

#include "perf/sample.h"

/* perf dates off-CPU totals after every real time, so that they sort last. */
#define OFF_CPU_TOTALS_TIME (UINT64_MAX << 32)

enum { MAX_DEFERRED = 10000 };

struct deferred_thread {
	uint64_t cookie;
	VEC(struct event) samples; /* each owns its kernel addresses */
};

static void emit(struct perf_samples *samples, const struct event *event)
{
	samples->import->sink->emit(samples->import->sink, event);
}

static struct deferred_thread *find_deferred(struct perf_samples *samples, int32_t tid)
{
	const uint64_t *index = id_map_find(&samples->deferred_by_tid, (uint32_t)tid);
	return index ? &samples->deferred.items[*index] : NULL;
}

static void release(struct perf_samples *samples, struct deferred_thread *thread,
		    struct address_list user)
{
	vec_for_each (event, &thread->samples) {
		event->sample.user = user;
		event->sample.user_truncated = !user.count;
		emit(samples, event);
		g_free((void *)event->sample.kernel.items);
	}
	thread->samples.count = 0;
}

void perf_samples_flush_thread(struct perf_samples *samples, int32_t tid)
{
	struct deferred_thread *thread = find_deferred(samples, tid);
	if (thread)
		release(samples, thread, (struct address_list){0});
}

static void defer(struct perf_samples *samples, uint64_t cookie, struct event event)
{
	struct deferred_thread *thread = find_deferred(samples, event.tid);
	if (!thread) {
		*id_map_at(&samples->deferred_by_tid, (uint32_t)event.tid) =
			vec_push(&samples->deferred, (struct deferred_thread){0});
		thread = vec_last(&samples->deferred);
	}
	if (thread->cookie != cookie || thread->samples.count >= MAX_DEFERRED)
		release(samples, thread, (struct address_list){0});
	thread->cookie = cookie;
	struct address_list *kernel = &event.sample.kernel;
	kernel->items = g_memdup2(kernel->items, kernel->count * sizeof *kernel->items);
	event.sample.registers = (struct user_registers){0};
	event.sample.copy_count = 0;
	vec_push(&thread->samples, event);
}

void perf_samples_add_user_chain(struct perf_samples *samples, const struct perf_record *record)
{
	struct deferred_thread *thread = find_deferred(samples, record->event.tid);
	if (thread && thread->cookie == record->deferred_cookie)
		release(samples, thread, record->event.sample.user);
}

static void pass_on(struct perf_samples *samples, const struct perf_record *record)
{
	if (G_UNLIKELY(record->deferred_cookie)) {
		defer(samples, record->deferred_cookie, record->event);
		return;
	}
	if (G_UNLIKELY(samples->deferred.count))
		perf_samples_flush_thread(samples, record->event.tid);
	emit(samples, &record->event);
}

static uint64_t counted_since_last(struct perf_samples *samples, const struct perf_record *record,
				   const struct perf_attribute *attribute,
				   struct perf_counter counter)
{
	/* Threads that inherit an event share its id and count on their own. */
	uint64_t key = counter.id;
	if (attribute->attr.inherit)
		key ^= (uint64_t)record->event.tid << 40;
	uint64_t *last = id_map_at(&samples->counters, key);
	uint64_t counted = counter.value >= *last ? counter.value - *last : counter.value;
	*last = counter.value;
	return counted;
}

/* Each counter other than the sampled event makes a row with the same stack. */
static void add_with_counters(struct perf_samples *samples, struct perf_record *record,
			      const struct perf_attribute *attribute)
{
	struct sample_event *sample = &record->event.sample;
	if (!record->deferred_cookie) {
		sample->stack =
			samples->import->sink->intern_stack(samples->import->sink, &record->event);
		sample->interned = true;
	}
	vec_for_each (counter, &record->counters)
		counter->value = counted_since_last(samples, record, attribute, *counter);
	vec_for_each (counter, &record->counters)
		if (counter->value &&
		    perf_attributes_find(samples->attributes, counter->id) == attribute)
			sample->weight = counter->value;
	pass_on(samples, record);
	sample->flags |= SAMPLE_EXTRA;
	vec_for_each (counter, &record->counters) {
		const struct perf_attribute *member =
			perf_attributes_find(samples->attributes, counter->id);
		if (!counter->value || !member || member == attribute ||
		    member->layout.event == NO_EVENT)
			continue;
		sample->event = member->layout.event;
		sample->weight = counter->value;
		pass_on(samples, record);
	}
}

/* Since Linux 6.16 a BPF program writes the blocked thread's sample as raw data. */
static void unwrap_off_cpu(struct perf_record *record, const struct perf_layout *outer)
{
	struct perf_layout layout = {
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_CGROUP,
		.event = outer->event,
		.swap = outer->swap,
	};
	uint64_t time = record->event.time;
	record->event.sample = (struct sample_event){0};
	record->misc = PERF_RECORD_MISC_USER;
	perf_sample_decode(record, &layout, -1, record->raw);
	record->event.time = time;
}

static bool is_at_depth_limit(const struct perf_samples *samples, const struct perf_record *record,
			      const struct perf_attribute *attribute)
{
	const struct sample_event *sample = &record->event.sample;
	if (!sample->user.count || sample->user.items != record->branches.items)
		return sample->kernel.count + sample->user.count ==
		       (size_t)(attribute->attr.sample_max_stack ?: PERF_MAX_STACK_DEPTH);
	size_t branches = sample->user.count - 1;
	return samples->branch_depth ? branches >= samples->branch_depth
				     : branches == 16 || branches == 32;
}

void perf_samples_add(struct perf_samples *samples, struct perf_record *record,
		      const struct perf_attribute *attribute)
{
	struct profile *profile = samples->import->profile;
	if (attribute->is_off_cpu && record->raw.size)
		unwrap_off_cpu(record, &attribute->layout);
	if (record->event.time >= OFF_CPU_TOTALS_TIME)
		record->event.time = profile->info.end_time;
	import_cover_time(profile, record->event.time);
	record->event.sample.user_truncated = is_at_depth_limit(samples, record, attribute);
	if (record->counters.count)
		add_with_counters(samples, record, attribute);
	else
		pass_on(samples, record);
}

void perf_samples_finish(struct perf_samples *samples)
{
	vec_for_each (thread, &samples->deferred)
		release(samples, thread, (struct address_list){0});
}

void perf_samples_deinit(struct perf_samples *samples)
{
	vec_for_each (thread, &samples->deferred) {
		vec_for_each (event, &thread->samples)
			g_free((void *)event->sample.kernel.items);
		vec_deinit(&thread->samples);
	}
	vec_deinit(&samples->deferred);
	id_map_deinit(&samples->deferred_by_tid);
	id_map_deinit(&samples->counters);
}
