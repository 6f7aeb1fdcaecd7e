/* What to record and how. Zero gives the defaults, except that there must be a target. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DEFAULT_FREQUENCY = 999 };

/* Stands for the highest that the kernel allows. */
#define MAX_FREQUENCY UINT32_MAX

struct id_list {
	const int32_t *items;
	size_t count;
};

struct record_settings {
	/*
	 * NULL-terminated; searched for in PATH. It is the target if there is no other, and its end
	 * ends the recording in any case.
	 */
	const char *const *command;
	struct id_list pids, tids; /* running processes and threads, and those that they start */
	bool all_cpus;
	const char *cpus;   /* a list such as "0,2-3"; alone, it covers all that runs on them */
	const char *cgroup; /* a path in the cgroup v2 hierarchy; covers those below it too */
	uint64_t duration;  /* nanoseconds */

	const char *const *events; /* NULL-terminated; each is a list in perf's spelling */
	uint32_t frequency;	   /* samples a second */
	uint64_t period;	   /* events a sample, in place of `frequency` */
	bool wall;		   /* running, runnable and blocked time */
	bool no_bpf;
	uint32_t stack_size; /* most bytes of user stack to copy for a sample */
};
