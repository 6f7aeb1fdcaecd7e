/* The state of one walk up a stack, shared by the files of the unwinder. */
#pragma once

#include "unwind/rules.h"

enum { MAX_STACK_SWITCHES = 32 };

struct walk_frame {
	uint64_t pc, sp, fp;
	uint64_t cfa;		 /* set by the step to its caller */
	const struct rule *rule; /* after that step, the rule that it took */
	bool fp_known;
	bool interrupted;    /* `pc` is the next instruction, and not a return address */
	bool sp_is_estimate; /* a lower bound: arm64's frame records can be anywhere in a frame */
};

struct walk {
	struct rules *rules;
	const struct unwind_sample *sample;
	const struct register_layout *layout;
	struct stack_piece piece; /* the one that was read last */
	size_t piece_index;
	VEC(struct walk_frame) frames; /* innermost first; steps start from the last */
	unsigned stack_switches, failed_trials;
	bool on_trial;	/* the last frames come from a guess, so their registers may be wrong */
	bool left_copy; /* the last step failed for want of memory that was not copied */
};

enum step {
	STEP_TAKEN, /* the caller has been added to the frames */
	STEP_ROOT,
	STEP_FAILED,
};

static inline uint64_t walk_frame_address(const struct walk_frame *frame)
{
	return frame->pc - !frame->interrupted;
}

static inline bool walk_is_generated(struct walk *walk, const struct walk_frame *frame)
{
	const struct site *site = rules_site(walk->rules, walk_frame_address(frame));
	return site && site->generated;
}

bool walk_read_slowly(struct walk *walk, uint64_t address, unsigned size, uint64_t *value);

static inline bool walk_read_word(struct walk *walk, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - walk->piece.address;
	size_t size = walk->piece.bytes.size;
	if (G_UNLIKELY(offset >= size || size - offset < 8 || walk->layout->word_size != 8))
		return walk_read_slowly(walk, address, walk->layout->word_size, value);
	memcpy(value, walk->piece.bytes.data + offset, 8);
	*value = GUINT64_FROM_LE(*value);
	return true;
}

/* `nesting` counts the lookups that led to this one. */
bool walk_register(struct walk *walk, size_t depth, uint64_t number, unsigned nesting,
		   uint64_t *value);

/* Runs a DWARF expression in the frame at `depth`, with `*first` on the stack if it is given. */
bool walk_evaluate(struct walk *walk, size_t depth, struct bytes expression, const uint64_t *first,
		   unsigned nesting, uint64_t *result);

/* Takes the signature off `*pc`. NULL unless the byte before it is code. */
const struct site *walk_return_site(struct walk *walk, uint64_t *pc);

/* Steps by a rule that has a row. */
enum step walk_apply(struct walk *walk, const struct rule *rule);

/* Steps by the last frame's own rule, studying its code first if it has none yet. */
enum step walk_step(struct walk *walk);

/* Finds a rule for the last frame, whose code has none, and remembers it. */
const struct rule *walk_study(struct walk *walk);

/* Steps by tracing the code where its rules have failed, as those of assembly leave out pushes. */
bool walk_overrule(struct walk *walk);

/* Steps by searching the stack for the return address. */
enum step walk_search(struct walk *walk);

/* Steps from RULE_GO_SYSTEM_STACK or RULE_GO_CALLS_C to the goroutine. */
enum step walk_to_goroutine(struct walk *walk);

/*
 * A walk of frame pointers misses the caller of a Go function without a frame, whose rule is
 * `rule`. This finds that caller's entry, from the return address that the walk gave next.
 */
bool go_hidden_caller(struct walk *walk, const struct rule *rule, uint64_t return_address,
		      uint64_t *address);

/* Whether the last frame is the one with which Go has moved to the system stack. */
bool go_starts_system_stack(struct walk *walk);
