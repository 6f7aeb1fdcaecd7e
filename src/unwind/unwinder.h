/*
 * Turns a thread's registers and a copy of its stack into the calls that led there. Each frame is
 * unwound by the best means that its code has; docs/stacks.md lists them. For one thread at a time.
 */
#pragma once

#include "arch/registers.h"
#include "base/vec.h"
#include "binary/binary.h"

struct unwinder;

/* Executable memory. */
struct code_region {
	struct binary *binary; /* NULL if there is no file, or it is not at hand */
	uint64_t bias;	       /* an address less this is an ELF address */
	bool generated;	       /* by the program, so in no file */
};

/* The sampled process. */
struct unwind_target {
	/* Not 0. It changes when an address comes to hold other code, and is never used again. */
	uint32_t version;
	bool (*find_code)(void *context, uint64_t address, struct code_region *region);
	/* Reads generated code from the running process. May be NULL. */
	bool (*read_code)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
	uint32_t process; /* tells it from other processes, for as long as it lives */
};

struct stack_piece {
	uint64_t address;
	struct bytes bytes;
};

struct unwind_sample {
	const struct register_layout *layout;
	struct registers registers; /* the program counter at least */
	const struct stack_piece *pieces;
	size_t piece_count;
	/* The kernel's walk of frame pointers, if there is one: the pc, then return addresses. */
	const uint64_t *chain;
	size_t chain_length;
};

/* Instructions, innermost first. A caller's is its return address less one. */
typedef VEC(uint64_t) InstructionList;

/* Binaries that a target has given out must outlive it. */
struct unwinder *unwinder_create(void);
void unwinder_destroy(struct unwinder *unwinder);

/* Appends the sample's frames. Returns whether the last is the root of its stack. */
bool unwinder_walk(struct unwinder *unwinder, const struct unwind_target *target,
		   const struct unwind_sample *sample, InstructionList *out);

/*
 * After a walk that ran out of copied memory, where the last frame ends by its call frame
 * information. Otherwise 0.
 */
uint64_t unwinder_unread_frame_end(const struct unwinder *unwinder);

/* Whether the code at `pc` is known to have its return address in the link register. */
bool unwinder_is_leaf(struct unwinder *unwinder, const struct unwind_target *target,
		      const struct register_layout *layout, uint64_t pc);
