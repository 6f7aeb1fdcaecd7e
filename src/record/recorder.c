#include "record/recorder.h"

#include "base/cleanup.h"
#include "record/bpf/capture.h"
#include "record/bpf/piece.h"
#include "record/clock.h"
#include "record/ring_sizes.h"
#include "record/state.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

/* Samples that wait for the builder may take this much, and more on a large machine. */
enum { QUEUE_MEMORY = 192 << 20, QUEUE_MEMORY_PER_CPU = 8 << 20 };

#define UPKEEP_INTERVAL (100 * MILLISECOND)

static struct kiln_error *check_settings(const struct record_settings *settings)
{
	if (settings->wall && settings->events && *settings->events)
		return error_new(KILN_ERROR_USAGE, "--wall has its own event, so leave out -e");
	if (settings->wall && settings->cpus)
		return error_new(KILN_ERROR_USAGE,
				 "--wall follows threads to every CPU, so leave out -C");
	return NULL;
}

static struct kiln_error *map_rings(struct recorder *recorder, const char *cpus, size_t size)
{
	CLEANUP(cpu_list_deinit) struct cpu_list wanted = {0};
	if (cpus) {
		TRY(cpu_list_parse(cpus, &wanted));
		bool any_online = false;
		vec_for_each (cpu, &wanted.cpus)
			any_online |= cpu_list_contains(&recorder->online, *cpu);
		if (!any_online) {
			g_autoptr(GString) online = g_string_new(NULL);
			cpu_list_format(&recorder->online, online);
			return error_new(KILN_ERROR_USAGE, "'%s' names no online CPU: those are %s",
					 cpus, online->str);
		}
	}
	return event_set_map_rings(&recorder->events, &recorder->online, &wanted, size);
}

/*
 * Without the privilege, the kernel or the library for BPF, the kernel's own copy serves. Returns
 * the size of ring that suits the outcome.
 */
static size_t choose_capture(struct recorder *recorder, const struct record_settings *settings)
{
	struct plan *plan = &recorder->plan;
	size_t cpu_count = recorder->online.cpus.count;
	bool wanted = false;
	vec_for_each (sampler, &plan->samplers)
		wanted |= sampler_can_use_bpf(sampler);
	size_t limit = MIN(settings->stack_size ?: DEFAULT_STACK_LIMIT, LARGEST_STACK_LIMIT);
	size_t ring_size = sample_ring_size(plan, cpu_count, limit);
	if (wanted && !settings->no_bpf && plan->sees_kernel)
		recorder->bpf_error =
			bpf_capture_create(plan, *vec_last(&recorder->online.cpus) + 1,
					   MIN(limit, ring_size / 2), &recorder->bpf);
	if (!recorder->bpf)
		return sample_ring_size(plan, cpu_count, 0);
	plan_use_bpf(plan);
	return ring_size;
}

static struct kiln_error *prepare_events(struct recorder *recorder,
					 const struct record_settings *settings,
					 struct binary_store *store)
{
	g_autofree char *program = targets_program(settings);
	pid_t pid = recorder->targets.named.count ? recorder->targets.named.items[0].pid : 0;
	TRY(plan_make(&recorder->plan, settings,
		      &(struct event_lookup){.store = store, .program = program, .pid = pid},
		      recorder->profile));
	TRY(cpu_list_online(&recorder->online));
	size_t ring_size = choose_capture(recorder, settings);
	event_set_init(&recorder->events, &recorder->plan, recorder->bpf);
	return map_rings(recorder, settings->cpus, ring_size);
}

