/* Carries values over a function's control-flow graph until nothing changes. */
#include "binary/symbols.h"
#include "symbolize/types/inference.h"

enum { MAX_PASSES = 48, MAX_APPLIED_FACTS = 1 << 22, MAX_STATE_VALUES = 1 << 23 };

typedef VEC(struct code_range) range_list;

struct applied_fact {
	uint32_t instruction, fact;
};

struct solver {
	struct inference inference;
	const struct flow_graph *graph;
	struct arguments arguments;
	VEC(struct applied_fact) facts; /* by instruction */
	uint32_t *first_fact;		/* by block */
	struct value *states;		/* at the start of each block */
	bool *is_stale;			/* by block */
};

static int compare_facts(const void *a, const void *b)
{
	const struct applied_fact *x = a, *y = b;
	return COMPARE(x->instruction, y->instruction) ?: COMPARE(x->fact, y->fact);
}

/* A fact is applied where it starts to hold, and wherever its register may have changed. */
static void place_facts(struct solver *solver)
{
	const struct flow_graph *graph = solver->graph;
	const struct instruction *all = graph->instructions.items;
	const struct variables *variables = &solver->inference.variables;
	size_t budget = (size_t)MAX_APPLIED_FACTS * 16;
	vec_for_each (fact, &variables->facts) {
		uint32_t first = flow_graph_seek(graph, fact->low);
		uint32_t end = flow_graph_seek(graph, fact->high);
		/* An empty range holds on one path only, so not where paths meet. */
		if (fact->low == fact->high && first < graph->instructions.count &&
		    all[first].address == fact->low) {
			const struct flow_block *block =
				&graph->blocks.items[graph->block_of.items[first]];
			end += block->first != first || fact->low == solver->inference.code->entry;
		}
		for (uint32_t i = first;
		     i < end && budget && solver->facts.count < MAX_APPLIED_FACTS; i++, budget--)
			if (i == first ||
			    graph->block_of.items[i] != graph->block_of.items[i - 1] ||
			    all[i - 1].written & register_bit(fact->number) ||
			    all[i - 1].flow == FLOW_CALL)
				vec_push(&solver->facts,
					 (struct applied_fact){i, fact - variables->facts.items});
	}
	vec_sort(&solver->facts, compare_facts);
	uint32_t next = 0;
	for (size_t i = 0; i < graph->blocks.count; i++) {
		while (next < solver->facts.count &&
		       solver->facts.items[next].instruction < graph->blocks.items[i].first)
			next++;
		solver->first_fact[i] = next;
	}
}

/* The places that registers are stored to, by how the code writes them. */
static size_t count_slots(const struct flow_graph *graph, const struct convention *convention)
{
	struct id_map places = {0};
	size_t count = 0;
	vec_for_each (at, &graph->instructions) {
		if (at->operation != OP_STORE || at->first == NO_REGISTER || at->width < 8 ||
		    (at->sum.base != convention->stack_pointer &&
		     at->sum.base != convention->frame_pointer))
			continue;
		/* The pushes of a prologue go to different places, and later ones are arguments. */
		uint64_t place =
			at->step && count < 16 ? at->address : (uint64_t)at->sum.displacement;
		if (!(*id_map_at(&places, place << 8 | at->sum.base))++)
			count += at->width / 8;
	}
	id_map_deinit(&places);
	return MIN(MIN(count, MAX_SLOTS), MAX_STATE_VALUES / graph->blocks.count);
}

static struct value *state_of(const struct solver *solver, uint32_t block)
{
	return solver->states + block * solver->inference.state_size;
}

static void run_block(struct solver *solver, uint32_t index)
{
	struct inference *inference = &solver->inference;
	const struct flow_block *block = &solver->graph->blocks.items[index];
	memcpy(inference->state, state_of(solver, index),
	       inference->state_size * sizeof(struct value));
	/* Instructions have the origins below these. */
	uint32_t origin = 2 * solver->graph->instructions.count + 1 + index * GENERAL_REGISTERS;
	for (uint32_t i = 0; i < inference->program->convention->register_count; i++)
		inference->state[i] = inference_name(inference, inference->state[i], origin + i);
	size_t fact = solver->first_fact[index];
	for (uint32_t i = block->first; i < block->end; i++) {
		for (; fact < solver->facts.count && solver->facts.items[fact].instruction == i;
		     fact++)
			inference_apply_fact(
				inference,
				&inference->variables.facts.items[solver->facts.items[fact].fact]);
		inference_step(inference, i);
	}
}

