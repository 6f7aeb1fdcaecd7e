#include "record/event_set.h"

#include "record/bpf/capture.h"
#include "record/ring_sizes.h"
#include "system/permissions.h"
#include "system/text_file.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

enum {
	SPARE_DESCRIPTORS = 40, /* for binaries, debug files and the output */
	TARGETS_IN_SAMPLE = 16,
};

void event_set_init(struct event_set *set, struct plan *plan, struct bpf_capture *bpf)
{
	g_auto(GStrv) open_files = folder_names("/proc/self/fd");
	*set = (struct event_set){.plan = plan,
				  .bpf = bpf,
				  .other_descriptors =
					  g_strv_length(open_files) + SPARE_DESCRIPTORS,
				  .lock = PTHREAD_MUTEX_INITIALIZER};
}

/* Raises a limit to `wanted`, or as near as this user may. Returns whether it got there. */
static bool raise_limit(int resource, rlim_t wanted)
{
	struct rlimit limit;
	if (getrlimit(resource, &limit) || limit.rlim_cur >= wanted)
		return true;
	if (!setrlimit(resource, &(struct rlimit){wanted, MAX(wanted, limit.rlim_max)}))
		return true;
	setrlimit(resource, &(struct rlimit){limit.rlim_max, limit.rlim_max});
	return false;
}

static void close_rings(struct event_set *set)
{
	vec_for_each (cpu, &set->cpus) {
		ring_close(&cpu->samples);
		ring_close(&cpu->tracking);
	}
}

static int open_rings(struct event_set *set, size_t size)
{
	size_t watermark = sample_ring_watermark(set->plan, size);
	vec_for_each (cpu, &set->cpus) {
		int errnum = ring_open(&cpu->tracking, cpu->cpu, tracking_ring_size(size), 1);
		if (!errnum && cpu->sampled)
			errnum = ring_open(&cpu->samples, cpu->cpu, size, watermark);
		if (errnum) {
			close_rings(set);
			return errnum;
		}
	}
	return 0;
}

static size_t descriptors_needed(const struct event_set *set, size_t more_targets)
{
	return set->other_descriptors + set->events.count + set->anchors.count +
	       more_targets * set->plan->events.has_uprobes +
	       set->cpus.count *
		       (2 + OUTPUT_KINDS + more_targets * (set->plan->samplers.count + 1));
}

static struct kiln_error *descriptor_error(size_t needed)
{
	return permission_advise(
		error_new(KILN_ERROR_LIMIT,
			  "each thread needs a few open files for each CPU, so this "
			  "takes `ulimit -n %zu`",
			  (size_t)1 << g_bit_storage(needed + needed / 4)),
		ACCESS_OPEN_FILES);
}

static struct kiln_error *reserve_descriptors(size_t needed)
{
	return raise_limit(RLIMIT_NOFILE, needed) ? NULL : descriptor_error(needed);
}

struct kiln_error *event_set_map_rings(struct event_set *set, const struct cpu_list *online,
				       const struct cpu_list *sampled, size_t size)
{
	vec_for_each (cpu, &online->cpus)
		vec_push(&set->cpus, (struct cpu_rings){
					     .cpu = *cpu,
					     .sampled = !sampled->cpus.count ||
							cpu_list_contains(sampled, *cpu),
				     });
	TRY(reserve_descriptors(descriptors_needed(set, 1)));
	raise_limit(RLIMIT_MEMLOCK, 2 * size * set->cpus.count);
	int errnum;
	while (((errnum = open_rings(set, size)) == EPERM || errnum == ENOMEM) &&
	       size > SMALLEST_SAMPLE_RING) {
		size /= 2;
		set->small_rings = true;
	}
	if (errnum)
		return permission_advise(
			error_errno(errnum, "cannot map the kernel's ring buffers"),
			ACCESS_LOCKED_MEMORY);
	return NULL;
}

/* Takes over `fd`. Returns 0 or an errno. */
static int adopt(struct event_set *set, int fd, int32_t sampler, struct cpu_rings *cpu)
{
	vec_push(&set->events, (struct open_event){fd, sampler, (int32_t)(cpu - set->cpus.items),
						   set->target_count});
	if (sampler == SAMPLER_TRACKING)
		return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->tracking.fd) ? errno : 0;
	uint64_t id;
	if (ioctl(fd, PERF_EVENT_IOC_ID, &id))
		return errno;
	pthread_mutex_lock(&set->lock);
	*id_map_at(&set->samplers, id) = (uint64_t)sampler;
	pthread_mutex_unlock(&set->lock);
	return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->samples.fd) ? errno : 0;
}

static int open_on(const struct event_target *target, struct perf_event_attr attr, int cpu,
		   int group)
{
	attr.inherit = target->pid != -1;
	attr.disabled = attr.enable_on_exec = target->from_exec && group < 0;
	if (target->cgroup_fd >= 0)
		return perf_event_open(&attr, target->cgroup_fd, cpu, group, PERF_FLAG_PID_CGROUP);
	return perf_event_open(&attr, target->pid, cpu, group, 0);
}

/* Returns 0 or an errno. `fds` has an item for each sampler. */
static int open_sampler(struct event_set *set, const struct event_target *target,
			struct cpu_rings *cpu, int32_t index, int *fds)
{
	struct sampler *sampler = &set->plan->samplers.items[index];
	const struct event_spec *spec = sampler->spec;
	fds[index] = -1;
	if (spec->cpus.cpus.count && !cpu_list_contains(&spec->cpus, cpu->cpu))
		return 0;
	int fd;
	while ((fd = open_on(target, sampler->attr, cpu->cpu, fds[spec->leader])) < 0) {
		bool too_precise = errno == EINVAL || errno == EOPNOTSUPP;
		if (!too_precise || !spec->most_precise || !sampler->attr.precise_ip)
			return errno;
		sampler->attr.precise_ip--;
	}
	fds[index] = fd;
	int errnum = sampler->uses_bpf ? bpf_capture_attach(set->bpf, fd) : 0;
	return adopt(set, fd, index, cpu) ?: errnum;
}

