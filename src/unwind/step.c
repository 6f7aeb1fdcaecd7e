/* One step from a frame to its caller, by a rule. */
#include "unwind/walk.h"

#include <elf.h>

enum { MAX_NESTING = 4, MAX_LOOK_BACK = 1024 };

static bool select_piece(struct walk *walk, uint64_t address)
{
	const struct unwind_sample *sample = walk->sample;
	for (size_t tried = 0; tried < sample->piece_count; tried++) {
		size_t index = (walk->piece_index + tried) % sample->piece_count;
		if (address - sample->pieces[index].address < sample->pieces[index].bytes.size) {
			walk->piece = sample->pieces[index];
			walk->piece_index = index;
			return true;
		}
	}
	return false;
}

bool walk_read_slowly(struct walk *walk, uint64_t address, unsigned size, uint64_t *value)
{
	uint64_t result = 0;
	for (unsigned i = 0; i < size; i++, address++) {
		if (address - walk->piece.address >= walk->piece.bytes.size &&
		    !select_piece(walk, address))
			return false;
		result |= (uint64_t)walk->piece.bytes.data[address - walk->piece.address] << 8 * i;
	}
	*value = result;
	return true;
}

/*
 * An epilogue pops a register without a change of rule. Its slot is then below the stack pointer,
 * where the copy does not reach.
 */
static bool was_popped(const struct walk_frame *frame, struct cfi_rule rule)
{
	return frame->interrupted && rule.kind == CFI_AT_OFFSET &&
	       frame->cfa + (uint64_t)rule.value < frame->sp;
}

/* The value that register `number` had in the caller of the frame at `depth`. */
static bool recover(struct walk *walk, size_t depth, unsigned number, unsigned nesting,
		    uint64_t *value)
{
	const struct walk_frame *frame = &walk->frames.items[depth];
	const struct cfi_row *row = &frame->rule->row;
	struct cfi_rule rule = row->rules[number];
	uint64_t address = frame->cfa + (uint64_t)rule.value;
	switch (was_popped(frame, rule) ? CFI_SAME : (enum cfi_rule_kind)rule.kind) {
	case CFI_SAME:
		return walk_register(walk, depth, number, nesting + 1, value);
	case CFI_IN_REGISTER:
		return walk_register(walk, depth, (uint64_t)rule.value, nesting + 1, value);
	case CFI_IS_OFFSET:
		*value = address;
		return true;
	case CFI_IS_EXPRESSION:
		return walk_evaluate(walk, depth, cfi_row_expression(row, rule.value), &frame->cfa,
				     nesting + 1, value);
	case CFI_AT_EXPRESSION:
		return walk_evaluate(walk, depth, cfi_row_expression(row, rule.value), &frame->cfa,
				     nesting + 1, &address) &&
		       walk_read_word(walk, address, value);
	case CFI_AT_OFFSET:
		return walk_read_word(walk, address, value);
	case CFI_UNDEFINED:
		break;
	}
	return false;
}

/* Steps carry three registers along. The others are rarely needed, and are looked for then. */
bool walk_register(struct walk *walk, size_t depth, uint64_t number, unsigned nesting,
		   uint64_t *value)
{
	const struct register_layout *layout = walk->layout;
	const struct walk_frame *frames = walk->frames.items, *frame = &frames[depth];
	if (number == layout->fp) {
		*value = frame->fp;
		return frame->fp_known;
	}
	if (number == layout->sp || number == layout->pc) {
		*value = number == layout->sp ? frame->sp : frame->pc;
		return true;
	}
	if (number >= layout->count || nesting > MAX_NESTING)
		return false;
	for (size_t callee = depth; callee-- > 0;) {
		if (frames[callee].rule->row.rules[number].kind != CFI_SAME)
			return recover(walk, callee, (unsigned)number, nesting, value);
		if (depth - callee > MAX_LOOK_BACK)
			return false;
	}
	*value = walk->sample->registers.value[number];
	return registers_have(&walk->sample->registers, (unsigned)number);
}

