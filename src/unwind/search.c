/* Frames whose code has no rules: what the stack itself shows about them. */
#include "unwind/trace.h"
#include "unwind/walk.h"

#include <elf.h>

enum {
	MAX_SEARCH_BYTES = 128 << 10,
	MAX_CANDIDATES = 256,
	MAX_TRIAL_STEPS = 48,
	LONGEST_FUNCTION = 64 << 10,
	LONGEST_FORWARDER = 512,
};

static bool is_code(struct walk *walk, uint64_t pc)
{
	struct code_region region;
	if (walk->layout->machine == EM_AARCH64 && pc >> 48)
		return walk_return_site(walk, &pc);
	return code_find(&walk->rules->code, pc - 1, &region);
}

/* The return address in what the frame pointer points at, if that looks like a frame record. */
static bool read_frame_record(struct walk *walk, uint64_t *pc)
{
	const struct walk_frame *frame = vec_last(&walk->frames);
	unsigned word = walk->layout->word_size;
	return frame->fp_known && frame->fp >= frame->sp && frame->fp % word == 0 &&
	       walk_read_word(walk, frame->fp + word, pc) && is_code(walk, *pc);
}

/* A record is the frame's own, and no caller's, if nothing below it could be a return address. */
static bool owns_frame_record(struct walk *walk)
{
	const struct walk_frame *frame = vec_last(&walk->frames);
	uint64_t value;
	if (!read_frame_record(walk, &value) || frame->fp - frame->sp > MAX_SEARCH_BYTES)
		return false;
	if (frame->interrupted && walk->layout->return_address != walk->layout->pc)
		return false;
	for (uint64_t slot = frame->sp; slot <= frame->fp; slot += walk->layout->word_size)
		if (!walk_read_word(walk, slot, &value) || is_code(walk, value))
			return false;
	return true;
}

const struct rule *walk_study(struct walk *walk)
{
	const struct walk_frame *frame = vec_last(&walk->frames);
	struct rules *rules = walk->rules;
	const struct site *site = rules_site(rules, walk_frame_address(frame));
	if (site && site->rule->kind != RULE_UNSTUDIED)
		return site->rule; /* an inner frame of this walk was here too */
	if (site && site->generated)
		code_forget(&rules->code, frame->pc);
	const struct rule *rule;
	struct cfi_row row;
	if (owns_frame_record(walk)) {
		rule = rules_intern(rules, RULE_FRAME_POINTER, NULL);
	} else if (trace_to_return(&rules->code, frame->pc, !frame->interrupted, &row)) {
		struct cfi_rule saved = row.rules[walk->layout->fp];
		/* Where both are right, the frame pointer is still right if a callee moves sp. */
		bool agrees = walk->layout->machine == EM_X86_64 && frame->fp_known &&
			      row.cfa_register == walk->layout->sp && saved.kind == CFI_AT_OFFSET &&
			      saved.value == -16 &&
			      frame->sp + (uint64_t)row.cfa_offset == frame->fp + 16;
		rule = agrees ? rules_intern(rules, RULE_FRAME_POINTER, NULL)
			      : rules_intern(rules, RULE_TRACED, &row);
	} else {
		rule = rules_intern(rules, RULE_NONE, NULL);
		if (!code_bytes(&rules->code, frame->pc).size)
			return rule; /* another stack may show more */
	}
	rules_learn(rules, walk_frame_address(frame), rule);
	return rule;
}

/* Whether the stack goes on from the caller that was just added: to its root, or a good way. */
static bool rest_unwinds(struct walk *walk)
{
	size_t count = walk->frames.count;
	unsigned switches = walk->stack_switches, steps = 0;
	const struct rule *rule = vec_last(&walk->frames)->rule;
	enum step step = STEP_TAKEN;
	while (steps < MAX_TRIAL_STEPS && step == STEP_TAKEN) {
		/* Nothing is learned on trial, where the registers may be wrong. */
		enum rule_kind kind = vec_last(&walk->frames)->rule->kind;
		if (kind == RULE_UNSTUDIED || kind == RULE_NONE)
			break;
		step = walk_step(walk);
		steps += step == STEP_TAKEN;
	}
	bool unwinds = step == STEP_TAKEN ? steps > 0
		       : step == STEP_ROOT
			       ? vec_last(&walk->frames)->rule->kind == RULE_ROOT || steps > 1
			       : walk->left_copy && steps > 2;
	walk->frames.count = count;
	walk->stack_switches = switches;
	vec_last(&walk->frames)->rule = rule;
	return unwinds;
}

