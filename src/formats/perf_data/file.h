/* The state of reading one perf.data file, and the parts of the reader that share it. */
#pragma once

#include "formats/perf_data/maps.h"
#include "formats/perf_data/samples.h"
#include "formats/simpleperf/simpleperf.h"
#include "perf/order.h"
#include "system/kallsyms.h"

/* The records that perf adds to the kernel's. */
enum perf_file_record {
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_LAST_KNOWN = 86,
	RECORD_LAST_LIKELY = 255,
};

enum perf_file_feature {
	FEATURE_TRACING_DATA = 1,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_OS_RELEASE = 4,
	FEATURE_VERSION = 5,
	FEATURE_ARCH = 6,
	FEATURE_CPU_COUNT = 7,
	FEATURE_COMMAND_LINE = 11,
	FEATURE_EVENT_DESCRIPTIONS = 12,
	FEATURE_STAT = 19,
	FEATURE_DIRECTORY = 24,
	FEATURE_PMU_CAPABILITIES = 28,
	FEATURE_CLOCK_DATA = 29,
	FEATURE_COUNT = 256,
};

struct perf_file {
	struct import *import;
	struct profile *profile;
	bool swap, is_pipe;
	bool is_unfinished;   /* its writer did not get to the end, or the rest is missing */
	bool is_directory;    /* the kernel's records are in "data.0" and so on */
	bool has_counts_only; /* it is from `perf stat record` */
	bool has_trace;	      /* it has the payload of a hardware tracer */
	bool is_machine_assumed;
	int sp_register;
	struct perf_attributes attributes;
	struct perf_maps maps;
	struct perf_samples samples;
	struct simpleperf simpleperf;
	struct kallsyms kallsyms; /* a copy that came with the recording */

	/* Records wait here until no earlier one can follow. */
	struct perf_order order;
	size_t copied_size; /* of those that had to be copied */
	uint64_t latest_time, round_time;
	struct perf_record record;

	struct id_map first_names; /* by tid */
	uint64_t lost, lost_samples, guest_samples;
};

/* features.c: what describes the recording. A feature that makes no sense is passed over. */
void perf_file_read_feature(struct perf_file *file, uint64_t feature, struct bytes bytes);
void perf_file_set_machine(struct perf_file *file, const char *machine);

/* Takes a record of perf's own, with the payload that follows it if it has one. */
MUST_USE struct kiln_error *perf_file_read_description(struct perf_file *file, struct bytes record,
						       uint64_t offset);

/* records.c: reads `size` bytes of records from `stream`, or all that it has. */
MUST_USE struct kiln_error *perf_file_read_records(struct perf_file *file, struct stream *stream,
						   uint64_t size);

/* Reads the files "data.0" and so on side by side. */
MUST_USE struct kiln_error *perf_file_read_directory(struct perf_file *file, const char *directory);

/* queue.c: takes one of the kernel's records. It is copied unless it is `stable`. */
MUST_USE struct kiln_error *perf_file_enqueue(struct perf_file *file, struct bytes record,
					      bool stable, uint64_t *time);

/* Turns the waiting records up to `time` into events. */
MUST_USE struct kiln_error *perf_file_deliver(struct perf_file *file, uint64_t time);
void perf_file_drop_queue(struct perf_file *file);