static struct kiln_error *open_error(const struct event_set *set, const struct event_target *target,
				     size_t sampler, int errnum)
{
	if (errnum == EMFILE)
		return descriptor_error(descriptors_needed(set, target->remaining + 1));
	if (errnum == ESRCH)
		return error_new(KILN_ERROR_NOT_FOUND, "thread %d has exited", target->pid);
	if ((errnum == EACCES || errnum == EPERM) && target->pid != -1 && !target->from_exec &&
	    sampler == SIZE_MAX)
		return permission_advise(error_errno(errnum, "cannot attach to %d", target->pid),
					 ACCESS_OTHER_USERS);
	return event_open_error(&set->plan->events.specs.items[sampler == SIZE_MAX ? 0 : sampler],
				errnum, target->pid == -1);
}

static struct kiln_error *open_cpu(struct event_set *set, const struct event_target *target,
				   struct cpu_rings *cpu)
{
	int fd = open_on(target, set->plan->tracking, cpu->cpu, -1);
	int errnum = fd < 0 ? errno : adopt(set, fd, SAMPLER_TRACKING, cpu);
	/* The CPU has gone offline. */
	if (errnum == ENODEV)
		return NULL;
	if (errnum)
		return open_error(set, target, SIZE_MAX, errnum);
	size_t count = cpu->sampled ? set->plan->samplers.count : 0;
	g_autofree int *fds = g_new(int, count);
	for (size_t i = 0; i < count; i++)
		if ((errnum = open_sampler(set, target, cpu, (int32_t)i, fds)))
			return open_error(set, target, i, errnum);
	return NULL;
}

static struct kiln_error *open_bpf_output(struct event_set *set, struct cpu_rings *cpu)
{
	if (!set->bpf || !cpu->sampled)
		return NULL;
	int errnum = 0;
	for (int kind = 0; kind < OUTPUT_KINDS && !errnum; kind++) {
		int fd = bpf_capture_open_output(set->bpf, cpu->cpu, kind);
		errnum = fd < 0 ? errno : adopt(set, fd, SAMPLER_BPF_OUTPUT, cpu);
	}
	if (errnum && errnum != ENODEV)
		return error_advise(error_errno(errnum, "cannot open the BPF program's output"),
				    "Record with --no-bpf.");
	return NULL;
}

struct kiln_error *event_set_open(struct event_set *set, const struct event_target *target)
{
	TRY(reserve_descriptors(descriptors_needed(set, target->remaining + 1)));
	struct kiln_error *error = NULL;
	vec_for_each (cpu, &set->cpus) {
		if (!error && !set->target_count)
			error = open_bpf_output(set, cpu);
	}
	vec_for_each (cpu, &set->cpus) {
		if (!error)
			error = open_cpu(set, target, cpu);
	}
	int anchor = target->pid == -1 ? -1 : event_list_anchor(&set->plan->events, target->pid);
	if (anchor >= 0)
		vec_push(&set->anchors, anchor);
	set->target_count++;
	return error;
}

struct kiln_error *event_set_revive(struct event_set *set, struct cpu_rings *cpu,
				    const struct event_target *target)
{
	TRY(reserve_descriptors(descriptors_needed(set, 1)));
	TRY(open_bpf_output(set, cpu));
	return target ? open_cpu(set, target, cpu) : NULL;
}

int32_t event_set_sampler(struct event_set *set, uint64_t id)
{
	pthread_mutex_lock(&set->lock);
	const uint64_t *sampler = id_map_find(&set->samplers, id);
	int32_t found = sampler ? (int32_t)*sampler : SAMPLER_TRACKING;
	pthread_mutex_unlock(&set->lock);
	return found;
}

/* What reading an event gives, with the plan's read_format. */
struct totals {
	uint64_t count, running, lost;
};

static struct totals read_totals(const struct open_event *event)
{
	struct totals totals = {0};
	return read(event->fd, &totals, sizeof totals) < 0 ? (struct totals){0} : totals;
}

uint64_t event_set_lost(const struct event_set *set)
{
	uint64_t lost = 0;
	vec_for_each (event, &set->events)
		if (event->sampler != SAMPLER_TRACKING &&
		    set->cpus.items[event->cpu_index].samples.was_full)
			lost += read_totals(event).lost;
	return lost;
}

uint64_t event_set_running_times(const struct event_set *set, bool sample, uint64_t *by_type)
{
	uint64_t on_cpu = 0;
	uint32_t stride = sample ? set->target_count / TARGETS_IN_SAMPLE + 1 : 1;
	vec_for_each (event, &set->events) {
		if (event->target % stride || !set->cpus.items[event->cpu_index].sampled)
			continue;
		if (event->sampler == SAMPLER_TRACKING)
			on_cpu += read_totals(event).running;
		else if (event->sampler >= 0 && by_type)
			by_type[set->plan->samplers.items[event->sampler].layout.event] +=
				read_totals(event).running;
	}
	return on_cpu;
}

void event_set_deinit(struct event_set *set)
{
	vec_for_each (event, &set->events)
		close(event->fd);
	vec_for_each (anchor, &set->anchors)
		close(*anchor);
	vec_deinit(&set->anchors);
	close_rings(set);
	vec_deinit(&set->events);
	vec_deinit(&set->cpus);
	id_map_deinit(&set->samplers);
	*set = (struct event_set){0};
}
