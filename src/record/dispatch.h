/*
 * The last stop before the builder, in time order and on its thread. It adds what the kernel's
 * records leave out: processes that were already there, the kernel's maps, cgroup names, weights.
 */
#pragma once

#include "model/wall_clock.h"
#include "record/kernel_maps.h"
#include "record/mapped_files.h"
#include "record/queue.h"
#include "record/snapshot.h"
#include "record/weights.h"

struct dispatch {
	struct event_sink *sink;
	struct mapped_files *files;
	struct wall_clock *wall; /* or NULL */
	struct weights weights;
	struct kernel_maps kernel;
	struct snapshot snapshot;
	GHashTable *described; /* the pids whose maps the builder knows, to enum process_phase */
	struct id_map cgroups; /* the ids that it knows */
	GHashTable *sources;   /* tid to the events that sample it, if it may have two sets */
	uint64_t lost, exits;
	uint64_t forks; /* of threads too */
	uint64_t first_event_weight;
	bool tracking_lost;
};

/* Borrows all. With `wall`, events go through that and `sink` is not used. */
void dispatch_init(struct dispatch *dispatch, struct event_sink *sink, struct wall_clock *wall,
		   struct mapped_files *files, bool data_maps);
void dispatch_deinit(struct dispatch *dispatch);

/* Describes a running process to the builder, unless that was done. */
void dispatch_describe(struct dispatch *dispatch, pid_t pid, uint64_t time);

/* Some threads may have both inherited events and their own. Only one set is then kept. */
void dispatch_expect_doubles(struct dispatch *dispatch);

/* For queue_deliver; `context` is the struct dispatch. */
void dispatch_capture(void *context, struct capture *capture);
