#include "record/drain.h"

#include "record/bpf/capture.h"
#include "record/clock.h"
#include "record/thread.h"
#include "system/text_file.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

enum { CPUS_PER_THREAD = 8 };

/* How often the consumer is woken when little happens. */
#define TICK (200 * MILLISECOND)

/* At first it is sooner, as some of its work needs a short command to be still running. */
#define FIRST_TICK (10 * MILLISECOND)

/* A record is in its ring within this time of its timestamp. */
#define SETTLING_TIME (5 * MILLISECOND)

/* How many wakeups for maps and processes may come in a row before they are paced. */
enum { TRACKING_BURST = 100 };

struct drainer {
	struct drain *drain;
	pthread_t thread;
	struct cpu_rings *cpus;
	size_t cpu_count;
	struct queue_producer *producer;
	struct perf_record record;
	struct bpf_assembly assemblies[CPUS_PER_THREAD];
	uint64_t reported_lost;
	uint64_t uncounted;    /* lost samples that the consumer has not been told of */
	bool hurried;	       /* this pass found a reason to stop pacing */
	uint64_t tracking_due; /* runs ahead of the clock by the cost of recent wakeups */
	_Alignas(8) uint8_t spare[MAX_RECORD_SIZE];
};

struct drain {
	struct drain_parts parts;
	uint64_t interval;	/* the longest time between two passes */
	uint64_t tracking_cost; /* the pace of wakeups for maps and processes */
	uint64_t clock_offset;
	bool frugal;
	int stop_fd;
	VEC(struct drainer *) drainers;
};

static enum perf_outcome decode(struct drainer *drainer, const struct perf_layout *layout,
				struct bytes bytes)
{
	enum perf_outcome outcome =
		perf_record_decode(&drainer->record, layout, PERF_REGISTER_SP, bytes);
	drainer->record.event.time += drainer->drain->clock_offset;
	return outcome;
}

static void push(struct drainer *drainer, const struct capture *capture)
{
	if (!queue_push(drainer->producer, capture) && capture->kind == CAPTURE_EVENT)
		drainer->uncounted++;
}

static void push_sample(struct drainer *drainer, const struct sampler *sampler,
			struct capture *capture)
{
	/* The interrupt for an event in user code can arrive after the kernel was entered. */
	if (sampler->attr.exclude_kernel)
		capture->event.sample.kernel.count = 0;
	push(drainer, capture);
}

static void take_tracking(struct drainer *drainer, struct bytes bytes)
{
	const struct drain_parts *parts = &drainer->drain->parts;
	if (decode(drainer, &parts->events->plan->tracking_layout, bytes) != PERF_DECODED)
		return;
	struct capture capture = {.event = drainer->record.event};
	if (capture.event.kind == EVENT_LOST)
		capture.kind = CAPTURE_TRACKING_LOST;
	else if (capture.event.kind == EVENT_MAP)
		capture.ticket = mapped_files_request(parts->files, &capture.event);
	else if (capture.event.kind == EVENT_FORK && capture.event.pid == capture.event.tid)
		mapped_files_note_fork(parts->files, &capture.event);
	/* Where one new file was, more may follow that are gone as quickly. */
	drainer->hurried |= capture.ticket && !drainer->drain->frugal;
	push(drainer, &capture);
}

/* Records other than samples end alike, whichever event wrote them. */
static void take_other(struct drainer *drainer, struct bytes bytes)
{
	const struct drain_parts *parts = &drainer->drain->parts;
	const struct plan *plan = parts->events->plan;
	struct perf_record *record = &drainer->record;
	enum perf_outcome outcome = decode(drainer, &plan->tracking_layout, bytes);
	struct capture capture = {.event = record->event};
	if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
		int32_t sampler = event_set_sampler(parts->events, record->id);
		if (sampler < 0)
			return;
		capture.kind = record->type == PERF_RECORD_THROTTLE ? CAPTURE_THROTTLE
								    : CAPTURE_UNTHROTTLE;
		capture.event.kind = EVENT_SAMPLE;
		capture.event.sample.event = plan->samplers.items[sampler].layout.event;
	} else if (outcome != PERF_DECODED) {
		return;
	} else if (record->type == PERF_RECORD_LOST) {
		drainer->reported_lost += capture.event.lost;
		drainer->uncounted += capture.event.lost;
		return;
	} else if (capture.event.kind == EVENT_SWITCH && parts->waits) {
		wait_reader_note(parts->waits, &capture.event);
	}
	push(drainer, &capture);
}