/* How well a call fits the function that it is supposed to have led to. */
enum fit { FIT_NONE, FIT_POSSIBLE, FIT_NAMED };

/* Whether the function at `start` may end in a jump to `pc`'s: a tail call, or a PLT entry. */
static bool may_forward(struct code_reader *code, uint64_t start, uint64_t end, uint64_t pc)
{
	for (uint64_t at = start; at < MIN(end, start + LONGEST_FORWARDER);) {
		struct instruction instruction;
		if (!code_decode(code, at, &instruction))
			return true;
		uint64_t target = instruction.target;
		if ((instruction.flow == FLOW_JUMP || instruction.flow == FLOW_BRANCH) &&
		    (!target ||
		     ((target < start || target >= end) && pc - target < LONGEST_FUNCTION)))
			return true;
		at += instruction.size;
	}
	return false;
}

static enum fit fit_of_call(struct walk *walk, uint64_t return_address, uint64_t pc)
{
	struct code_reader *code = &walk->rules->code;
	uint64_t callee, start, end;
	enum call_kind call = code_call_before(code, return_address, &callee);
	if (call != CALL_DIRECT)
		return call == CALL_INDIRECT ? FIT_POSSIBLE : FIT_NONE;
	if (code_function(code, callee, &start, &end)) {
		if (pc >= callee && pc < end)
			return FIT_NAMED;
	} else if (pc - callee < LONGEST_FUNCTION && !code_function(code, pc, &start, &end)) {
		return return_address > callee && return_address <= pc ? FIT_NONE : FIT_NAMED;
	} else {
		end = callee + 16;
	}
	return may_forward(code, callee, end, pc) ? FIT_POSSIBLE : FIT_NONE;
}

/*
 * Steps to a caller whose return address is in `slot`. `own` is the frame's rule if it has one that
 * lacks only the frame pointer's value.
 */
static enum step step_through(struct walk *walk, const struct rule *own, uint64_t slot)
{
	const struct register_layout *layout = walk->layout;
	struct walk_frame *frame = vec_last(&walk->frames);
	if (own || layout->machine == EM_AARCH64) {
		frame->fp = slot - layout->word_size;
		frame->fp_known = true;
		return walk_apply(walk,
				  own ? own : rules_intern(walk->rules, RULE_FRAME_POINTER, NULL));
	}
	/* The rule is the same for every slot, so that searches do not fill the cache. */
	struct cfi_row row = rules_intern(walk->rules, RULE_FRAME_POINTER, NULL)->row;
	row.cfa_register = layout->sp;
	row.cfa_offset = layout->word_size;
	row.rules[layout->fp] = (struct cfi_rule){CFI_SAME};
	frame->sp = slot;
	return walk_apply(walk, rules_intern(walk->rules, RULE_TRACED, &row));
}

static bool try_slot(struct walk *walk, const struct rule *own, uint64_t slot)
{
	size_t count = walk->frames.count;
	struct walk_frame before = *vec_last(&walk->frames);
	if (step_through(walk, own, slot) == STEP_TAKEN) {
		/* The frame may have used the frame pointer for data; then the caller's is lost. */
		struct walk_frame *caller = vec_last(&walk->frames);
		if (rest_unwinds(walk))
			return true;
		caller = vec_last(&walk->frames);
		if (!own && caller->rule->has_frame_record && caller->rule->kind == RULE_CFI) {
			for (uint64_t at = before.sp; at < slot && at < before.sp + 4096;
			     at += walk->layout->word_size) {
				caller = vec_last(&walk->frames);
				caller->fp_known =
					walk_read_word(walk, at, &caller->fp) && caller->fp > slot;
				if (caller->fp_known && rest_unwinds(walk))
					return true;
			}
		}
	}
	walk->frames.count = count;
	*vec_last(&walk->frames) = before;
	return false;
}

/* Tries the slots from the stack pointer up to `end` whose call fits at least as well as `least`.
 */