static struct kiln_error *start_threads(struct recorder *recorder,
					const struct record_settings *settings,
					struct binary_store *store)
{
	if ((recorder->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0 ||
	    (recorder->epoll_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    epoll_ctl(recorder->epoll_fd, EPOLL_CTL_ADD, recorder->wake_fd,
		      &(struct epoll_event){EPOLLIN, .data.u32 = 1}))
		return error_errno(errno, "cannot set up the recorder");
	targets_watch(&recorder->targets, recorder->epoll_fd);
	recorder->queue =
		queue_create(QUEUE_MEMORY + QUEUE_MEMORY_PER_CPU * recorder->online.cpus.count,
			     recorder->wake_fd);
	TRY(mapped_files_create(store, &recorder->files));
	if (settings->wall)
		TRY(wait_reader_create(recorder->queue, settings->stack_size, &recorder->waits));
	struct drain_parts parts = {&recorder->events, recorder->queue, recorder->files,
				    recorder->plan.reads_waits ? recorder->waits : NULL};
	return drain_start(&parts, &recorder->drain);
}

static void start_dispatch(struct recorder *recorder, bool wall, struct event_sink *sink)
{
	struct dispatch *dispatch = &recorder->dispatch;
	if (wall)
		recorder->wall = wall_clock_create(recorder->profile, sink, 0);
	dispatch_init(dispatch, sink, recorder->wall, recorder->files,
		      recorder->plan.tracking.mmap_data);
	struct timespec tick;
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	weights_init(&dispatch->weights, recorder->profile->events.count, nanoseconds_of(tick));
	vec_for_each (sampler, &recorder->plan.samplers)
		if (sampler_is_clock(sampler))
			dispatch->weights.events.items[sampler->layout.event].is_clock = true;
}

/* A thread counts as blocked until an event of its own says otherwise. */
static void take_snapshot(struct recorder *recorder)
{
	struct dispatch *dispatch = &recorder->dispatch;
	uint64_t start = recorder->profile->info.start_time;
	if (recorder->targets.doubled)
		dispatch_expect_doubles(dispatch);
	vec_for_each (thread, &recorder->targets.threads) {
		dispatch_describe(dispatch, thread->pid, start);
		if (!recorder->wall || targets_task_is_gone(*thread))
			continue;
		struct event blocked = {EVENT_SWITCH, thread->pid, thread->tid,
					CPU_UNKNOWN,  start,	   .context_switch.out = true};
		dispatch->sink->emit(dispatch->sink, &blocked);
		wait_reader_note(recorder->waits, &blocked);
	}
	if (recorder->wall)
		wait_reader_wake(recorder->waits);
	vec_deinit(&recorder->targets.threads);
}

static struct kiln_error *start(struct recorder *recorder, const struct record_settings *settings,
				struct binary_store *store, struct event_sink *sink)
{
	TRY(check_settings(settings));
	/* The command is made first, so that it keeps the limits that are raised below. */
	TRY(targets_find(&recorder->targets, settings));
	TRY(prepare_events(recorder, settings, store));
	TRY(start_threads(recorder, settings, store));
	start_dispatch(recorder, settings->wall, sink);
	recorder_describe(recorder, settings);
	TRY(targets_attach(&recorder->targets, &recorder->events));
	recorder->deadline = settings->duration ? clock_now() + settings->duration : UINT64_MAX;
	take_snapshot(recorder);
	struct command_process *command = &recorder->targets.command;
	return command->pid ? command_release(command, settings->command[0]) : NULL;
}

struct kiln_error *recorder_start(const struct record_settings *settings,
				  struct binary_store *store, struct profile *profile,
				  struct event_sink *sink, struct recorder **started)
{
	struct recorder *recorder = g_new(struct recorder, 1);
	*recorder = (struct recorder){.profile = profile, .wake_fd = -1, .epoll_fd = -1};
	struct kiln_error *error = start(recorder, settings, store, sink);
	if (error)
		recorder_destroy(recorder);
	else
		*started = recorder;
	return error;
}

static void scale_for_multiplexing(struct recorder *recorder)
{
	g_autofree uint64_t *running = NULL;
	uint64_t on_cpu = 0;
	vec_for_each (sampler, &recorder->plan.samplers) {
		if (!sampler_needs_counter(sampler))
			continue;
		if (!running) {
			running = g_new0(uint64_t, recorder->plan.events.type_count);
			on_cpu = event_set_running_times(&recorder->events, true, running);
		}
		uint16_t type = sampler->layout.event;
		weights_share_counter(&recorder->dispatch.weights, type, running[type], on_cpu);
	}
}

static struct kiln_error *welcome_cpu(struct recorder *recorder, int number)
{
	struct event_target machine = targets_machine(&recorder->targets);
	vec_for_each (cpu, &recorder->events.cpus)
		if (cpu->cpu == number)
			return event_set_revive(&recorder->events, cpu,
						recorder->targets.machine_wide ? &machine : NULL);
	return error_new(KILN_ERROR_UNSUPPORTED, "it was offline at the start");
}

static void follow_cpus(struct recorder *recorder)
{
	struct cpu_list online = {0};
	struct kiln_error *error = cpu_list_online(&online);
	if (error) {
		kiln_error_free(error);
		return;
	}
	vec_for_each (cpu, &online.cpus) {
		if (cpu_list_contains(&recorder->online, *cpu) ||
		    !(error = welcome_cpu(recorder, *cpu)))
			continue;
		g_autofree char *message =
			g_strdup_printf("CPU %d came online and was not sampled: %s.", *cpu,
					kiln_error_message(error));
		profile_add_note(recorder->profile, message, "Record again.");
		kiln_error_free(error);
	}
	cpu_list_deinit(&recorder->online);
	recorder->online = online;
}

static void deliver(struct recorder *recorder, uint64_t limit)
{
	uint64_t reached =
		queue_deliver(recorder->queue, limit, dispatch_capture, &recorder->dispatch);
	recorder->profile->info.end_time = MAX(recorder->profile->info.end_time, reached);
}

/* Returns whether a process has exited. */
static bool wait_for_work(struct recorder *recorder, int timeout_ms)
{
	uint64_t now = clock_now();
	uint64_t left = recorder->deadline > now ? (recorder->deadline - now) / MILLISECOND + 1 : 0;
	int most = (int)MIN(left, INT_MAX);
	struct epoll_event ready[3];
	int count = epoll_wait(recorder->epoll_fd, ready, G_N_ELEMENTS(ready),
			       timeout_ms < 0 ? most : MIN(timeout_ms, most));
	bool exited = false;
	for (int i = 0; i < count; i++) {
		eventfd_t wakeups;
		if (ready[i].data.u32)
			eventfd_read(recorder->wake_fd, &wakeups);
		else
			exited = true;
	}
	return exited;
}

void recorder_step(struct recorder *recorder, int timeout_ms)
{
	if (recorder->stopped)
		return;
	bool exited = wait_for_work(recorder, timeout_ms);
	uint64_t now = clock_now();
	bool upkeep = now >= recorder->next_upkeep;
	if (now >= recorder->deadline || ((exited || upkeep) && targets_gone(&recorder->targets)))
		recorder_stop(recorder);
	if (recorder->stopped)
		return;
	if (upkeep) {
		recorder->next_upkeep = now + UPKEEP_INTERVAL;
		scale_for_multiplexing(recorder);
		follow_cpus(recorder);
	}
	deliver(recorder, recorder->deadline);
	if (upkeep && recorder->wall)
		wall_clock_advance(recorder->wall, recorder->profile->info.end_time);
}

int recorder_fd(const struct recorder *recorder)
{
	return recorder->epoll_fd;
}

void recorder_stop(struct recorder *recorder)
{
	int errnum = errno;
	recorder->stopped = true;
	eventfd_write(recorder->wake_fd, 1);
	errno = errnum;
}

bool recorder_ended(const struct recorder *recorder)
{
	return recorder->stopped;
}

void recorder_close_profile(struct recorder *recorder)
{
	if (recorder->wall)
		wall_clock_settle(recorder->wall, recorder->profile->info.end_time);
	recorder_account(recorder);
}

void recorder_finish(struct recorder *recorder)
{
	if (!recorder->drain)
		return;
	recorder->stopped = true;
	uint64_t end = MIN(clock_now(), recorder->deadline);
	/* The kernel reports a loss only with the next record that fits, and there may be none. */
	uint64_t reported = drain_stop(g_steal_pointer(&recorder->drain));
	uint64_t lost = event_set_lost(&recorder->events);
	scale_for_multiplexing(recorder);
	deliver(recorder, end);
	if (lost > reported) {
		struct event rest = {EVENT_LOST, -1, -1, CPU_UNKNOWN, end, .lost = lost - reported};
		dispatch_capture(&recorder->dispatch, &(struct capture){.event = rest});
	}
	recorder_close_profile(recorder);
	event_set_deinit(&recorder->events);
	g_clear_pointer(&recorder->waits, wait_reader_destroy);
	g_clear_pointer(&recorder->queue, queue_destroy);
}

void recorder_switch_profile(struct recorder *recorder, struct profile *profile)
{
	recorder_continue(profile, recorder->profile);
	if (recorder->wall)
		wall_clock_switch_profile(recorder->wall, profile);
	recorder->profile = profile;
}

uint64_t recorder_lost(const struct recorder *recorder)
{
	return recorder->dispatch.lost;
}

struct command_process *recorder_command(struct recorder *recorder)
{
	return &recorder->targets.command;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	drain_stop(recorder->drain);
	event_set_deinit(&recorder->events);
	wait_reader_destroy(recorder->waits);
	mapped_files_destroy(recorder->files);
	queue_destroy(recorder->queue);
	dispatch_deinit(&recorder->dispatch);
	wall_clock_destroy(recorder->wall);
	bpf_capture_destroy(recorder->bpf);
	kiln_error_free(recorder->bpf_error);
	plan_deinit(&recorder->plan);
	targets_deinit(&recorder->targets);
	cpu_list_deinit(&recorder->online);
	close_if_open(&recorder->wake_fd);
	close_if_open(&recorder->epoll_fd);
	g_free(recorder);
}
