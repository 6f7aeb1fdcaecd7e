#include "ingest/builder.h"

#include "ingest/jit/runtimes.h"
#include "ingest/user_stack.h"

struct builder {
	struct event_sink sink;
	struct profile *profile;
	struct images images;
	struct tasks tasks;
	struct locator locator;
	struct user_stacks user_stacks;
	struct address_stack stack; /* of the current sample */
};

/* An interpreter that names its functions has mapped code for them once it has started up. */
static void check_interpreter(struct builder *builder, struct task *task, uint64_t time)
{
	enum { START_UP_SAMPLES = 50, START_UP_NANOSECONDS = 100000000 };
	if (!task->sample_count++)
		task->first_sample_time = time;
	task->is_past_start_up = task->sample_count >= START_UP_SAMPLES &&
				 time - task->first_sample_time >= START_UP_NANOSECONDS;
	if (task->is_past_start_up && !task->jit)
		runtime_note_interpreter(&builder->images, &task->space);
}

static uint32_t intern_stack_of(struct builder *builder, struct task_thread *thread,
				const struct event *event)
{
	struct task *task = thread->task;
	if (G_UNLIKELY(!task->is_past_start_up))
		check_interpreter(builder, task, event->time);
	user_stacks_read(&builder->user_stacks, task, event, &builder->stack);
	return locator_intern_stack(&builder->locator, thread, &builder->stack, event->time);
}

static uint32_t intern_stack(struct event_sink *sink, const struct event *event)
{
	struct builder *builder = (struct builder *)sink;
	if (event->sample.interned)
		return event->sample.stack;
	return intern_stack_of(builder, tasks_thread(&builder->tasks, event), event);
}

static void add_sample(struct builder *builder, const struct event *event)
{
	const struct sample_event *from = &event->sample;
	struct sample sample = {
		.time = event->time,
		.weight = from->weight,
		.count = from->count,
		.thread = from->thread,
		.stack = from->stack,
		.event = from->event,
		.cpu = event->cpu,
		.flags = from->flags,
	};
	if (!from->thread || !from->interned || (from->flags & SAMPLE_HAS_DATA)) {
		struct task_thread *thread = tasks_thread(&builder->tasks, event);
		if (!from->thread)
			sample.thread = tasks_thread_row(&builder->tasks, thread, from->cgroup);
		if (!from->interned)
			sample.stack = intern_stack_of(builder, thread, event);
		if (from->flags & SAMPLE_HAS_DATA)
			sample.data = locator_find_data(&builder->locator, thread->task,
							from->data_address);
	}
	samples_add(&builder->profile->samples, &sample);
}

static void change_maps(struct builder *builder, const struct event *event)
{
	if (event->pid == PID_KERNEL) {
		locator_map_kernel(&builder->locator, event);
		return;
	}
	struct task *task = tasks_process(&builder->tasks, event->pid);
	tasks_map(&builder->tasks, task, event);
}

static void emit(struct event_sink *sink, const struct event *event)
{
	struct builder *builder = (struct builder *)sink;
	switch (event->kind) {
	case EVENT_SAMPLE:
		add_sample(builder, event);
		break;
	case EVENT_MAP:
	case EVENT_UNMAP:
		change_maps(builder, event);
		break;
	case EVENT_FORK:
		tasks_fork(&builder->tasks, event);
		break;
	case EVENT_EXEC:
		tasks_exec(&builder->tasks, event);
		break;
	case EVENT_EXIT:
		tasks_exit(&builder->tasks, event);
		break;
	case EVENT_NAME:
		tasks_rename(&builder->tasks, event);
		break;
	case EVENT_LOST:
		builder->profile->info.lost += event->lost;
		break;
	case EVENT_CGROUP:
		tasks_name_cgroup(&builder->tasks, event->cgroup.id, event->cgroup.path);
		break;
	case EVENT_SWITCH: /* a wall-clock source turns these into samples */
		break;
	}
}

struct builder *builder_create(struct profile *profile, struct binary_store *store, bool live)
{
	struct builder *builder = g_new0(struct builder, 1);
	builder->sink = (struct event_sink){emit, intern_stack};
	builder->profile = profile;
	images_init(&builder->images, profile, store);
	tasks_init(&builder->tasks, &builder->images, live);
	locator_init(&builder->locator, &builder->tasks);
	builder->user_stacks.tasks = &builder->tasks;
	return builder;
}

void builder_destroy(struct builder *builder)
{
	if (!builder)
		return;
	user_stacks_deinit(&builder->user_stacks);
	locator_deinit(&builder->locator);
	tasks_deinit(&builder->tasks);
	images_deinit(&builder->images);
	vec_deinit(&builder->stack.addresses);
	g_free(builder);
}

struct event_sink *builder_sink(struct builder *builder)
{
	return &builder->sink;
}

void builder_finish(struct builder *builder)
{
	tasks_name_code(&builder->tasks);
}

void builder_switch_profile(struct builder *builder, struct profile *profile)
{
	builder->profile = profile;
	images_switch_profile(&builder->images, profile);
	tasks_switch_profile(&builder->tasks);
	locator_switch_profile(&builder->locator);
}