static bool search_slots(struct walk *walk, const struct rule *own, uint64_t end, enum fit least,
			 bool *saw_call)
{
	const struct walk_frame frame = *vec_last(&walk->frames);
	unsigned candidates = 0;
	for (uint64_t slot = frame.sp, pc; slot < end && candidates < MAX_CANDIDATES;
	     slot += walk->layout->word_size) {
		if (!walk_read_word(walk, slot, &pc) || !is_code(walk, pc) ||
		    !walk_return_site(walk, &pc))
			continue;
		candidates++;
		*saw_call = true;
		if (fit_of_call(walk, pc, walk_frame_address(&frame)) >= least &&
		    try_slot(walk, own, slot))
			return true;
	}
	return false;
}

/* The function has not made a frame yet, has taken it down, or never makes one. */
static bool step_from_frameless(struct walk *walk)
{
	const struct register_layout *layout = walk->layout;
	struct walk_frame *frame = vec_last(&walk->frames);
	uint64_t pc, slot = frame->sp;
	if (layout->machine == EM_AARCH64) {
		if (!walk_register(walk, walk->frames.count - 1, ARM64_LR, 0, &pc) ||
		    !walk_return_site(walk, &pc))
			return false;
		/* After a call, lr points into the function itself. */
		enum fit fit = fit_of_call(walk, pc, frame->pc);
		struct cfi_row row = {.cfa_register = ARM64_SP, .return_address = ARM64_LR};
		return (fit == FIT_NAMED ||
			(fit == FIT_POSSIBLE && frame->pc - pc + 4096 > 8192)) &&
		       walk_apply(walk, rules_intern(walk->rules, RULE_TRACED, &row)) == STEP_TAKEN;
	}
	if (walk_read_word(walk, slot, &pc) && frame->fp_known && pc == frame->fp)
		slot += layout->word_size;
	if (!walk_read_word(walk, slot, &pc) || !is_code(walk, pc))
		return false;
	/* Callers that have rules are left to the search, which can check them. */
	const struct site *site = walk_return_site(walk, &pc);
	uint64_t callee;
	return site && site->rule->kind != RULE_CFI &&
	       code_call_before(&walk->rules->code, pc, &callee) >= CALL_INDIRECT &&
	       step_through(walk, NULL, slot) == STEP_TAKEN;
}

enum step walk_search(struct walk *walk)
{
	const struct walk_frame frame = *vec_last(&walk->frames);
	uint64_t end = frame.sp + MAX_SEARCH_BYTES, record_pc;
	bool saw_call = false;
	if (!frame.fp_known && frame.rule->has_frame_record &&
	    frame.rule->row.cfa_register == walk->layout->fp) {
		bool found = search_slots(walk, frame.rule, end, FIT_NAMED, &saw_call) ||
			     search_slots(walk, frame.rule, end, FIT_POSSIBLE, &saw_call);
		return found ? STEP_TAKEN : STEP_FAILED;
	}
	const struct site *site = rules_site(walk->rules, walk_frame_address(&frame));
	/* A file that is not at hand most likely has rules, and no frame pointers. */
	if (frame.rule->kind <= RULE_GO || !site || (!site->has_file && !site->generated))
		return STEP_FAILED;
	if (frame.interrupted && step_from_frameless(walk))
		return STEP_TAKEN;

	if (read_frame_record(walk, &record_pc)) {
		/* Among frames that keep records, other addresses are left over from past calls. */
		site = walk_return_site(walk, &record_pc);
		enum fit least = site && site->rule->kind == RULE_CFI ? FIT_POSSIBLE : FIT_NAMED;
		if (walk->layout->machine != EM_AARCH64 &&
		    search_slots(walk, NULL, MIN(end, frame.fp), least, &saw_call))
			return STEP_TAKEN;
		return walk_apply(walk, rules_intern(walk->rules, RULE_FRAME_POINTER, NULL));
	}
	if (search_slots(walk, NULL, end, FIT_POSSIBLE, &saw_call))
		return STEP_TAKEN;
	/* The code that starts a thread clears the frame pointer. */
	bool is_first = frame.fp_known && !frame.fp && !frame.interrupted && !saw_call &&
			walk_read_word(walk, frame.sp, &record_pc);
	return is_first ? STEP_ROOT : STEP_FAILED;
}
