/* Frames whose code has no rules: what the stack itself shows about them. */
#include "base/cursor.h"
#include "unwind/call_fit.h"
#include "unwind/trace.h"
#include "unwind/walk.h"

#include <elf.h>

enum {
	MAX_SEARCH_BYTES = 128 << 10,
	MAX_CANDIDATES = 256,
	MAX_FAILED_TRIALS = 512,
	MAX_TRIAL_STEPS = 48,
	MAX_SAVE_AREA = 128,
	SMALL_FRAME = 32,
	CHECKED_CALLS = 8,
	NEARBY = 4096,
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

static const struct rule *trace_rule(struct walk *walk, bool registers_hold)
{
	const struct walk_frame *frame = vec_last(&walk->frames);
	struct cfi_row row;
	if (!trace_to_return(&walk->rules->code, frame->pc, !frame->interrupted, &row))
		return NULL;
	/* Where both are right, the frame pointer is still right if a callee moves sp. */
	struct cfi_rule saved = row.rules[walk->layout->fp];
	if (registers_hold && walk->layout->machine == EM_X86_64 && frame->fp_known &&
	    row.cfa_register == walk->layout->sp && saved.kind == CFI_AT_OFFSET &&
	    saved.value == -16 && frame->sp + (uint64_t)row.cfa_offset == frame->fp + 16)
		return rules_intern(walk->rules, RULE_FRAME_POINTER, NULL);
	return rules_intern(walk->rules, RULE_TRACED, &row);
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
	/* The record is the cheaper proof, but on arm64 it does not give the stack pointer. */
	bool has_record = !walk->on_trial && owns_frame_record(walk);
	const struct rule *rule = has_record && walk->layout->machine != EM_AARCH64
					  ? NULL
					  : trace_rule(walk, !walk->on_trial);
	if (!rule)
		rule = rules_intern(rules, has_record ? RULE_FRAME_POINTER : RULE_NONE, NULL);
	/* Without the code, another stack may show more. */
	if (rule->kind != RULE_NONE || code_bytes(&rules->code, frame->pc).size)
		rules_learn(rules, walk_frame_address(frame), rule);
	return rule;
}

/* Frames left over from past calls can unwind too, but seldom as one chain of calls. */
static bool calls_fit(struct walk *walk, size_t first)
{
	for (size_t i = first; i < MIN(walk->frames.count, first + CHECKED_CALLS); i++) {
		const struct walk_frame *caller = &walk->frames.items[i], *callee = caller - 1;
		uint64_t target;
		if (!caller->interrupted &&
		    code_call_before(&walk->rules->code, caller->pc, &target) == CALL_DIRECT &&
		    call_fit(&walk->rules->code, caller->pc, walk_frame_address(callee)) ==
			    FIT_NONE)
			return false;
	}
	return true;
}

/*
 * Whether the stack goes on from the caller that was just added: to its root, or a good way. If the
 * caller has no rule either, that is left to the rest of the walk, given `may_defer`. With
 * `only_files`, it must not lead back to generated code.
 */
static bool rest_unwinds(struct walk *walk, bool may_defer, bool only_files)
{
	size_t count = walk->frames.count;
	unsigned switches = walk->stack_switches, steps = 0;
	const struct rule *rule = vec_last(&walk->frames)->rule;
	enum step step;
	if (walk->failed_trials >= MAX_FAILED_TRIALS)
		return false;
	walk->on_trial = true;
	while ((step = walk_step(walk)) == STEP_TAKEN && ++steps < MAX_TRIAL_STEPS)
		continue;
	walk->on_trial = false;
	enum rule_kind last = vec_last(&walk->frames)->rule->kind;
	bool unwinds = step == STEP_TAKEN || last == RULE_ROOT ||
		       (last == RULE_NONE && (steps > 0 || may_defer)) ||
		       ((step == STEP_ROOT || walk->left_copy) && steps > 2) ||
		       code_is_entry_point(&walk->rules->code,
					   walk_frame_address(vec_last(&walk->frames)));
	unwinds = unwinds && calls_fit(walk, count);
	for (size_t i = count; only_files && unwinds && i < walk->frames.count; i++)
		unwinds = !walk_is_generated(walk, &walk->frames.items[i]);
	walk->frames.count = count;
	walk->stack_switches = switches;
	vec_last(&walk->frames)->rule = rule;
	walk->failed_trials += !unwinds;
	return unwinds;
}

bool walk_overrule(struct walk *walk)
{
	size_t count = walk->frames.count;
	const struct walk_frame frame = *vec_last(&walk->frames);
	const struct cfi_row *row = &frame.rule->row;
	bool is_entry_rule = row->cfa_register == walk->layout->sp && row->cfa_offset <= 8;
	if (frame.rule->kind != RULE_CFI || row->signal_frame ||
	    !(frame.interrupted || is_entry_rule))
		return false;
	const struct rule *rule = trace_rule(walk, false);
	if (rule && walk_apply(walk, rule) == STEP_TAKEN && calls_fit(walk, count) &&
	    rest_unwinds(walk, false, false)) {
		rules_learn(walk->rules, walk_frame_address(&frame), rule);
		return true;
	}
	walk->frames.count = count;
	*vec_last(&walk->frames) = frame;
	return false;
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

/* Assembly that uses the frame pointer for data has saved its caller's somewhere below `slot`. */
static bool find_saved_frame_pointer(struct walk *walk, uint64_t from, uint64_t slot)
{
	for (uint64_t at = slot - walk->layout->word_size; at >= from && slot - at < MAX_SAVE_AREA;
	     at -= walk->layout->word_size) {
		struct walk_frame *caller = vec_last(&walk->frames);
		caller->fp_known = walk_read_word(walk, at, &caller->fp) && caller->fp > slot;
		if (caller->fp_known && rest_unwinds(walk, false, false))
			return true;
	}
	return false;
}

struct search {
	const struct rule *own; /* the frame's rule, if it lacks only the frame pointer's value */
	uint64_t start, end;
	enum call_fit least;
	bool may_defer; /* as for rest_unwinds */
};

static bool try_slot(struct walk *walk, const struct search *search, uint64_t slot, bool only_files)
{
	size_t count = walk->frames.count;
	struct walk_frame before = *vec_last(&walk->frames);
	if (step_through(walk, search->own, slot) == STEP_TAKEN &&
	    (rest_unwinds(walk, search->may_defer, only_files) ||
	     (!search->own && !only_files && find_saved_frame_pointer(walk, before.sp, slot))))
		return true;
	walk->frames.count = count;
	*vec_last(&walk->frames) = before;
	return false;
}

static bool search_slots(struct walk *walk, const struct search *search)
{
	const struct walk_frame frame = *vec_last(&walk->frames);
	bool in_generated_code = walk_is_generated(walk, &frame);
	unsigned candidates = 0;
	for (uint64_t slot = search->start, pc; slot < search->end && candidates < MAX_CANDIDATES;
	     slot += walk->layout->word_size) {
		if (!walk_read_word(walk, slot, &pc)) {
			slot = (slot | (CODE_PAGE_SIZE - 1)) + 1 -
			       walk->layout->word_size; /* a hole */
			continue;
		}
		const struct site *site = is_code(walk, pc) ? walk_return_site(walk, &pc) : NULL;
		if (!site)
			continue;
		candidates++;
		bool generated = site->generated;
		enum call_fit fit = call_fit(&walk->rules->code, pc, walk_frame_address(&frame));
		/* A runtime's frames are littered by its calls to libraries, which unwind to it. */
		bool only_files = in_generated_code && !generated && fit != FIT_NAMED &&
				  slot - frame.sp > SMALL_FRAME;
		if (fit >= search->least && try_slot(walk, search, slot, only_files))
			return true;
		/* Generated code may push a return address by hand, so this one could be right. */
		if (generated && fit < FIT_POSSIBLE && search->may_defer)
			break;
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
		uint64_t callee;
		bool is_own = code_call_before(&walk->rules->code, pc, &callee) == CALL_DIRECT &&
			      code_keeps_link_register(&walk->rules->code, callee, frame->pc);
		bool is_far = frame->pc - pc + NEARBY > 2 * NEARBY;
		struct cfi_row row = {.cfa_register = ARM64_SP, .return_address = ARM64_LR};
		return (is_own ||
			(is_far && call_fit(&walk->rules->code, pc, frame->pc) >= FIT_POSSIBLE)) &&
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

/* A coroutine library's stub calls the coroutine through a register, and traps if that returns. */
static bool starts_coroutine(struct walk *walk, const struct walk_frame *frame)
{
	struct code_reader *code = &walk->rules->code;
	uint64_t callee;
	if (frame->interrupted || walk_is_generated(walk, frame) ||
	    code_call_before(code, frame->pc, &callee) != CALL_INDIRECT)
		return false;
	struct bytes next = code_bytes(code, frame->pc);
	if (walk->layout->machine != EM_AARCH64) /* ud2 or hlt */
		return bytes_start_with(next, "\x0f\x0b", 2) || bytes_start_with(next, "\xf4", 1);
	struct cursor cursor = cursor_over(next, G_BYTE_ORDER == G_BIG_ENDIAN);
	return (cursor_u32(&cursor) & 0xffe0001f) == 0xd4200000; /* brk */
}

enum step walk_search(struct walk *walk)
{
	const struct walk_frame frame = *vec_last(&walk->frames);
	struct search search = {.start = frame.sp,
				.end = frame.sp + MAX_SEARCH_BYTES,
				.least = FIT_POSSIBLE,
				.may_defer = true};
	if (!frame.fp_known && frame.rule->has_frame_record &&
	    frame.rule->row.cfa_register == walk->layout->fp) {
		uint64_t function, function_end;
		if (code_function(&walk->rules->code, walk_frame_address(&frame), &function,
				  &function_end))
			search.start += trace_prologue(&walk->rules->code, function, frame.pc);
		search.end = search.start + MAX_SEARCH_BYTES;
		search.own = frame.rule;
		search.least = FIT_NAMED;
		if (search_slots(walk, &search))
			return STEP_TAKEN;
		search.least = FIT_POSSIBLE;
		return search_slots(walk, &search) ? STEP_TAKEN : STEP_FAILED;
	}
	const struct site *site = rules_site(walk->rules, walk_frame_address(&frame));
	/* A file that is not at hand most likely has rules, and no frame pointers. */
	if (frame.rule->kind <= RULE_GO || !site || (!site->has_file && !site->generated))
		return STEP_FAILED;
	if (frame.rule->kind == RULE_TRACED && site->generated) {
		/* The code may have been replaced. If not, it keeps no record to fall back on. */
		rules_learn(walk->rules, site->address,
			    rules_intern(walk->rules, RULE_UNSTUDIED, NULL));
		const struct rule *rule = vec_last(&walk->frames)->rule = walk_study(walk);
		if (rule->kind != RULE_NONE)
			return walk_step(walk);
	}
	if (frame.interrupted && step_from_frameless(walk))
		return STEP_TAKEN;

	uint64_t word;
	if (read_frame_record(walk, &word)) {
		/* Among frames that keep records, other addresses are left over from past calls. */
		site = walk_return_site(walk, &word);
		search.least = site && site->rule->kind == RULE_CFI ? FIT_POSSIBLE : FIT_NAMED;
		search.end = MIN(search.end, frame.fp);
		search.may_defer = false;
		if (walk->layout->machine != EM_AARCH64 && search_slots(walk, &search))
			return STEP_TAKEN;
		return walk_apply(walk, rules_intern(walk->rules, RULE_FRAME_POINTER, NULL));
	}
	if (search_slots(walk, &search))
		return STEP_TAKEN;
	return starts_coroutine(walk, &frame) ? STEP_ROOT : STEP_FAILED;
}
