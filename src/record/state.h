/* What the files behind recorder.h share. */
#pragma once

#include "record/dispatch.h"
#include "record/drain.h"
#include "record/targets.h"

#include <stdatomic.h>

struct recorder {
	struct profile *profile;
	struct targets targets;
	struct plan plan;
	struct bpf_capture *bpf;
	struct kiln_error *bpf_error; /* why a privileged recording has none, or NULL */
	struct event_set events;
	struct queue *queue;
	struct mapped_files *files;
	struct wait_reader *waits;
	struct drain *drain;
	struct wall_clock *wall;
	struct dispatch dispatch;

	int wake_fd, epoll_fd;
	atomic_bool stopped;
	struct cpu_list online;
	uint64_t deadline;
	uint64_t next_upkeep;

	/* The first at the start of the recording, the second at that of the profile. */
	uint64_t kernel_time, unsampled_time;
};

/* Sets the info of a profile that begins now. */
void recorder_describe(struct recorder *recorder, const struct record_settings *settings);

/* Starts `profile` with the info and event types of `last`, where that one ends. */
void recorder_continue(struct profile *profile, const struct profile *last);

/* Sets the unsampled time of the profile so far, and notes what went wrong. */
void recorder_account(struct recorder *recorder);
