/*
 * The decoder of the kernel's perf records, for ring buffers and perf.data files alike. A record
 * is passed whole, header included, and what is decoded points into it.
 */
#pragma once

#include "base/cursor.h"
#include "model/event.h"

#include <linux/perf_event.h>

/* What an event's attributes say about the shape of its records. */
struct perf_layout {
	uint64_t sample_type, read_format, branch_sample_type, user_register_mask;
	uint64_t period; /* the weight of a sample that does not carry one */
	uint16_t event;	 /* copied into samples */
	uint8_t interrupt_register_count;
	bool sample_id_all;
	bool swap; /* the records' byte order is not this machine's */
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attr, uint16_t event, bool swap);

/* One event's total so far, from PERF_SAMPLE_READ. */
struct perf_counter {
	uint64_t id, value;
};

/* Start with zero and reuse it. What it holds lasts until the next record is decoded. */
struct perf_record {
	struct event event;
	uint32_t type; /* PERF_RECORD_* */
	uint16_t misc;
	uint64_t id; /* of the event that wrote it, or 0 */

	/* Only for samples. */
	uint64_t ip;
	struct bytes raw;
	bool has_call_chain;
	uint64_t deferred_cookie; /* not 0 if a later record has the user part of the chain */
	VEC(struct perf_counter) counters;

	/* What `event` points to, where that is not the record. */
	struct stack_copy copy;
	VEC(uint64_t) chain, innermost, registers, branches;
};

enum perf_outcome {
	PERF_DECODED,	 /* `event` is set */
	PERF_USER_CHAIN, /* `event.sample.user` is the rest of the samples with `deferred_cookie` */
	PERF_IGNORED, /* it has no bearing on a profile, like THROTTLE; pid, tid and time are set */
	PERF_SKIPPED, /* of a kind that is not modelled, like AUX, or from a virtual machine */
	PERF_DAMAGED, /* shorter than its layout says */
};

/*
 * Stack bytes are neither copied nor read. Their address is that of the sampled stack pointer,
 * which is register `sp_register` in perf's numbering; with -1 they are left out.
 */
enum perf_outcome perf_record_decode(struct perf_record *record, const struct perf_layout *layout,
				     int sp_register, struct bytes bytes);

void perf_record_deinit(struct perf_record *record);

/* perf's number for the stack pointer of a `uname -m` machine, or -1. */
int perf_sp_register(const char *machine);

/* These decode nothing else. Each gives 0 if the record has no such field. */
uint64_t perf_record_time(const struct perf_layout *layout, struct bytes bytes);
uint64_t perf_record_id(const struct perf_layout *layout, struct bytes bytes);
