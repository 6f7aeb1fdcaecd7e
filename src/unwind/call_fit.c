#include "unwind/call_fit.h"

enum { LONGEST_SCAN = 8192, NEARBY = 64 << 10, FIT_BITS = 10 };

struct known_fit {
	uint64_t callee, pc;
	uint32_t version;
	enum call_fit fit;
};

/*
 * Reads the function at `start` from top to bottom. Where no unwind entry gives its end, that is
 * the first return or jump that no branch leads past.
 */
static enum call_fit scan_callee(struct code_reader *code, uint64_t start, uint64_t pc)
{
	uint64_t entry_start, end = start + LONGEST_SCAN, reached = start;
	bool bounded = code_function(code, start, &entry_start, &end);
	if (bounded && pc >= start && pc < end)
		return FIT_NAMED;
	enum call_fit fit = FIT_NONE;
	struct instruction in;
	for (uint64_t at = start; at < MIN(end, start + LONGEST_SCAN); at += in.size) {
		if (!code_decode(code, at, &in))
			return FIT_POSSIBLE;
		if (pc - at < in.size)
			return FIT_NAMED;
		bool jumps = in.flow == FLOW_JUMP || in.flow == FLOW_BRANCH;
		bool stays = in.target >= start && in.target < end;
		/* A branch out of a function is mostly to its own cold part. */
		bool is_near = pc - in.target + NEARBY < 2 * NEARBY;
		if (jumps && !(bounded && stays) && (is_near || (in.flow == FLOW_JUMP && !stays)))
			fit = FIT_POSSIBLE;
		if (in.flow == FLOW_BRANCH && stays)
			reached = MAX(reached, in.target);
		if (!bounded && (in.flow == FLOW_JUMP || in.flow == FLOW_STOP) && at >= reached)
			return fit;
	}
	return !bounded && pc - start < NEARBY ? FIT_POSSIBLE : fit;
}

enum call_fit call_fit(struct code_reader *code, uint64_t return_address, uint64_t pc)
{
	uint64_t callee;
	enum call_kind call = code_call_before(code, return_address, &callee);
	if (call != CALL_DIRECT)
		return call == CALL_INDIRECT ? FIT_POSSIBLE : FIT_NONE;
	if (!code->fits)
		code->fits = g_new0(struct known_fit, 1 << FIT_BITS);
	struct known_fit *known =
		&code->fits[(callee * 31 + pc) * 0x9e3779b97f4a7c15U >> (64 - FIT_BITS)];
	if (known->callee != callee || known->pc != pc || known->version != code->target->version)
		*known = (struct known_fit){callee, pc, code->target->version,
					    scan_callee(code, callee, pc)};
	return known->fit;
}