static void follow_edge(struct solver *solver, const struct flow_edge *edge)
{
	struct inference *inference = &solver->inference;
	const struct flow_block *blocks = solver->graph->blocks.items;
	/* Landing pads come from a call whose state is already accounted for. */
	if (blocks[edge->to].is_reached && !blocks[edge->from].is_reached)
		return;
	struct value *state = state_of(solver, edge->to);
	uint64_t address =
		solver->graph->instructions.items[MAX(blocks[edge->from].end, 1) - 1].address;
	size_t registers = inference->program->convention->register_count;
	size_t end = GENERAL_REGISTERS + inference->slots.entries.count;
	if (!state[inference->program->convention->stack_pointer].base) {
		memcpy(state, inference->state, end * sizeof *state);
		solver->is_stale[edge->to] = true;
		return;
	}
	for (size_t i = 0; i < end; i = i + 1 == registers ? GENERAL_REGISTERS : i + 1) {
		if (value_same(&state[i], &inference->state[i]))
			continue;
		struct value old = state[i], next = inference->state[i];
		bool knows_nothing = old.base == VALUE_NUMBER && old.stride == 1 && !old.origin;
		if (knows_nothing && !code_range_has(inference->program->fixed, old.offset))
			continue;
		/* A list may have its head on the stack. */
		if (old.base == VALUE_FRAME && next.base == VALUE_OBJECT)
			old = inference_object(inference, old, address, NULL);
		else if (old.base == VALUE_OBJECT && next.base == VALUE_FRAME)
			next = inference_object(inference, next, address, NULL);
		struct value joined = value_join(inference->program, old, next, edge->closes_loop);
		if (i == inference->program->convention->stack_pointer &&
		    joined.base != VALUE_FRAME)
			joined = state[i];
		solver->is_stale[edge->to] |= !value_same(&joined, &state[i]);
		state[i] = joined;
	}
}

static void seed(struct solver *solver, uint32_t block)
{
	const struct convention *convention = solver->inference.program->convention;
	struct value *state = state_of(solver, block);
	bool is_entry = block == solver->graph->entry;
	for (size_t i = 0; i < convention->register_count; i++)
		state[i] = value_unknown();
	state[convention->stack_pointer] =
		value_at(VALUE_FRAME, is_entry ? -convention->return_address_size : INT32_MIN);
	for (uint8_t i = 0; is_entry && i < convention->argument_count; i++)
		if (solver->arguments.values[i].base)
			state[convention->arguments[i]] = solver->arguments.values[i];
	solver->is_stale[block] = true;
}

/* Returns whether the states came to rest. */
static bool solve(struct solver *solver)
{
	const struct flow_graph *graph = solver->graph;
	uint8_t stack_pointer = solver->inference.program->convention->stack_pointer;
	memset(solver->states, 0,
	       graph->blocks.count * solver->inference.state_size * sizeof(struct value));
	solver->inference.is_recording = false;
	for (int pass = 0; pass < MAX_PASSES; pass++) {
		bool ran = false;
		vec_for_each (index, &graph->order) {
			if (!state_of(solver, *index)[stack_pointer].base)
				seed(solver, *index);
			if (!solver->is_stale[*index])
				continue;
			solver->is_stale[*index] = false;
			ran = true;
			run_block(solver, *index);
			const struct flow_block *block = &graph->blocks.items[*index];
			for (uint32_t i = 0; i < block->out_count; i++)
				follow_edge(solver, &graph->edges.items[block->first_out + i]);
		}
		if (!ran)
			return true;
	}
	return false;
}

static void record(struct solver *solver)
{
	struct function_code *code = solver->inference.code;
	/* States that have not come to rest may claim too much. */
	if (!solve(solver)) {
		memset(solver->states, 0,
		       code->graph.blocks.count * solver->inference.state_size *
			       sizeof(struct value));
		for (uint32_t i = 0; i < code->graph.blocks.count; i++)
			seed(solver, i);
	}
	solver->inference.is_recording = true;
	code->accesses.count = code->calls.count = 0;
	for (uint32_t i = 0; i < code->graph.blocks.count; i++)
		run_block(solver, i);
}

static bool hints_would_help(struct inference *inference)
{
	vec_for_each (origin, &inference->untyped_origins)
		if (id_map_find(&inference->hint_by_origin, *origin))
			return true;
	return false;
}

static uint8_t untyped_arguments(const struct inference *inference)
{
	const struct convention *convention = inference->program->convention;
	uint32_t typed = 0;
	vec_for_each (fact, &inference->variables.facts)
		if (fact->low == inference->code->entry)
			typed |= register_bit(fact->number);
	uint8_t untyped = 0;
	for (uint8_t i = 0; i < convention->argument_count; i++)
		untyped |= !(typed & register_bit(convention->arguments[i])) << i;
	return untyped;
}