const struct site *walk_return_site(struct walk *walk, uint64_t *pc)
{
	if (walk->layout->machine != EM_AARCH64)
		return rules_site(walk->rules, *pc - 1);
	/* A signature fills the bits above the address, and kernels differ in how many those are.
	 */
	static const uint8_t address_bits[] = {48, 47, 42, 39};
	for (size_t i = 0; i < sizeof address_bits && (i == 0 || *pc >> 48); i++) {
		uint64_t stripped = *pc & ((UINT64_C(1) << address_bits[i]) - 1);
		const struct site *site = rules_site(walk->rules, stripped - 1);
		if (site) {
			*pc = stripped;
			return site;
		}
	}
	return NULL;
}

static bool find_cfa(struct walk *walk, size_t depth)
{
	struct walk_frame *frame = &walk->frames.items[depth];
	const struct rule *rule = frame->rule;
	if (frame->sp_is_estimate && rule->row.cfa_register == walk->layout->sp) {
		frame->cfa = frame->fp - (uint64_t)rule->frame_pointer.value;
		return rule->has_frame_record && frame->fp_known;
	}
	if (rule->row.cfa_is_expression)
		return walk_evaluate(walk, depth,
				     cfi_row_expression(&rule->row, rule->row.cfa_offset), NULL, 0,
				     &frame->cfa);
	if (!walk_register(walk, depth, rule->row.cfa_register, 0, &frame->cfa))
		return false;
	frame->cfa += (uint64_t)rule->row.cfa_offset;
	return true;
}

static bool apply_any(struct walk *walk, size_t depth, struct walk_frame *caller)
{
	const struct walk_frame *frame = &walk->frames.items[depth];
	const struct cfi_row *row = &frame->rule->row;
	const struct register_layout *layout = walk->layout;
	/* A function that has made a call no longer has its own return address in a register. */
	if (frame->rule->return_address.kind == CFI_SAME && !frame->interrupted)
		return false;
	if (!find_cfa(walk, depth))
		return false;
	caller->sp = frame->cfa;
	caller->interrupted = row->signal_frame;
	caller->fp_known = recover(walk, depth, layout->fp, 0, &caller->fp);
	walk->left_copy = !recover(walk, depth, row->return_address, 0, &caller->pc) ||
			  (row->rules[layout->sp].kind > CFI_UNDEFINED &&
			   !recover(walk, depth, layout->sp, 0, &caller->sp));
	return !walk->left_copy;
}

static inline bool apply_simple(struct walk *walk, struct walk_frame *frame,
				struct walk_frame *caller)
{
	const struct rule *rule = frame->rule;
	bool from_sp = rule->row.cfa_register == walk->layout->sp;
	if (!from_sp && !frame->fp_known)
		return false;
	caller->sp = frame->cfa =
		(from_sp ? frame->sp : frame->fp) + (uint64_t)rule->row.cfa_offset;
	caller->fp = frame->fp;
	caller->fp_known = frame->fp_known;
	if (rule->frame_pointer.kind == CFI_AT_OFFSET)
		caller->fp_known = walk_read_word(
			walk, frame->cfa + (uint64_t)rule->frame_pointer.value, &caller->fp);
	walk->left_copy = !walk_read_word(walk, frame->cfa + (uint64_t)rule->return_address.value,
					  &caller->pc);
	return !walk->left_copy;
}

/* Stacks grow down. Only a rule that does not count from the stack pointer can lead to another. */
static bool moves_outward(struct walk *walk, const struct walk_frame *frame,
			  const struct walk_frame *caller)
{
	if (G_LIKELY(caller->sp > frame->sp))
		return true;
	if (caller->sp == frame->sp && frame->interrupted && !caller->interrupted)
		return true;
	const struct rule *rule = frame->rule;
	return rule->kind <= RULE_GO && caller->sp != frame->sp &&
	       (rule->row.cfa_register != walk->layout->sp || !rule->is_simple) &&
	       ++walk->stack_switches <= MAX_STACK_SWITCHES;
}

/*
 * Deals with a return address that no call left, which the kernel or a runtime has planted.
 * Returns whether it is the root of a stack.
 */