static void take_bpf_output(struct drainer *drainer, struct bpf_assembly *assembly,
			    struct bytes bytes)
{
	struct event_set *events = drainer->drain->parts.events;
	struct perf_record *record = &drainer->record;
	struct capture capture = {0};
	if (decode(drainer, bpf_capture_layout(events->bpf), bytes) != PERF_DECODED ||
	    !bpf_assembly_add(assembly, record, &capture.source))
		return;
	int32_t index = event_set_sampler(events, capture.source);
	if (index < 0)
		return;
	const struct sampler *sampler = &events->plan->samplers.items[index];
	capture.event = record->event;
	struct sample_event *sample = &capture.event.sample;
	sample->event = sampler->layout.event;
	if (!sampler->attr.freq)
		sample->weight = sampler->layout.period;
	if (!(sampler->attr.sample_type & PERF_SAMPLE_ADDR))
		sample->data_address = 0;
	if (sample->data_address)
		sample->flags |= SAMPLE_HAS_DATA;
	push_sample(drainer, sampler, &capture);
}

static void take_sample(struct drainer *drainer, struct bpf_assembly *assembly, struct bytes bytes)
{
	struct event_set *events = drainer->drain->parts.events;
	uint64_t id = perf_record_id(&events->plan->tracking_layout, bytes);
	int32_t index = event_set_sampler(events, id);
	if (index == SAMPLER_BPF_OUTPUT)
		take_bpf_output(drainer, assembly, bytes);
	/* A thread can inherit an event before the BPF program is on it. It is attached anew. */
	if (index < 0 || events->plan->samplers.items[index].uses_bpf)
		return;
	if (decode(drainer, &events->plan->samplers.items[index].layout, bytes) == PERF_DECODED)
		push_sample(drainer, &events->plan->samplers.items[index],
			    &(struct capture){.source = id, .event = drainer->record.event});
	else
		drainer->uncounted++;
}

/* Returns whether there were records about maps and processes. */
static bool drain_rings(struct drainer *drainer)
{
	bool tracked = drainer->hurried = false;
	struct bytes bytes;
	for (size_t i = 0; i < drainer->cpu_count; i++) {
		struct ring *ring = &drainer->cpus[i].tracking;
		ring_refresh(ring);
		drainer->hurried |= ring->head - ring->tail > ring->size / 8;
		for (; (bytes = ring_next(ring, drainer->spare)).size; tracked = true)
			take_tracking(drainer, bytes);
	}
	for (size_t i = 0; i < drainer->cpu_count; i++) {
		struct ring *ring = &drainer->cpus[i].samples;
		if (!ring->control)
			continue;
		for (ring_refresh(ring); (bytes = ring_next(ring, drainer->spare)).size;) {
			struct cursor header = cursor_over(bytes, false);
			if (cursor_u32(&header) == PERF_RECORD_SAMPLE)
				take_sample(drainer, &drainer->assemblies[i], bytes);
			else
				take_other(drainer, bytes);
		}
	}
	if (drainer->uncounted) {
		/* It has no time, so that it counts even if it comes after the end. */
		struct event lost = {EVENT_LOST, -1, -1, CPU_UNKNOWN, .lost = drainer->uncounted};
		push(drainer, &(struct capture){.event = lost});
		drainer->uncounted = 0;
	}
	if (drainer->drain->parts.waits)
		wait_reader_wake(drainer->drain->parts.waits);
	return tracked;
}

