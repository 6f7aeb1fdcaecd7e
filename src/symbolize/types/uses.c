/* Tells apart fields that share their bytes, by what the code around an access does. */
#include "symbolize/types/function.h"

enum { REACH = 16 };

/* A register holds `bits` of the loaded word, moved left by `shift`. */
struct loaded_bits {
	uint64_t bits;
	int shift;
};

static uint64_t shifted(uint64_t bits, int left)
{
	return left <= -64 || left >= 64 ? 0 : left < 0 ? bits >> -left : bits << left;
}

static uint64_t word_bits(const struct instruction *access)
{
	return shifted(1, access->width * 8) - 1;
}

static bool same_place(const struct instruction *a, const struct instruction *b)
{
	return a->memory && b->memory && a->sum.base == b->sum.base &&
	       a->sum.index == b->sum.index && a->sum.displacement == b->sum.displacement;
}

static uint32_t registers_read(const struct instruction *at)
{
	return register_bit(at->sum.base) | register_bit(at->sum.index) | at->read;
}

/* Follows a move, shift or mask of one register. False for any other instruction. */
static bool narrow(const struct instruction *at, const struct loaded_bits *held,
		   struct loaded_bits *result)
{
	uint64_t kept = at->is_narrow ? UINT32_MAX : UINT64_MAX;
	bool is_sum = at->operation == OP_SUM && !at->sum.displacement;
	if (at->operation == OP_MASK || at->operation == OP_EXTRACT) {
		*result = held[at->sum.base % GENERAL_REGISTERS];
		result->shift += at->sum.scale;
		kept &= at->sum.displacement;
	} else if (is_sum && at->sum.index == NO_REGISTER && at->sum.base != NO_REGISTER) {
		*result = held[at->sum.base];
	} else if (is_sum && at->sum.base == NO_REGISTER && at->sum.index != NO_REGISTER &&
		   at->sum.scale > 0 && !(at->sum.scale & (at->sum.scale - 1))) {
		*result = held[at->sum.index];
		result->shift += __builtin_ctz(at->sum.scale);
	} else {
		return false;
	}
	result->bits &= shifted(kept, -result->shift);
	return true;
}

/*
 * The bits of a loaded word that reach any other use. If the word is stored back, those that were
 * cleared on the way instead.
 */
static uint64_t follow_load(const struct instruction *load, const struct instruction *end,
			    uint64_t kept)
{
	struct loaded_bits held[GENERAL_REGISTERS] = {0};
	uint64_t all = word_bits(load), used = 0, cleared = all & ~kept;
	uint32_t pending = register_bit(load->first); /* not read since they were written */
	held[load->first].bits = all & kept;
	for (const struct instruction *at = load + 1; at < end; at++) {
		if (same_place(at, load) && at->memory == MEMORY_STORE)
			return cleared;
		struct loaded_bits result = {0};
		uint32_t reads = registers_read(at);
		pending &= ~reads;
		if (narrow(at, held, &result)) {
			if (at->operation == OP_MASK && !result.shift &&
			    held[at->sum.base].bits == all)
				cleared = all & ~result.bits;
		} else {
			for (; reads; reads &= reads - 1) {
				struct loaded_bits *source = &held[__builtin_ctz(reads)];
				used |= source->bits &
					(at->bits ? shifted(at->bits, -source->shift) : all);
			}
			if (at->bits && at->written &&
			    held[at->first % GENERAL_REGISTERS].bits == all)
				cleared = all & at->bits;
		}
		for (uint32_t left = at->written; left; left &= left - 1)
			held[__builtin_ctz(left)] = result;
		pending |= at->written;
	}
	for (; pending; pending &= pending - 1)
		used |= held[__builtin_ctz(pending)].bits;
	return used;
}

static bool is_word_load(const struct instruction *at)
{
	return (at->operation == OP_LOAD || at->operation == OP_LOAD_MASK) &&
	       at->first != NO_REGISTER;
}

uint64_t bits_wanted(const struct flow_graph *graph, uint32_t index)
{
	const struct flow_block *block = &graph->blocks.items[graph->block_of.items[index]];
	const struct instruction *all = graph->instructions.items, *at = &all[index];
	const struct instruction *start = &all[MAX(block->first, index - MIN(index, REACH))];
	const struct instruction *end = &all[MIN(block->end, index + REACH)];
	if (at->bits)
		return at->bits & word_bits(at);
	if (at->operation == OP_STORE)
		while (at > start && (!is_word_load(at) || !same_place(at, &all[index])))
			at--;
	if (!is_word_load(at) || !same_place(at, &all[index]))
		return 0;
	if (at->operation == OP_LOAD)
		return follow_load(at, end, UINT64_MAX);
	for (const struct instruction *mask = at; mask-- > start;)
		if (mask->written & register_bit(at->first))
			return mask->operation == OP_SUM && !registers_read(mask)
				       ? follow_load(at, end, mask->sum.displacement)
				       : 0;
	return 0;
}

static enum use use_by(const struct instruction *at, uint32_t holders)
{
	bool is_base = holders & register_bit(at->sum.base);
	bool is_index = holders & register_bit(at->sum.index);
	if (at->operation == OP_MULTIPLY)
		return is_index || holders & register_bit(at->second) ? USE_NUMBER : USE_UNKNOWN;
	if (is_index && at->sum.scale > 1)
		return USE_NUMBER;
	/* A large displacement may be the address of an array. */
	return is_base && at->memory && at->sum.index == NO_REGISTER &&
			       llabs(at->sum.displacement) < 4096
		       ? USE_ADDRESS
		       : USE_UNKNOWN;
}

/* It follows one path, which stays in a loop where it can. */
enum use loaded_value_use(const struct flow_graph *graph, uint32_t index)
{
	const struct instruction *all = graph->instructions.items;
	if (all[index].operation == OP_LOAD_SCALE)
		return USE_NUMBER;
	uint32_t holders = all[index].operation == OP_LOAD ? register_bit(all[index].first) : 0;
	for (int steps = 0; holders && steps < 2 * REACH; steps++) {
		const struct flow_block *block = &graph->blocks.items[graph->block_of.items[index]];
		if (++index == block->end) {
			/* A block's edges are sorted by falling target. */
			if (!block->out_count)
				break;
			uint32_t next =
				graph->edges.items[block->first_out + block->out_count - 1].to;
			index = graph->blocks.items[next].first;
		}
		if (index == graph->instructions.count || all[index].flow == FLOW_CALL)
			break;
		const struct instruction *at = &all[index];
		enum use use = use_by(at, holders);
		if (use)
			return use;
		uint32_t sources = register_bit(at->sum.base) | register_bit(at->sum.index);
		bool is_copy = at->operation == OP_SUM && !at->sum.displacement &&
			       sources & holders && !(sources & (sources - 1));
		holders = is_copy ? holders | at->written : holders & ~at->written;
	}
	return USE_UNKNOWN;
}
