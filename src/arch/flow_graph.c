#include "arch/flow_graph.h"

#include "arch/jump_table.h"

/* Jumps with tables of more entries, in all, count as having unknown targets. */
enum { MAX_JUMPS = 1 << 20, LARGE_TABLE = 32 };

uint32_t flow_graph_seek(const struct flow_graph *graph, uint64_t address)
{
	uint32_t low = 0, high = graph->instructions.count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (graph->instructions.items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint32_t flow_graph_find(const struct flow_graph *graph, uint64_t address)
{
	uint32_t index = flow_graph_seek(graph, address + 1) - 1;
	if (index == ID_NONE)
		return ID_NONE;
	const struct instruction *found = &graph->instructions.items[index];
	return address - found->address < found->size ? index : ID_NONE;
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct code_range *)a)->start,
		       ((const struct code_range *)b)->start);
}

static bool decode_ranges(struct flow_graph *graph, struct decoder *decoder,
			  const struct code_image *image, const struct code_range *ranges,
			  size_t count)
{
	g_autofree struct code_range *sorted = g_memdup2(ranges, count * sizeof *ranges);
	qsort(sorted, count, sizeof *sorted, compare_ranges);
	uint64_t address = 0;
	for (size_t i = 0; i < count; i++) {
		address = MAX(address, sorted[i].start);
		struct bytes code = image->bytes_at(image->context, address);
		code.size = MIN(code.size, sorted[i].end > address ? sorted[i].end - address : 0);
		while (code.size) {
			struct instruction next = decoder->decode(decoder, code, address);
			if (graph->instructions.count == MAX_FUNCTION_INSTRUCTIONS)
				return false;
			vec_push(&graph->instructions, next);
			code = bytes_slice(code, next.size, code.size - next.size);
			address += next.size;
		}
	}
	return true;
}

static bool falls_through(const struct flow_graph *graph, uint32_t index)
{
	const struct instruction *at = &graph->instructions.items[index];
	return at->flow != FLOW_JUMP && at->flow != FLOW_STOP &&
	       index + 1 < graph->instructions.count && at[1].address == at->address + at->size;
}

/*
 * Edges between instructions, for now; the count of instructions stands for the last block. All
 * but the first of the jumps through one large table go by way of that block, since a threaded
 * interpreter would otherwise have an edge from each handler to each other.
 */
static void find_jumps(struct flow_graph *graph, const struct code_image *image)
{
	uint32_t hub = graph->instructions.count;
	instruction_list targets = {0};
	struct id_map uses_by_table = {0};
	for (uint32_t i = 0; i < hub; i++) {
		const struct instruction *at = &graph->instructions.items[i];
		if (at->flow != FLOW_JUMP && at->flow != FLOW_BRANCH)
			continue;
		targets.count = 0;
		if (at->target)
			vec_push(&targets, flow_graph_find(graph, at->target));
		else if (graph->edges.count < MAX_JUMPS)
			jump_table_targets(graph, image, i, &targets);
		uint64_t uses = 0;
		if (targets.count >= LARGE_TABLE) {
			uint64_t hash =
				intern_hash(targets.items, targets.count * sizeof *targets.items);
			uses = (*id_map_at(&uses_by_table, hash << 32 | targets.count))++;
		}
		if (!targets.count || uses)
			vec_push(&graph->edges, (struct flow_edge){i, hub});
		vec_for_each (target, &targets)
			if (*target != ID_NONE && uses < 2)
				vec_push(&graph->edges,
					 (struct flow_edge){uses ? hub : i, *target});
	}
	vec_deinit(&targets);
	id_map_deinit(&uses_by_table);
}

