/* Turns settings into the attributes of perf events, given what this kernel and user allow. */
#pragma once

#include "perf/record.h"
#include "record/events/events.h"
#include "record/settings.h"

/* The most that the kernel copies with a sample. */
enum { KERNEL_STACK_COPY_LIMIT = 65528 };

/* perf's numbers for this machine's registers. */
#ifdef __aarch64__
enum { PERF_REGISTER_SP = 31, PERF_REGISTER_PC = 32 };
#else
enum { PERF_REGISTER_SP = 7, PERF_REGISTER_PC = 8 };
#endif

/* One for each event spec. */
struct sampler {
	const struct event_spec *spec;
	struct perf_event_attr attr;
	struct perf_layout layout;
	bool uses_bpf;	  /* the BPF program takes its samples */
	bool marks_waits; /* its samples are the stacks at which threads leave the CPU */
};

/* Zero is empty. */
struct plan {
	struct event_list events;
	VEC(struct sampler) samplers;
	struct perf_event_attr tracking; /* yields the records about maps and processes */
	struct perf_layout tracking_layout;
	uint64_t sample_fields; /* the PERF_SAMPLE_* that every sample has, with BPF or without */
	uint32_t frequency;	/* about how many samples a busy CPU yields a second */
	bool sees_kernel;
	bool reads_waits; /* wall-clock time without samples at context switches */
};

/* Adds the event types to `profile`. */
MUST_USE struct kiln_error *plan_make(struct plan *plan, const struct record_settings *settings,
				      const struct event_lookup *lookup, struct profile *profile);

/* Whether the BPF program can be attached to this kind of event. */
bool sampler_can_use_bpf(const struct sampler *sampler);

/* Leaves the registers and stacks of those samplers to the BPF program. */
void plan_use_bpf(struct plan *plan);

/* Whether the event counts nanoseconds on a CPU. */
bool sampler_is_clock(const struct sampler *sampler);

/* Whether it is counted by the processor, which has only so many counters. */
bool sampler_needs_counter(const struct sampler *sampler);

/* Whether its samples can come microseconds apart, as when each page fault is one. */
bool sampler_is_bursty(const struct sampler *sampler);

/* At so low a rate the recording is to cost next to nothing, and a short process matters little. */
static inline bool plan_is_frugal(const struct plan *plan)
{
	return plan->frequency < 100;
}

void plan_deinit(struct plan *plan);