static bool take_planted(struct walk *walk, const struct rule *used, struct walk_frame *caller)
{
	const struct site *site = rules_site(walk->rules, caller->pc);
	if (!site)
		return false;
	/* Go's runtime fakes calls, to preempt a goroutine for one. */
	if (site->rule->row.signal_frame || site->rule->kind == RULE_GO) {
		caller->rule = site->rule;
		caller->interrupted = true;
		return false;
	}
	/* makecontext and its kind have a coroutine return to the start of a function or stub. */
	uint64_t start, end;
	if (caller->rule->kind == RULE_ROOT)
		return false;
	if (code_function(&walk->rules->code, caller->pc, &start, &end) ? start != caller->pc
									: used->kind != RULE_CFI)
		return false;
	caller->interrupted = true;
	return true;
}

enum step walk_apply(struct walk *walk, const struct rule *rule)
{
	vec_reserve(&walk->frames, 1);
	size_t depth = walk->frames.count - 1;
	struct walk_frame *frame = &walk->frames.items[depth], *caller = frame + 1;
	*caller = (struct walk_frame){0};
	frame->rule = rule;
	walk->left_copy = false;
	bool is_simple = rule->is_simple && !frame->interrupted && !frame->sp_is_estimate;
	if (!(G_LIKELY(is_simple) ? apply_simple(walk, frame, caller)
				  : apply_any(walk, depth, caller)) ||
	    !moves_outward(walk, frame, caller))
		return STEP_FAILED;
	if (!caller->pc)
		return rule->kind <= RULE_GO && !caller->interrupted ? STEP_ROOT : STEP_FAILED;
	const struct site *site = caller->interrupted ? rules_site(walk->rules, caller->pc)
						      : walk_return_site(walk, &caller->pc);
	if (!site)
		return STEP_FAILED;
	caller->rule = site->rule;
	caller->sp_is_estimate = rule->row.cfa_register == ARM64_FP &&
				 (rule->kind == RULE_FRAME_POINTER || rule->kind == RULE_GO);
	if (G_UNLIKELY(site->call == CALL_NONE) && !caller->interrupted) {
		if (take_planted(walk, rule, caller))
			caller->rule = rules_intern(walk->rules, RULE_ROOT, NULL);
		else if (rule->kind == RULE_TRACED && !caller->interrupted)
			return STEP_FAILED;
	}
	walk->frames.count++;
	return STEP_TAKEN;
}

/*
 * When compiled Java code calls HotSpot's interpreter, an adapter lowers the stack pointer to make
 * room for arguments. The interpreter keeps the caller's own just below its frame record.
 */
static bool step_from_adapter(struct walk *walk, const struct rule *rule)
{
	enum { MOST_ARGUMENT_BYTES = 1 << 16 };
	if (walk->frames.count < 2)
		return false;
	struct walk_frame *frame = vec_last(&walk->frames);
	uint64_t sp = frame->sp, own_sp;
	if (frame[-1].rule->kind != RULE_FRAME_POINTER ||
	    !walk_read_word(walk, frame[-1].fp - 8, &own_sp) || own_sp <= sp ||
	    own_sp - sp > MOST_ARGUMENT_BYTES || own_sp % 16)
		return false;
	if (!walk_is_generated(walk, frame - 1))
		return false;
	frame->sp = own_sp;
	if (walk_apply(walk, rule) == STEP_TAKEN)
		return true;
	vec_last(&walk->frames)->sp = sp;
	return false;
}

enum step walk_step(struct walk *walk)
{
	const struct rule *rule = vec_last(&walk->frames)->rule;
	if (G_UNLIKELY(rule->kind == RULE_UNSTUDIED))
		rule = vec_last(&walk->frames)->rule = walk_study(walk);
	if (G_UNLIKELY(rule->kind == RULE_TRACED) && step_from_adapter(walk, rule))
		return STEP_TAKEN;
	if (G_LIKELY(rule->kind < RULE_ROOT))
		return walk_apply(walk, rule);
	walk->left_copy = false;
	if (rule->kind == RULE_GO_SYSTEM_STACK || rule->kind == RULE_GO_CALLS_C)
		return walk_to_goroutine(walk);
	return rule->kind == RULE_ROOT ? STEP_ROOT : STEP_FAILED;
}