static void split_blocks(struct flow_graph *graph, const struct code_image *image, uint32_t entry)
{
	uint32_t count = graph->instructions.count;
	g_autofree bool *starts = g_new0(bool, count + 2);
	starts[0] = starts[entry] = starts[count] = true;
	vec_for_each (edge, &graph->edges)
		starts[edge->from + 1] = starts[edge->to] = true;
	for (uint32_t i = 0; i < count; i++) {
		const struct instruction *at = &graph->instructions.items[i];
		bool goes_on = falls_through(graph, i);
		/* Live code after a call that does not return is reached by a jump. */
		if (goes_on && at->flow == FLOW_CALL &&
		    (starts[i + 1] || at[1].operation == OP_NOP))
			goes_on = image->call_returns(image->context, at);
		if (!goes_on || at->flow == FLOW_BRANCH)
			starts[i + 1] = true;
		if (goes_on && starts[i + 1])
			vec_push(&graph->edges, (struct flow_edge){i, i + 1});
	}
	for (uint32_t i = 0; i <= count; i++) {
		if (starts[i])
			vec_push(
				&graph->blocks,
				(struct flow_block){.first = i, .end = i, .is_padding = i < count});
		vec_push(&graph->block_of, graph->blocks.count - 1);
		if (i == count)
			break;
		const struct instruction *at = &graph->instructions.items[i];
		vec_last(&graph->blocks)->end++;
		vec_last(&graph->blocks)->is_padding &= at->operation == OP_NOP;
	}
	graph->entry = graph->block_of.items[entry];
	vec_for_each (edge, &graph->edges)
		*edge = (struct flow_edge){graph->block_of.items[edge->from],
					   graph->block_of.items[edge->to]};
}

/* Drops the edges out of padding that nothing leads to, and adds those from the last block. */
static void link_orphans(struct flow_graph *graph)
{
	uint32_t hub = graph->blocks.count - 1;
	g_autofree bool *entered = g_new0(bool, hub + 1);
	g_autofree bool *live = g_new0(bool, hub + 1);
	entered[graph->entry] = live[graph->entry] = true;
	vec_for_each (edge, &graph->edges)
		entered[edge->to] = true;
	size_t kept = 0;
	vec_for_each (edge, &graph->edges)
		if (entered[edge->from] || !graph->blocks.items[edge->from].is_padding) {
			graph->edges.items[kept++] = *edge;
			live[edge->to] = true;
		}
	graph->edges.count = kept;
	for (uint32_t i = 0; live[hub] && i < hub; i++) {
		const struct flow_block *block = &graph->blocks.items[i];
		if (!live[i] && !block->is_padding)
			vec_push(&graph->edges, (struct flow_edge){hub, i});
	}
}

static int compare_sources(const void *a, const void *b)
{
	const struct flow_edge *x = a, *y = b;
	return COMPARE(x->from, y->from) ?: COMPARE(y->to, x->to);
}

static void index_edges_out(struct flow_graph *graph)
{
	vec_sort(&graph->edges, compare_sources);
	size_t kept = 0;
	vec_for_each (edge, &graph->edges) {
		if (kept && compare_sources(edge, &graph->edges.items[kept - 1]) == 0)
			continue;
		struct flow_block *from = &graph->blocks.items[edge->from];
		if (!from->out_count++)
			from->first_out = kept;
		graph->blocks.items[edge->to].in_count++;
		graph->edges.items[kept++] = *edge;
	}
	graph->edges.count = kept;
}

static void index_edges_in(struct flow_graph *graph)
{
	uint32_t next = 0;
	vec_for_each (block, &graph->blocks) {
		block->first_in = next;
		next += block->in_count;
		block->in_count = 0;
	}
	vec_resize(&graph->edges_in, next);
	vec_for_each (edge, &graph->edges) {
		struct flow_block *to = &graph->blocks.items[edge->to];
		graph->edges_in.items[to->first_in + to->in_count++] = *edge;
	}
}

/* Appends the blocks that are first reached from `root`, in reverse postorder. */
static void order_from(struct flow_graph *graph, uint32_t root, uint32_t *visited_edges,
		       bool *on_path)
{
	size_t first = graph->order.count;
	VEC(uint32_t) path = {0};
	vec_push(&path, root);
	while (path.count) {
		uint32_t at = *vec_last(&path);
		struct flow_block *block = &graph->blocks.items[at];
		block->is_reached = root == graph->entry;
		on_path[at] = visited_edges[at]++ < block->out_count;
		if (!on_path[at]) {
			vec_push(&graph->order, at);
			path.count--;
			continue;
		}
		struct flow_edge *edge =
			&graph->edges.items[block->first_out + visited_edges[at] - 1];
		edge->closes_loop = on_path[edge->to];
		if (!visited_edges[edge->to])
			vec_push(&path, edge->to);
	}
	vec_deinit(&path);
	uint32_t *order = graph->order.items;
	for (size_t low = first, high = graph->order.count - 1; low < high; low++, high--) {
		uint32_t swapped = order[low];
		order[low] = order[high];
		order[high] = swapped;
	}
}

