#include "formats/pprof/pprof_write.h"

#include "formats/pprof/encoder.h"
#include "formats/pprof/schema.h"
#include "formats/protobuf.h"

/* Rows that make one pprof sample. `event` is that of the row that they all belong to. */
struct group {
	uint32_t stack, thread;
	uint16_t event, state;
};

struct pprof_writer {
	const struct profile *profile;
	struct pprof_encoder encoder;
	GString *sample, *list;
	bool has_labels;
	const char *type_name; /* in place of the event's, or NULL */
	VEC(uint16_t) events;  /* of each value after the first, which is the count */
	uint32_t *columns;     /* by event: the position of its value, or 0 */
	VEC(struct group) groups;
	struct intern_index index;
	VEC(uint64_t) values; /* a run for each group */
};

static size_t row_at(const struct pprof_part *part, size_t index)
{
	return part->samples ? part->samples[index] : index;
}

static bool is_plain_count(const struct pprof_writer *writer, uint16_t event)
{
	const struct profile *profile = writer->profile;
	return !writer->type_name &&
	       strcmp(profile_string(profile, profile->events.items[event].name), "samples") == 0;
}

static void choose_columns(struct pprof_writer *writer, const struct pprof_part *part)
{
	const struct profile *profile = writer->profile;
	for (size_t i = 0; i < part->count; i++)
		writer->columns[profile->samples.event[row_at(part, i)]] = 1;
	for (size_t event = 0; event < profile->events.count; event++)
		if (writer->columns[event])
			writer->columns[event] =
				is_plain_count(writer, (uint16_t)event)
					? 0
					: 1 + (uint32_t)vec_push(&writer->events, (uint16_t)event);
}

static void sum_rows(struct pprof_writer *writer, const struct pprof_part *part)
{
	const struct samples *samples = &writer->profile->samples;
	size_t width = writer->events.count + 1;
	struct group last = {ID_NONE};
	for (size_t i = 0; i < part->count; i++) {
		size_t row = row_at(part, i);
		struct group group = {.stack = samples->stack[row], .event = samples->event[row]};
		if (writer->has_labels) {
			group.thread = samples->thread[row];
			group.state = samples->flags[row] & SAMPLE_STATE_MASK;
		}
		bool is_extra = (samples->flags[row] & SAMPLE_EXTRA) && group.stack == last.stack &&
				group.thread == last.thread && group.event != last.event;
		if (!is_extra)
			last = group;
		size_t id = vec_intern(&writer->groups, &writer->index, &last, sizeof last);
		vec_resize(&writer->values, writer->groups.count * width);
		uint64_t *values = &writer->values.items[id * width];
		if (!is_extra)
			values[0] += samples_count_at(samples, row);
		if (writer->columns[group.event])
			values[writer->columns[group.event]] += samples->weight[row];
	}
}

static const char *name_of(const struct pprof_writer *writer, size_t event)
{
	return writer->type_name
		       ?: profile_string(writer->profile,
					 writer->profile->events.items[event].name);
}

static void write_type(struct pprof_writer *writer, unsigned field, const char *name,
		       const char *unit)
{
	protobuf_append_uint(writer->list, TYPE_NAME, pprof_encoder_string(&writer->encoder, name));
	protobuf_append_uint(writer->list, TYPE_UNIT, pprof_encoder_string(&writer->encoder, unit));
	protobuf_append_message(writer->encoder.message, field, writer->list);
}

static void write_header(struct pprof_writer *writer, size_t default_event)
{
	const struct profile *profile = writer->profile;
	GString *message = writer->encoder.message;
	write_type(writer, PROFILE_SAMPLE_TYPE, "samples", "count");
	vec_for_each (event, &writer->events)
		write_type(writer, PROFILE_SAMPLE_TYPE, name_of(writer, *event),
			   profile_string(profile, profile->events.items[*event].unit));
	protobuf_append_nonzero(message, PROFILE_TIME, profile->info.start_realtime);
	if (profile->info.end_time > profile->info.start_time)
		protobuf_append_uint(message, PROFILE_DURATION,
				     profile->info.end_time - profile->info.start_time);
	if (default_event >= profile->events.count)
		return;
	const struct event_type *event = &profile->events.items[default_event];
	const char *unit = profile_string(profile, event->unit);
	uint64_t period = event->period;
	if (!period && event->frequency && strcmp(unit, "nanoseconds") == 0)
		period = 1000000000 / event->frequency;
	write_type(writer, PROFILE_PERIOD_TYPE, name_of(writer, default_event), unit);
	protobuf_append_nonzero(message, PROFILE_PERIOD, period);
	if (writer->columns[default_event])
		protobuf_append_uint(
			message, PROFILE_DEFAULT_SAMPLE_TYPE,
			pprof_encoder_string(&writer->encoder, name_of(writer, default_event)));
}

