#include "arch/jump_table.h"

#include "base/cursor.h"

/* A table's address may be set ahead of a loop; the rest is just before the jump. */
enum { NEAR = 12, FAR = 4096, MAX_ENTRIES = 4096 };

/* The last instruction within `reach` before `at` that changes the register, or NULL. */
static const struct instruction *definition(const struct flow_graph *graph,
					    const struct instruction *at, uint8_t number, int reach)
{
	for (; at > graph->instructions.items && reach > 0; at--, reach--)
		if (at[-1].written & register_bit(number) && !at[-1].step)
			return at - 1;
	return NULL;
}

/* Follows a constant through one addition, as in adrp and add. */
static bool constant_in(const struct flow_graph *graph, const struct instruction *at,
			uint8_t number, uint64_t *value)
{
	*value = 0;
	for (int steps = 0; number != NO_REGISTER; steps++) {
		at = definition(graph, at, number, FAR);
		if (steps == 2 || !at || at->operation != OP_SUM || at->sum.index != NO_REGISTER)
			return false;
		*value += at->sum.displacement;
		number = at->sum.base;
	}
	return true;
}

/* The count of entries by the range check before the load, or 0. */
static uint64_t checked_count(const struct flow_graph *graph, const struct instruction *at)
{
	for (int reach = NEAR; at > graph->instructions.items && reach > 0; reach--) {
		at--;
		if (at->operation == OP_COMPARE)
			return at->first == NO_REGISTER ? 0 : (uint64_t)at->sum.displacement + 1;
		if (at->flow != FLOW_NEXT && at->flow != FLOW_BRANCH)
			break;
	}
	return 0;
}

/* A target is origin + entry * scale. */
struct table {
	const struct instruction *load;
	uint64_t origin;
	int32_t scale;
	bool is_signed;
};

static bool find_table(const struct flow_graph *graph, const struct instruction *jump,
		       struct table *table)
{
	const struct instruction *last =
		jump->memory ? jump : definition(graph, jump, jump->first, NEAR);
	*table = (struct table){.load = last, .scale = 1};
	if (!last || last->memory)
		return last && last->width == 8;
	if (last->operation != OP_SUM)
		return false;
	uint8_t terms[] = {last->sum.index, last->sum.base};
	for (int i = 0; i < 2; i++) {
		table->load = definition(graph, last, terms[i], NEAR);
		if (table->load && table->load->operation == OP_SUM) /* a sign extension */
			table->load = definition(graph, table->load, table->load->sum.base, NEAR);
		if (table->load && table->load->operation == OP_LOAD &&
		    constant_in(graph, last, terms[1 - i], &table->origin)) {
			table->scale = last->sum.scale;
			table->is_signed = last->is_signed || table->load->is_signed ||
					   table->load->width == 4;
			return table->load->width && table->load->width <= 8;
		}
	}
	return false;
}

void jump_table_targets(const struct flow_graph *graph, const struct code_image *image,
			uint32_t jump, instruction_list *targets)
{
	struct table table;
	uint64_t start;
	if (!find_table(graph, &graph->instructions.items[jump], &table) ||
	    table.load->sum.index == NO_REGISTER ||
	    !constant_in(graph, table.load, table.load->sum.base, &start))
		return;
	unsigned width = table.load->width, unused = 64 - 8 * width;
	uint64_t count = checked_count(graph, table.load);
	/* Without a check, a table ends at its first bad entry; any small entry looks good. */
	if (count > MAX_ENTRIES || (!count && width < 4))
		return;
	struct cursor cursor =
		cursor_over(image->bytes_at(image->context, start + table.load->sum.displacement),
			    G_BYTE_ORDER == G_BIG_ENDIAN);
	for (uint64_t i = 0; i < (count ?: MAX_ENTRIES); i++) {
		uint64_t entry = cursor_uint(&cursor, width);
		if (table.is_signed)
			entry = (int64_t)(entry << unused) >> unused;
		uint64_t address = table.origin + entry * table.scale;
		uint32_t target = flow_graph_find(graph, address);
		if (!cursor.failed && target != ID_NONE &&
		    graph->instructions.items[target].address == address)
			vec_push(targets, target);
		else if (!count || cursor.failed)
			break;
	}
}
