/* Turns event names, in perf's spellings, into what perf_event_open takes. */
#pragma once

#include "base/arena.h"
#include "binary/store.h"
#include "model/profile.h"
#include "system/cpus.h"

#include <linux/perf_event.h>

/* One event to open. On a hybrid CPU a name gives one for each kind of core. */
struct event_spec {
	/*
	 * Has size, type, config*, bp_*, exclude_*, precise_ip, pinned and exclusive, and
	 * PERF_SAMPLE_ADDR in sample_type if the event has a data address. sample_period (or freq
	 * and sample_freq) is 0 unless a term such as /period=N/ set it, which outranks -c and -F.
	 */
	struct perf_event_attr attr;
	const char *name, *unit;
	uint32_t flags; /* enum event_flag */
	/* Counts from 0. The specs of one name on a hybrid CPU share it: they are one event type.
	 */
	uint32_t type_index;
	/* The index of its group's leader: its own, or an earlier spec's. */
	uint32_t leader;
	bool every_event;     /* without -c or -F the period is 1, as for tracepoints and probes */
	bool explicit_levels; /* :u or :k was given: fail rather than fall back to user time */
	bool most_precise;    /* :P: precise_ip starts at 3; lower it until the event opens */
	bool needs_kernel;    /* it fires only in the kernel, so exclude_kernel yields nothing */
	struct cpu_list cpus; /* where its PMU exists; empty for everywhere */
};

/* A probe that was defined in the kernel for this list. */
struct probe {
	const char *table; /* the file of tracefs that lists it */
	const char *name;
};

/* Zero is empty. Close its events before event_list_deinit, which removes the probes. */
struct event_list {
	VEC(struct event_spec) specs;
	uint32_t type_count;
	struct arena strings;
	VEC(struct probe) probes;
	bool has_uprobes; /* its own, or ones from `perf probe` */
};

/* Where names are looked up. Zero gives this machine's. */
struct event_lookup {
	struct binary_store *store; /* for probes */
	const char *program;	    /* the binary of a probe that names none */
	pid_t pid;		    /* a running target, whose own libraries come first; or 0 */
	const char *pmu_folder;	    /* in place of /sys/bus/event_source/devices */
};

/* Appends the events of one -e argument, such as "cycles:u,{a,b},sched:sched_*". */
MUST_USE struct kiln_error *event_list_parse(struct event_list *list, const char *text,
					     const struct event_lookup *lookup);

/* Appends cycles if this machine can sample them, else cpu-clock. */
void event_list_add_default(struct event_list *list);

void event_list_deinit(struct event_list *list);

/*
 * To switch faster between related threads, the kernel swaps their events. A uprobe then stops
 * firing in one process when the other exits. This opens an idle event that prevents the swap for
 * `tid` and its descendants: keep it open while recording. -1 if the list needs none.
 */
int event_list_anchor(const struct event_list *list, pid_t tid);

/* Whether the kernel lets this process sample the event, alone. Returns 0 or an errno. */
int event_try(const struct event_spec *spec, bool machine_wide);

/* Says why perf_event_open failed for `spec` and what to do. `machine_wide` is for pid -1. */
MUST_USE struct kiln_error *event_open_error(const struct event_spec *spec, int errnum,
					     bool machine_wide);