static void order_blocks(struct flow_graph *graph)
{
	g_autofree uint32_t *visited_edges = g_new0(uint32_t, graph->blocks.count);
	g_autofree bool *on_path = g_new0(bool, graph->blocks.count);
	order_from(graph, graph->entry, visited_edges, on_path);
	for (int any = 0; any < 2; any++)
		for (uint32_t i = 0; i < graph->blocks.count; i++)
			if (!visited_edges[i] && (any || !graph->blocks.items[i].in_count))
				order_from(graph, i, visited_edges, on_path);
	for (uint32_t i = 0; i < graph->order.count; i++)
		graph->blocks.items[graph->order.items[i]].rank = i;
}

bool flow_graph_init(struct flow_graph *graph, struct decoder *decoder,
		     const struct code_image *image, const struct code_range *ranges, size_t count)
{
	*graph = (struct flow_graph){0};
	uint32_t entry = count && decode_ranges(graph, decoder, image, ranges, count)
				 ? flow_graph_find(graph, ranges[0].start)
				 : ID_NONE;
	if (entry == ID_NONE) {
		flow_graph_deinit(graph);
		return false;
	}
	find_jumps(graph, image);
	split_blocks(graph, image, entry);
	link_orphans(graph);
	index_edges_out(graph);
	order_blocks(graph);
	index_edges_in(graph);
	return true;
}

void flow_graph_deinit(struct flow_graph *graph)
{
	vec_deinit(&graph->instructions);
	vec_deinit(&graph->block_of);
	vec_deinit(&graph->blocks);
	vec_deinit(&graph->edges);
	vec_deinit(&graph->edges_in);
	vec_deinit(&graph->order);
}

/* The access that retires with the instruction `last`. After a call, a return finished last. */
static uint32_t access_ending_at(const struct flow_graph *graph,
				 const struct convention *convention, uint32_t last)
{
	const struct instruction *at = &graph->instructions.items[last];
	if (at->flow == FLOW_BRANCH && convention->fuses_compare &&
	    graph->blocks.items[graph->block_of.items[last]].first < last &&
	    at[-1].operation == OP_COMPARE && at[-1].memory)
		return last - 1;
	return at->memory && at->flow != FLOW_CALL ? last : FINISHED_NO_ACCESS;
}

uint32_t flow_graph_finished_access(const struct flow_graph *graph,
				    const struct convention *convention, uint32_t next)
{
	const struct flow_block *block = &graph->blocks.items[graph->block_of.items[next]];
	if (graph->instructions.items[next].is_repeated && graph->instructions.items[next].memory)
		return next;
	if (next > block->first)
		return access_ending_at(graph, convention, next - 1);

	/* [0] is for the edges that enter a loop or join branches, [1] for those that close one. */
	uint32_t found[2] = {FINISHED_NO_ACCESS, FINISHED_NO_ACCESS};
	bool seen[2] = {block == &graph->blocks.items[graph->entry], false};
	for (uint32_t i = 0; i < block->in_count; i++) {
		const struct flow_edge *edge = &graph->edges_in.items[block->first_in + i];
		const struct flow_block *from = &graph->blocks.items[edge->from];
		uint32_t access = from->end > from->first
					  ? access_ending_at(graph, convention, from->end - 1)
					  : FINISHED_NO_ACCESS;
		int side = edge->closes_loop;
		found[side] = seen[side] && found[side] != access ? FINISHED_AMBIGUOUS : access;
		seen[side] = true;
	}
	/* An entry that touches no memory is quick and runs once, so the time is the loop's. */
	if (seen[1])
		return found[0] == FINISHED_NO_ACCESS ? found[1] : FINISHED_AMBIGUOUS;
	return found[0];
}