/* Compilers lose the locations of some parameters. */
static void add_declared_arguments(struct solver *solver, const struct dwarf_entry *function)
{
	struct program *program = solver->inference.program;
	struct function_code *code = solver->inference.code;
	struct data_type *type = type_from_entry(&program->types, *function);
	if (!program_callee(program, code->entry, type)->follows_convention)
		return;
	struct arguments declared = declared_arguments(program, type);
	for (size_t i = 0; i < G_N_ELEMENTS(declared.values); i++)
		if (code->untyped_arguments >> i & 1 && declared.values[i].base == VALUE_OBJECT) {
			solver->arguments.values[i] = declared.values[i];
			code->untyped_arguments &= ~(1U << i);
		}
}

static void analyse(struct solver *solver)
{
	struct inference *inference = &solver->inference;
	struct function_code *code = inference->code;
	const struct flow_graph *graph = solver->graph = &code->graph;
	inference->state_size =
		GENERAL_REGISTERS + count_slots(graph, inference->program->convention);
	code->detail = g_new0(uint32_t, graph->instructions.count);
	code->named = g_new0(uint64_t, graph->instructions.count);

	solver->first_fact = g_new(uint32_t, graph->blocks.count);
	solver->is_stale = g_new0(bool, graph->blocks.count);
	solver->states = g_new(struct value, graph->blocks.count * inference->state_size);
	place_facts(solver);
	record(solver);
	inference->applies_hints = hints_would_help(inference);
	if (inference->applies_hints)
		record(solver);
	g_free(solver->first_fact);
	g_free(solver->is_stale);
	g_free(solver->states);
	vec_deinit(&solver->facts);
	id_map_deinit(&inference->slots);
	id_map_deinit(&inference->hint_by_origin);
	vec_deinit(&inference->hints);
	vec_deinit(&inference->untyped_origins);
}

static struct bytes image_bytes(void *context, uint64_t address)
{
	return binary_bytes_at(((struct inference *)context)->program->binary, address);
}

static bool call_returns(void *context, const struct instruction *call)
{
	return !call->target || !inference_callee(context, call)->never_returns;
}

/* Leaves `function->unit` NULL if only a symbol is known. */
static range_list find_ranges(struct program *program, uint64_t address,
			      struct dwarf_entry *function)
{
	range_list ranges = {0};
	struct code_range range;
	struct symbol symbol;
	if (program->dwarf && dwarf_find_function(program->dwarf, address, function)) {
		for (struct dwarf_ranges all = dwarf_ranges(function);
		     dwarf_next_range(&all, &range.start, &range.end);)
			vec_push(&ranges, range);
		return ranges;
	}
	function->unit = NULL;
	if (symbols_find_address(program->binary, SYMBOL_CODE, address, NULL, &symbol))
		vec_push(&ranges,
			 (struct code_range){symbol.address, symbol.address + symbol.size});
	return ranges;
}

bool function_code_entry(struct program *program, uint64_t address, uint64_t *entry)
{
	struct dwarf_entry function;
	range_list ranges = find_ranges(program, address, &function);
	bool found = ranges.count;
	*entry = found ? ranges.items->start : 0;
	vec_deinit(&ranges);
	return found;
}

struct function_code *function_code_create(struct program *program, uint64_t address,
					   const struct arguments *arguments)
{
	struct dwarf_entry function;
	range_list ranges = find_ranges(program, address, &function);
	struct function_code *code = g_new0(struct function_code, 1);
	struct solver solver = {{program, code}};
	if (arguments)
		solver.arguments = *arguments;
	code->has_debug_info = function.unit;
	if (function.unit)
		variables_init(&solver.inference.variables, &program->types, &function,
			       program->convention);
	struct code_image image = {image_bytes, call_returns, &solver.inference};
	if (flow_graph_init(&code->graph, program->decoder, &image, ranges.items, ranges.count)) {
		code->entry = ranges.items->start;
		code->untyped_arguments = untyped_arguments(&solver.inference);
		if (function.unit)
			add_declared_arguments(&solver, &function);
		analyse(&solver);
	} else {
		g_clear_pointer(&code, function_code_destroy);
	}
	variables_deinit(&solver.inference.variables);
	vec_deinit(&ranges);
	return code;
}

void function_code_destroy(struct function_code *code)
{
	if (!code)
		return;
	flow_graph_deinit(&code->graph);
	g_free(code->detail);
	g_free(code->named);
	vec_deinit(&code->accesses);
	vec_deinit(&code->calls);
	g_free(code);
}
