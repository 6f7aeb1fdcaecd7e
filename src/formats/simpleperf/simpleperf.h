/* What Android's simpleperf adds to perf.data: symbols, event names and off-CPU samples. */
#pragma once

#include "formats/import.h"
#include "formats/perf_data/attributes.h"
#include "formats/simpleperf/files.h"

/* In their headers `misc` is the upper half of the size. */
enum simpleperf_record {
	SIMPLEPERF_FIRST_RECORD = 32768,
	SIMPLEPERF_KERNEL_SYMBOLS,
	SIMPLEPERF_FILE,
	SIMPLEPERF_SYMBOL,
	SIMPLEPERF_SPLIT,
	SIMPLEPERF_SPLIT_END,
	SIMPLEPERF_EVENT_IDS,
	SIMPLEPERF_CALL_CHAIN,
	SIMPLEPERF_UNWINDING_RESULT,
	SIMPLEPERF_TRACING_DATA,
	SIMPLEPERF_DEBUG,
};

struct simpleperf {
	struct import *import;
	struct perf_attributes *attributes;
	bool is_present;
	uint64_t end_date;	   /* nanoseconds since 1970, or 0 */
	struct bytes initial_maps; /* records of the processes that ran at the start */
	struct simpleperf_files files;
	VEC(uint64_t) addresses;

	bool traces_off_cpu;
	uint16_t off_cpu_event;
	VEC(struct event) sleeps; /* each thread's last, which is `interned` until it ends */
	struct id_map sleep_by_tid;
};

void simpleperf_init(struct simpleperf *state, struct import *import,
		     struct perf_attributes *attributes);
void simpleperf_deinit(struct simpleperf *state);

/* Keeps pointers into `bytes`. */
void simpleperf_read_feature(struct simpleperf *state, uint64_t feature, struct bytes bytes);
void simpleperf_read_record(struct simpleperf *state, uint32_t type, struct cursor body);

void simpleperf_complete_map(struct simpleperf *state, struct event *event);

/* Edits the sample. True if it keeps it too, to be passed on when the thread runs again. */
bool simpleperf_take_sample(struct simpleperf *state, struct perf_record *record,
			    const struct perf_attribute *attribute);

/* Takes a switch or an exit. */
void simpleperf_follow_thread(struct simpleperf *state, const struct event *event);

/* Passes on the samples of threads that still sleep. */
void simpleperf_finish(struct simpleperf *state);

/* The lowest address of the kernel's symbols, or UINT64_MAX. */
uint64_t simpleperf_first_kernel_address(struct simpleperf *state);

/* `kernel_start` is what the location's offset counts from, if it is in the kernel. */
bool simpleperf_name_location(struct simpleperf *state, uint32_t location, uint64_t kernel_start);
