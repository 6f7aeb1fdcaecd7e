/*
 * Takes samples with a BPF program, which copies the live stack at any depth. The program writes
 * each sample to the CPU's ring as one or more records of an output event.
 */
#pragma once

#include "record/bpf/piece.h"
#include "record/plan.h"

struct bpf_capture;

/* For CPUs below `cpu_count`. `stack_limit` is in bytes. */
MUST_USE struct kiln_error *bpf_capture_create(const struct plan *plan, uint32_t cpu_count,
					       uint32_t stack_limit, struct bpf_capture **capture);
void bpf_capture_destroy(struct bpf_capture *capture);

/* An event that the program writes to on `cpu`: a descriptor, or -1 and errno. */
int bpf_capture_open_output(struct bpf_capture *capture, int cpu, enum output_kind kind);

/* Has the program take the samples of a perf event. Returns 0 or an errno. */
int bpf_capture_attach(struct bpf_capture *capture, int event_fd);

const struct perf_layout *bpf_capture_layout(const struct bpf_capture *capture);
uint32_t bpf_capture_stack_limit(const struct bpf_capture *capture);

/* Puts together the records of one CPU's samples. Zero is empty. */
struct bpf_assembly {
	VEC(struct stack_copy) copies;
	VEC(uint8_t) bytes; /* of all copies but the last, which stays in its record */
	uint32_t pieces;
	uint64_t registers[SAVED_REGISTERS];
};

/*
 * Returns true if `record` ends a sample. Its event then has registers, stack, weight and data
 * address, and `source` is the id of the perf event that fired.
 */
bool bpf_assembly_add(struct bpf_assembly *assembly, struct perf_record *record, uint64_t *source);

void bpf_assembly_deinit(struct bpf_assembly *assembly);
