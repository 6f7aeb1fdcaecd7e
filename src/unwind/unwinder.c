#include "unwind/walk.h"

/* A frame has at least its return address on the stack, but for a few that are in registers. */
enum { SMALLEST_FRAME = 4, FRAMES_OFF_THE_STACK = 256 };

struct unwinder {
	struct rules rules;
	struct walk walk;
};

struct unwinder *unwinder_create(void)
{
	struct unwinder *unwinder = g_new0(struct unwinder, 1);
	rules_init(&unwinder->rules);
	unwinder->walk.rules = &unwinder->rules;
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (!unwinder)
		return;
	rules_deinit(&unwinder->rules);
	vec_deinit(&unwinder->walk.frames);
	g_free(unwinder);
}

/*
 * The position in the kernel's chain of the return address in the last frame's record, or 0. It
 * retraces the kernel's steps through the copy, as the kernel also follows what is not a record.
 */
static size_t find_in_chain(struct walk *walk)
{
	const struct unwind_sample *sample = walk->sample;
	const struct walk_frame *last = vec_last(&walk->frames);
	uint64_t fp = walk->frames.items[0].fp;
	if (!last->fp_known || !walk->frames.items[0].fp_known)
		return 0;
	for (size_t position = 1; position < sample->chain_length; position++) {
		uint64_t pc, chained = sample->chain[position];
		if (fp == last->fp)
			return position;
		if (!walk_read_word(walk, fp + walk->layout->word_size, &pc) ||
		    !walk_read_word(walk, fp, &fp) || (uint32_t)pc != (uint32_t)chained)
			break;
	}
	return 0;
}

/* Goes on past the end of the copy for as long as frames keep records. */
static bool follow_chain(struct walk *walk, InstructionList *out)
{
	const struct walk_frame *last = vec_last(&walk->frames);
	const struct rule *rule = last->rule;
	size_t position = find_in_chain(walk);
	if (!position)
		return false;
	/* In a prologue or an epilogue, the record is not the frame's own. */
	if (last->interrupted && rule->has_frame_record &&
	    rule->row.cfa_register != walk->layout->fp)
		return false;
	for (; position < walk->sample->chain_length; position++) {
		uint64_t pc = walk->sample->chain[position], hidden;
		if (!rule->has_frame_record) {
			if (!go_hidden_caller(walk, rule, pc, &hidden))
				break;
			vec_push(out, hidden);
		}
		const struct site *site = walk_return_site(walk, &pc);
		if (!site)
			break;
		vec_push(out, pc - 1);
		rule = site->rule;
		if (rule->kind == RULE_ROOT)
			return true;
	}
	return false;
}

/* Returns how the walk ended. `*trusted` is how many frames stand even if it failed. */
static enum step walk_to_end(struct walk *walk, size_t *trusted)
{
	*trusted = SIZE_MAX;
	size_t most = FRAMES_OFF_THE_STACK;
	array_for_each (piece, walk->sample->pieces, walk->sample->piece_count)
		most += piece->bytes.size / SMALLEST_FRAME;
	while (walk->frames.count < most) {
		enum step step = walk_step(walk);
		if (G_LIKELY(step == STEP_TAKEN))
			continue;
		const struct walk_frame last = *vec_last(&walk->frames);
		bool left_copy = walk->left_copy;
		size_t count = walk->frames.count;
		if (!left_copy && walk_overrule(walk))
			continue;
		if (step == STEP_ROOT ||
		    code_is_entry_point(&walk->rules->code, walk_frame_address(&last)))
			return STEP_ROOT;
		if (left_copy || last.rule->kind > RULE_NONE ||
		    (step = walk_search(walk)) != STEP_TAKEN) {
			*vec_last(&walk->frames) = last;
			if (left_copy)
				*trusted = SIZE_MAX;
			return step;
		}
		if (walk->frames.items[count - 1].rule->kind == RULE_TRACED)
			*trusted = MIN(*trusted, count);
	}
	return STEP_FAILED;
}

static void select_target(struct unwinder *unwinder, const struct unwind_target *target,
			  const struct register_layout *layout)
{
	unwinder->rules.code.target = target;
	unwinder->rules.code.layout = unwinder->walk.layout = layout;
}

bool unwinder_walk(struct unwinder *unwinder, const struct unwind_target *target,
		   const struct unwind_sample *sample, InstructionList *out)
{
	const struct register_layout *layout = sample->layout;
	const struct registers *registers = &sample->registers;
	struct walk *walk = &unwinder->walk;
	walk->left_copy = false;
	select_target(unwinder, target, layout);
	const struct site *site = rules_site(walk->rules, registers->value[layout->pc]);
	if (!site || !registers_have(registers, layout->sp)) {
		vec_push(out, registers->value[layout->pc]);
		return false;
	}
	walk->sample = sample;
	walk->piece = sample->piece_count ? sample->pieces[0] : (struct stack_piece){0};
	walk->piece_index = walk->frames.count = walk->stack_switches = walk->failed_trials = 0;
	vec_push(&walk->frames, (struct walk_frame){
					.pc = registers->value[layout->pc],
					.sp = registers->value[layout->sp],
					.fp = registers->value[layout->fp],
					.rule = site->rule,
					.fp_known = registers_have(registers, layout->fp),
					.interrupted = true,
				});

	size_t trusted;
	bool whole = walk_to_end(walk, &trusted) == STEP_ROOT;
	size_t count = whole ? walk->frames.count : MIN(trusted, walk->frames.count);
	vec_reserve(out, count);
	for (size_t i = 0; i < count; i++)
		out->items[out->count++] = walk_frame_address(&walk->frames.items[i]);
	if (whole || count < walk->frames.count)
		return whole;
	size_t walked = out->count;
	if (follow_chain(walk, out))
		return true;
	/*
	 * Go's system stack is a stack of its own, whether or not the goroutine can be seen.
	 * arm64's kernel ends its chain at a record that lies lower than the one before.
	 */
	if (out->count > walked + 2 || !go_starts_system_stack(walk))
		return false;
	out->count = walked;
	return true;
}

uint64_t unwinder_unread_frame_end(const struct unwinder *unwinder)
{
	const struct walk *walk = &unwinder->walk;
	if (!walk->left_copy)
		return 0;
	const struct walk_frame *last = vec_last(&walk->frames);
	return last->rule->kind == RULE_CFI ? last->cfa : 0;
}

bool unwinder_is_leaf(struct unwinder *unwinder, const struct unwind_target *target,
		      const struct register_layout *layout, uint64_t pc)
{
	select_target(unwinder, target, layout);
	const struct site *site = rules_site(&unwinder->rules, pc);
	return site && site->rule->kind <= RULE_GO && site->rule->return_address.kind == CFI_SAME;
}
