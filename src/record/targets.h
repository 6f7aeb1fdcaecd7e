/* Who is profiled: opens events on them, and tells when they are gone. */
#pragma once

#include "record/command.h"
#include "record/event_set.h"
#include "record/settings.h"

struct target_task {
	pid_t pid, tid;
};

/* Zero is empty. */
struct targets {
	struct command_process command;
	VEC(struct target_task) named;	 /* by -p, with a `tid` of 0, and by -t */
	VEC(struct target_task) threads; /* that were running at the start, if they are wanted */
	VEC(int) pidfds;
	bool machine_wide; /* -a, -C or a cgroup */
	bool doubled;	   /* a thread may have both inherited events and its own */
	char *cgroup;
	int cgroup_fd; /* if there is a cgroup */
};

/* Checks and finds the targets, and starts the command up to its exec. */
MUST_USE struct kiln_error *targets_find(struct targets *targets,
					 const struct record_settings *settings);

/* Opens the events, and fills `threads`. */
MUST_USE struct kiln_error *targets_attach(struct targets *targets, struct event_set *events);

/* What to open on a CPU if the targets are `machine_wide`. */
struct event_target targets_machine(const struct targets *targets);

/* Makes the epoll set readable once for each process that exits. */
void targets_watch(struct targets *targets, int epoll_fd);

/* A `tid` of 0 asks about the whole process. */
bool targets_task_is_gone(struct target_task task);

/* Whether the command has exited, or all that were named. */
bool targets_gone(struct targets *targets);

/* The program that is profiled, for probes that name none, or NULL. Free with g_free. */
char *targets_program(const struct record_settings *settings);

/* The command line, or the like for other targets. Free with g_free. */
char *targets_title(const struct targets *targets, const struct record_settings *settings);

/* Nanoseconds that the processes and their reaped children have spent in the kernel. */
uint64_t targets_kernel_time(const struct targets *targets);

void targets_deinit(struct targets *targets);
