#include "unwind/call_fit.h"

enum { LONGEST_SCAN = 8192, LONGEST_FUNCTION = 64 << 10, MAX_CALLEES = 8, FIT_BITS = 10 };

struct known_fit {
	uint64_t callee, pc;
	uint32_t version;
	enum call_fit fit;
};

/* The functions that a call may have led to, by tail calls. */
struct callees {
	uint64_t starts[MAX_CALLEES];
	unsigned count;
	bool has_more, has_indirect;
};

static void add_callee(struct callees *callees, uint64_t start)
{
	for (unsigned i = 0; i < callees->count; i++)
		if (callees->starts[i] == start)
			return;
	if (callees->count < MAX_CALLEES)
		callees->starts[callees->count++] = start;
	else
		callees->has_more = true;
}

/*
 * Reads the function at `start` from top to bottom, and returns whether it holds `pc`. Where no
 * unwind entry gives its end, that is the first return or jump that no branch leads past.
 */
static bool scan_function(struct code_reader *code, uint64_t start, uint64_t pc,
			  struct callees *callees)
{
	uint64_t entry_start = start, end = start + LONGEST_SCAN, reached = start;
	bool bounded = code_function(code, start, &entry_start, &end);
	if (bounded && pc >= start && pc < end)
		return true;
	struct instruction in;
	for (uint64_t at = start; at < end; at += in.size) {
		if (!code_decode(code, at, &in)) {
			callees->has_indirect = true;
			return false;
		}
		if (pc - at < in.size)
			return true;
		if (at - start > LONGEST_SCAN - LONGEST_INSTRUCTION - 1) {
			callees->has_more = true;
			return !bounded && pc - start < LONGEST_FUNCTION;
		}
		bool stays = in.target >= entry_start &&
			     in.target < (bounded ? end : start + LONGEST_FUNCTION);
		/* An indexed jump is a switch, whose cases follow. */
		bool is_table = in.flow == FLOW_JUMP && !in.target && in.sum.index != NO_REGISTER;
		if (in.flow == FLOW_JUMP && !in.target)
			callees->has_indirect |= !is_table;
		else if (in.flow == FLOW_BRANCH && stays)
			reached = MAX(reached, in.target);
		else if ((in.flow == FLOW_JUMP || in.flow == FLOW_BRANCH) &&
			 !(stays && (bounded || in.target <= MAX(at, reached))))
			add_callee(callees, in.target);
		if (!bounded && !is_table && (in.flow == FLOW_JUMP || in.flow == FLOW_STOP) &&
		    at >= reached)
			break;
	}
	return false;
}

static enum call_fit fit_callee(struct code_reader *code, uint64_t start, uint64_t pc)
{
	struct callees callees = {{start}, 1};
	for (unsigned i = 0; i < callees.count; i++)
		if (scan_function(code, callees.starts[i], pc, &callees))
			return i ? FIT_POSSIBLE : FIT_NAMED;
	return callees.has_indirect ? FIT_POSSIBLE : callees.has_more ? FIT_UNLIKELY : FIT_NONE;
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
					    fit_callee(code, callee, pc)};
	return known->fit;
}