/* Returns false once the drain is told to stop. */
static bool wait_for_records(struct drainer *drainer, uint64_t now, uint64_t until)
{
	struct pollfd fds[2 * CPUS_PER_THREAD + 1] = {{drainer->drain->stop_fd, POLLIN}};
	size_t count = 1;
	uint64_t allowance = drainer->drain->tracking_cost * TRACKING_BURST;
	bool paced = drainer->tracking_due > now + allowance;
	if (paced)
		until = MIN(until, drainer->tracking_due - allowance);
	for (size_t i = 0; i < drainer->cpu_count; i++) {
		if (drainer->cpus[i].samples.control)
			fds[count++] = (struct pollfd){drainer->cpus[i].samples.fd, POLLIN};
		if (!paced)
			fds[count++] = (struct pollfd){drainer->cpus[i].tracking.fd, POLLIN};
	}
	uint64_t wait = until > now ? until - now : 0;
	ppoll(fds, count, &(struct timespec){(time_t)(wait / SECOND), (long)(wait % SECOND)}, NULL);
	return !fds[0].revents;
}

static void *run(void *context)
{
	struct drainer *drainer = context;
	const struct drain *drain = drainer->drain;
	thread_make_prompt();
	uint64_t start = clock_now(), now = start, tick = now + FIRST_TICK;
	while (wait_for_records(drainer, clock_now(), MIN(tick, now + drain->interval))) {
		now = clock_now();
		if (drain_rings(drainer))
			drainer->tracking_due =
				MAX(drainer->tracking_due, now) + drain->tracking_cost;
		if (drainer->hurried)
			drainer->tracking_due = now;
		queue_publish(drainer->producer, now - SETTLING_TIME, now >= tick);
		if (now >= tick)
			tick = now + CLAMP((now - start) / 4, FIRST_TICK, TICK);
	}
	drain_rings(drainer);
	queue_publish(drainer->producer, UINT64_MAX, false);
	return NULL;
}

/* The kernel stamps records with the machine's clock, and ours may be shifted from that. */
static uint64_t time_namespace_offset(void)
{
	g_autofree char *text = text_file_read("/proc/self/timens_offsets");
	if (!text || !g_str_has_prefix(text, "monotonic"))
		return 0;
	char *rest;
	uint64_t seconds = g_ascii_strtoll(text + strlen("monotonic"), &rest, 10);
	return seconds * SECOND + g_ascii_strtoull(rest, NULL, 10);
}

struct kiln_error *drain_start(const struct drain_parts *parts, struct drain **started)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC);
	if (stop_fd < 0)
		return error_errno(errno, "cannot make an eventfd");
	bool frugal = plan_is_frugal(parts->events->plan);
	uint64_t period = SECOND / MAX(parts->events->plan->frequency, 1);
	struct drain *drain = g_new(struct drain, 1);
	*drain = (struct drain){
		.parts = *parts,
		.interval = parts->waits ? CLAMP(period, MILLISECOND, TICK) : TICK,
		.tracking_cost = (frugal ? 50 : 5) * MILLISECOND,
		.frugal = frugal,
		.clock_offset = time_namespace_offset(),
		.stop_fd = stop_fd,
	};
	for (size_t first = 0; first < parts->events->cpus.count; first += CPUS_PER_THREAD) {
		struct drainer *drainer = g_new0(struct drainer, 1);
		drainer->drain = drain;
		drainer->cpus = parts->events->cpus.items + first;
		drainer->cpu_count = MIN(parts->events->cpus.count - first, CPUS_PER_THREAD);
		drainer->producer = queue_add_producer(parts->queue, true);
		struct kiln_error *error =
			thread_start(&drainer->thread, "kiln-drain", run, drainer);
		if (error) {
			g_free(drainer);
			drain_stop(drain);
			return error;
		}
		vec_push(&drain->drainers, drainer);
	}
	*started = drain;
	return NULL;
}

uint64_t drain_stop(struct drain *drain)
{
	if (!drain)
		return 0;
	uint64_t lost = 0;
	eventfd_write(drain->stop_fd, 1);
	vec_for_each (item, &drain->drainers) {
		struct drainer *drainer = *item;
		pthread_join(drainer->thread, NULL);
		lost += drainer->reported_lost;
		perf_record_deinit(&drainer->record);
		for (size_t i = 0; i < drainer->cpu_count; i++)
			bpf_assembly_deinit(&drainer->assemblies[i]);
		g_free(drainer);
	}
	close(drain->stop_fd);
	vec_deinit(&drain->drainers);
	g_free(drain);
	return lost;
}
