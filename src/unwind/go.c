/* Go code, which has its own table of frame sizes and moves between stacks. */
#include "binary/go/pclntab.h"
#include "unwind/walk.h"

#include <elf.h>

#define SYSTEM_STACK "runtime.systemstack"

static bool is_one_of(const char *name, const char *const *names)
{
	return g_str_has_prefix(name, "runtime.") &&
	       g_strv_contains(names, name + strlen("runtime."));
}

const struct rule *go_rule(struct rules *rules, struct binary *binary, uint64_t address)
{
	/* The last two give up the goroutine, and start afresh at the top of the system stack. */
	static const char *const roots[] = {"goexit", "mstart",	   "rt0_go", "sigtramp",
					    "mcall",  "morestack", NULL};
	const struct register_layout *layout = rules->code.layout;
	struct go_frame frame;
	if (!binary_go_frame(binary, address, &frame) || frame.sp_delta < 0 ||
	    frame.sp_delta > INT32_MAX - 16)
		return NULL;
	if ((frame.flags & GO_TOP_FRAME) || is_one_of(frame.name, roots))
		return rules_intern(rules, RULE_ROOT, NULL);

	int32_t size = frame.sp_delta, word = layout->word_size;
	bool to_system = strcmp(frame.name, SYSTEM_STACK) == 0,
	     to_c = strcmp(frame.name, "runtime.asmcgocall") == 0;
	/* cgocallback lays out its frames on both stacks so that their sizes hold. */
	bool moves = to_system || to_c ||
		     ((frame.flags & GO_WRITES_STACK_POINTER) &&
		      strcmp(frame.name, "runtime.cgocallback") != 0);
	if (moves && size && layout->machine != EM_386) {
		struct cfi_row row = rules_intern(rules, RULE_FRAME_POINTER, NULL)->row;
		return rules_intern(rules, RULE_GO, &row);
	}
	if ((to_system || to_c) && address != frame.entry)
		return rules_intern(rules, to_c ? RULE_GO_CALLS_C : RULE_GO_SYSTEM_STACK, NULL);
	if (strcmp(frame.name, "runtime.gogo") == 0 || strcmp(frame.name, "gogo") == 0)
		return rules_intern(rules, RULE_ROOT, NULL); /* it is between two stacks */

	struct cfi_row row = {.cfa_register = layout->sp, .return_address = layout->return_address};
	if (layout->machine == EM_AARCH64) {
		row.cfa_offset = size;
		if (size) {
			row.rules[ARM64_LR] = (struct cfi_rule){CFI_AT_OFFSET, -size};
			row.rules[ARM64_FP] = (struct cfi_rule){CFI_AT_OFFSET, -size - word};
		}
	} else {
		row.cfa_offset = size + word;
		row.rules[layout->pc] = (struct cfi_rule){CFI_AT_OFFSET, -word};
		if (size && layout->machine == EM_X86_64)
			row.rules[layout->fp] = (struct cfi_rule){CFI_AT_OFFSET, -2 * word};
	}
	return rules_intern(rules, RULE_GO, &row);
}

/*
 * Before Go 1.21 these functions have no frame, so the frame pointer is still their caller's. The
 * return address is the one in the slot that makes the caller's frame end at that record.
 */
enum step walk_to_goroutine(struct walk *walk)
{
	enum { LARGEST_FRAME = 4096 };
	const struct walk_frame frame = *vec_last(&walk->frames);
	if (!frame.fp_known || walk->layout->machine != EM_X86_64)
		return STEP_FAILED;
	for (uint64_t distance = 8, pc, callee; distance < LARGEST_FRAME; distance += 8) {
		uint64_t slot = frame.fp - distance;
		if (!walk_read_word(walk, slot, &pc))
			break;
		const struct site *site = rules_site(walk->rules, pc - 1);
		if (!site || site->rule->kind != RULE_GO ||
		    slot + 8 + (uint64_t)site->rule->row.cfa_offset != frame.fp + 16)
			continue;
		const struct rule *rule = site->rule;
		if (code_call_before(&walk->rules->code, pc, &callee) == CALL_DIRECT &&
		    frame.pc - callee < 512) {
			vec_push(&walk->frames, (struct walk_frame){.pc = pc,
								    .sp = slot + 8,
								    .fp = frame.fp,
								    .rule = rule,
								    .fp_known = true});
			return ++walk->stack_switches > MAX_STACK_SWITCHES ? STEP_FAILED
									   : STEP_TAKEN;
		}
	}
	return STEP_FAILED;
}

bool go_hidden_caller(struct walk *walk, const struct rule *rule, uint64_t return_address,
		      uint64_t *address)
{
	bool is_go = rule->kind == RULE_GO || rule->kind == RULE_GO_SYSTEM_STACK ||
		     rule->kind == RULE_GO_CALLS_C;
	return is_go && walk->layout->machine == EM_X86_64 &&
	       code_call_before(&walk->rules->code, return_address, address) == CALL_DIRECT;
}

bool go_starts_system_stack(struct walk *walk)
{
	const struct walk_frame *last = vec_last(&walk->frames);
	struct code_region region;
	struct go_frame frame;
	return (last->rule->kind == RULE_GO || last->rule->kind == RULE_GO_SYSTEM_STACK) &&
	       code_find(&walk->rules->code, walk_frame_address(last), &region) && region.binary &&
	       binary_go_frame(region.binary, walk_frame_address(last) - region.bias, &frame) &&
	       strcmp(frame.name, SYSTEM_STACK) == 0;
}
