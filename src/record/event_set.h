/* The open perf events of a recording, and the rings that they write to. */
#pragma once

#include "record/plan.h"
#include "record/ring.h"

#include <pthread.h>

/*
 * Records about maps and processes have a ring of their own, so that a flood of samples cannot
 * push them out, and so that each can wake the reader at once.
 */
struct cpu_rings {
	int cpu;
	bool sampled; /* it is among the CPUs that were asked for */
	struct ring samples, tracking;
};

/* `sampler` is an index in the plan, or one of these. */
enum { SAMPLER_TRACKING = -1, SAMPLER_BPF_OUTPUT = -2 };

struct open_event {
	int fd;
	int32_t sampler;
	int32_t cpu_index;
	uint32_t target; /* counts from 0 */
};

/* A thread, with those that it starts; or, with a `pid` of -1, all threads or a cgroup's. */
struct event_target {
	pid_t pid;
	int cgroup_fd;	  /* or -1 */
	bool from_exec;	  /* start at its next exec */
	size_t remaining; /* how many more targets will follow, for advice on limits */
};

struct event_set {
	struct plan *plan;
	struct bpf_capture *bpf; /* or NULL */
	VEC(struct cpu_rings) cpus;
	VEC(struct open_event) events;
	VEC(int) anchors; /* see event_list_anchor */
	uint32_t target_count;
	size_t other_descriptors; /* that the process has or will need */
	bool small_rings;	  /* the limit on locked memory cut them down */
	pthread_mutex_t lock;
	struct id_map samplers; /* by perf event id; under `lock` */
};

/* Borrows `plan` and `bpf`. */
void event_set_init(struct event_set *set, struct plan *plan, struct bpf_capture *bpf);

/* `sampled` may be empty for all of `online`. The rings may come out smaller than `size`. */
MUST_USE struct kiln_error *event_set_map_rings(struct event_set *set,
						const struct cpu_list *online,
						const struct cpu_list *sampled, size_t size);

/* A thread that has exited gives KILN_ERROR_NOT_FOUND. */
MUST_USE struct kiln_error *event_set_open(struct event_set *set,
					   const struct event_target *target);

/* For a CPU that is online again: events that belong to no thread did not survive. */
MUST_USE struct kiln_error *event_set_revive(struct event_set *set, struct cpu_rings *cpu,
					     const struct event_target *target);

/* The sampler or SAMPLER_* that has this perf event id. Any thread may ask. */
int32_t event_set_sampler(struct event_set *set, uint64_t id);

/* How many records the kernel could not fit in the rings of samples; 0 before Linux 6.0. */
uint64_t event_set_lost(const struct event_set *set);

/*
 * Returns the nanoseconds that targets have spent on a CPU. `by_type`, which may be NULL, gets for
 * each event type how much of that it had a counter. With `sample`, only some targets are read.
 */
uint64_t event_set_running_times(const struct event_set *set, bool sample, uint64_t *by_type);

void event_set_deinit(struct event_set *set);
