#include "record/dispatch.h"

#include "system/cgroup.h"

enum process_phase { PROCESS_RUNNING, PROCESS_IN_EXEC };

void dispatch_init(struct dispatch *dispatch, struct event_sink *sink, struct wall_clock *wall,
		   struct mapped_files *files, bool data_maps)
{
	if (wall)
		sink = wall_clock_sink(wall);
	*dispatch = (struct dispatch){
		.sink = sink,
		.files = files,
		.wall = wall,
		.snapshot = {sink, files, .data_maps = data_maps},
		.described = g_hash_table_new(NULL, NULL),
	};
}

void dispatch_deinit(struct dispatch *dispatch)
{
	weights_deinit(&dispatch->weights);
	kernel_maps_deinit(&dispatch->kernel);
	snapshot_deinit(&dispatch->snapshot);
	id_map_deinit(&dispatch->cgroups);
	g_clear_pointer(&dispatch->described, g_hash_table_destroy);
	g_clear_pointer(&dispatch->sources, g_hash_table_destroy);
}

static void set_phase(struct dispatch *dispatch, pid_t pid, enum process_phase phase)
{
	g_hash_table_insert(dispatch->described, GINT_TO_POINTER(pid), GINT_TO_POINTER(phase));
}

void dispatch_describe(struct dispatch *dispatch, pid_t pid, uint64_t time)
{
	if (pid <= 0 || g_hash_table_contains(dispatch->described, GINT_TO_POINTER(pid)))
		return;
	set_phase(dispatch, pid, PROCESS_RUNNING);
	/* In the meantime an inode may have gone to another file. */
	if (time != dispatch->snapshot.time)
		snapshot_deinit(&dispatch->snapshot);
	dispatch->snapshot.time = time;
	snapshot_process(&dispatch->snapshot, pid);
}

static void free_sources(void *sources)
{
	id_map_deinit(sources);
	g_free(sources);
}

void dispatch_expect_doubles(struct dispatch *dispatch)
{
	dispatch->sources = g_hash_table_new_full(NULL, NULL, NULL, free_sources);
}

/* Of the perf events that sample one thing on one CPU for a thread, the first one seen counts. */
static bool is_double(struct dispatch *dispatch, const struct capture *capture)
{
	if (!dispatch->sources)
		return false;
	const struct event *event = &capture->event;
	struct id_map *sources =
		g_hash_table_lookup(dispatch->sources, GINT_TO_POINTER(event->tid));
	if (!sources) {
		sources = g_new0(struct id_map, 1);
		g_hash_table_insert(dispatch->sources, GINT_TO_POINTER(event->tid), sources);
	}
	uint64_t *source = id_map_at(sources, (uint64_t)event->cpu << 16 | event->sample.event);
	if (!*source)
		*source = capture->source;
	return *source != capture->source;
}

static void describe_cgroup(struct dispatch *dispatch, struct event *sample)
{
	uint64_t id = sample->sample.cgroup;
	if (!id || id_map_find(&dispatch->cgroups, id))
		return;
	id_map_at(&dispatch->cgroups, id);
	g_autofree char *path = cgroup_of_thread(sample->pid, sample->tid);
	if (!path || cgroup_id(path) != id) {
		g_free(path);
		path = cgroup_path(id);
	}
	struct event event = {EVENT_CGROUP, -1,		  -1,
			      CPU_UNKNOWN,  sample->time, .cgroup = {id, path}};
	if (path)
		dispatch->sink->emit(dispatch->sink, &event);
}

/* Until exec returns, the registers are those of a program that is gone, along with its stack. */
static void drop_old_program(struct dispatch *dispatch, struct event *event)
{
	struct sample_event *sample = &event->sample;
	if (!g_hash_table_lookup(dispatch->described, GINT_TO_POINTER(event->pid)))
		return;
	if (!sample->kernel.count || (sample->copy_count && sample->copies[0].bytes.size)) {
		set_phase(dispatch, event->pid, PROCESS_RUNNING);
		return;
	}
	sample->registers = (struct user_registers){0};
	sample->user.count = sample->copy_count = 0;
}

/* Every such stack ends in the scheduler, and its caller says what the wait is for. */
static void mark_wait(struct dispatch *dispatch, struct event *event)
{
	struct address_list *kernel = &event->sample.kernel;
	g_autofree uint64_t *callers = NULL;
	if (kernel->count > 1) {
		callers = g_memdup2(kernel->items + 1, --kernel->count * sizeof *callers);
		callers[0]--; /* a list starts with an address inside an instruction */
		kernel->items = callers;
	}
	wall_clock_leaving(dispatch->wall, event);
}

static void dispatch_sample(struct dispatch *dispatch, struct capture *capture)
{
	struct event *event = &capture->event;
	if (is_double(dispatch, capture))
		return;
	dispatch_describe(dispatch, event->pid, event->time);
	drop_old_program(dispatch, event);
	describe_cgroup(dispatch, event);
	kernel_maps_prepare(&dispatch->kernel, event, dispatch->sink);
	if (dispatch->wall && event->sample.event) {
		mark_wait(dispatch, event);
		return;
	}
	event->sample.weight = weights_correct(&dispatch->weights, event);
	if (!event->sample.event)
		dispatch->first_event_weight += event->sample.weight;
	dispatch->sink->emit(dispatch->sink, event);
}

static void dispatch_event(struct dispatch *dispatch, struct capture *capture)
{
	struct event *event = &capture->event;
	switch (event->kind) {
	case EVENT_SAMPLE:
		dispatch_sample(dispatch, capture);
		return;
	case EVENT_MAP:
		mapped_files_complete(dispatch->files, capture->ticket, &event->map);
		break;
	case EVENT_FORK:
		dispatch->forks++;
		dispatch_describe(dispatch, event->fork.parent_pid, event->time);
		G_GNUC_FALLTHROUGH;
	case EVENT_EXEC:
		if (event->tid == event->pid)
			set_phase(dispatch, event->pid,
				  event->kind == EVENT_EXEC ? PROCESS_IN_EXEC : PROCESS_RUNNING);
		if (dispatch->sources)
			g_hash_table_remove(dispatch->sources, GINT_TO_POINTER(event->tid));
		break;
	case EVENT_EXIT:
		dispatch->exits++;
		break;
	case EVENT_CGROUP:
		id_map_at(&dispatch->cgroups, event->cgroup.id);
		break;
	case EVENT_LOST:
		dispatch->lost += event->lost;
		break;
	default:
		break;
	}
	dispatch->sink->emit(dispatch->sink, event);
}

void dispatch_capture(void *context, struct capture *capture)
{
	struct dispatch *dispatch = context;
	switch (capture->kind) {
	case CAPTURE_EVENT:
		dispatch_event(dispatch, capture);
		break;
	case CAPTURE_THROTTLE:
	case CAPTURE_UNTHROTTLE:
		if (capture->event.sample.event < dispatch->weights.events.count)
			weights_throttle(&dispatch->weights, &capture->event,
					 capture->kind == CAPTURE_THROTTLE);
		break;
	case CAPTURE_TRACKING_LOST:
		/* Each process is read from /proc again when it is next sampled. */
		dispatch->tracking_lost = true;
		g_hash_table_remove_all(dispatch->described);
		break;
	case CAPTURE_BLOCKED_STACK:
		wall_clock_waiting(dispatch->wall, &capture->event, capture->since);
		break;
	}
}