static void append_text_label(struct pprof_writer *writer, const char *key, const char *value)
{
	if (!*value)
		return;
	protobuf_append_uint(writer->list, LABEL_KEY, pprof_encoder_string(&writer->encoder, key));
	protobuf_append_uint(writer->list, LABEL_TEXT,
			     pprof_encoder_string(&writer->encoder, value));
	protobuf_append_message(writer->sample, SAMPLE_LABEL, writer->list);
}

static void append_number_label(struct pprof_writer *writer, const char *key, int64_t value,
				const char *unit)
{
	protobuf_append_uint(writer->list, LABEL_KEY, pprof_encoder_string(&writer->encoder, key));
	protobuf_append_uint(writer->list, LABEL_NUMBER, (uint64_t)value);
	if (strcmp(unit, key) != 0)
		protobuf_append_uint(writer->list, LABEL_UNIT,
				     pprof_encoder_string(&writer->encoder, unit));
	protobuf_append_message(writer->sample, SAMPLE_LABEL, writer->list);
}

static void append_label_list(struct pprof_writer *writer, uint32_t id)
{
	const struct profile *profile = writer->profile;
	for (; id; id = profile->labels.items[id].next) {
		const struct label *label = &profile->labels.items[id];
		const char *key = profile_string(profile, label->key);
		const char *value = profile_string(profile, label->value);
		if (label->unit)
			append_number_label(writer, key, g_ascii_strtoll(value, NULL, 10),
					    profile_string(profile, label->unit));
		else
			append_text_label(writer, key, value);
	}
}

static void append_labels(struct pprof_writer *writer, const struct group *group)
{
	static const char *const states[SAMPLE_STATE_MASK + 1] = {"running", "runnable", "blocked",
								  ""};
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[group->thread];
	const struct process *process = &profile->processes.items[thread->process];
	append_text_label(writer, "thread", profile_string(profile, thread->name));
	append_text_label(writer, "process", profile_string(profile, process->name));
	append_text_label(writer, "cgroup", profile_string(profile, thread->cgroup));
	if (process->pid >= 0)
		append_number_label(writer, "pid", process->pid, "pid");
	if (thread->tid >= 0)
		append_number_label(writer, "tid", thread->tid, "tid");
	if (profile->events.items[group->event].flags & EVENT_WALL)
		append_text_label(writer, "state", states[group->state]);
	append_label_list(writer, thread->labels);
	append_label_list(writer, process->labels);
}

static void write_sample(struct pprof_writer *writer, size_t id)
{
	const struct group *group = &writer->groups.items[id];
	const struct stack *stacks = writer->profile->stacks.items;
	/* Viewers drop a sample that has no frames, and location 0 is "[unknown]". */
	uint32_t stack = group->stack;
	do
		append_uleb(writer->list,
			    pprof_encoder_location(&writer->encoder, stacks[stack].location));
	while ((stack = stacks[stack].parent));
	protobuf_append_message(writer->sample, SAMPLE_LOCATIONS, writer->list);
	size_t width = writer->events.count + 1;
	for (size_t i = 0; i < width; i++)
		append_uleb(writer->list, MIN(writer->values.items[id * width + i], INT64_MAX));
	protobuf_append_message(writer->sample, SAMPLE_VALUES, writer->list);
	if (writer->has_labels)
		append_labels(writer, group);
	protobuf_append_message(writer->encoder.message, PROFILE_SAMPLE, writer->sample);
	pprof_encoder_flush_if_full(&writer->encoder);
}

/* Without a list of rows, `part` is the whole profile. */
size_t pprof_write_part(const struct profile *profile, const struct pprof_part *part,
			struct output *output)
{
	g_autoptr(GString) sample = g_string_new(NULL);
	g_autoptr(GString) list = g_string_new(NULL);
	g_autofree uint32_t *columns = g_new0(uint32_t, profile->events.count + 1);
	struct pprof_writer writer = {.profile = profile,
				      .sample = sample,
				      .list = list,
				      .has_labels = !part->type,
				      .type_name = part->type,
				      .columns = columns};
	pprof_encoder_init(&writer.encoder, profile, output);
	choose_columns(&writer, part);
	sum_rows(&writer, part);
	write_header(&writer, part->samples && part->count
				      ? profile->samples.event[part->samples[0]]
				      : profile->info.default_event);
	for (size_t id = 0; id < writer.groups.count; id++)
		write_sample(&writer, id);
	vec_deinit(&writer.events);
	vec_deinit(&writer.groups);
	intern_index_deinit(&writer.index);
	vec_deinit(&writer.values);
	return pprof_encoder_finish(&writer.encoder);
}

struct kiln_error *pprof_write(const struct profile *profile, struct output *output)
{
	pprof_write_part(profile, &(struct pprof_part){.count = profile->samples.count}, output);
	return NULL;
}
