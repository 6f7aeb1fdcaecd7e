#include "symbolize/types/report.h"

#include "binary/resolve.h"
#include "symbolize/types/code_cache.h"
#include "symbolize/types/tally.h"

/* How many callers up the types of arguments are looked for. */
enum { MAX_CALLERS = 2 };

/* All samples with one meaning. Interned by the members before `heat`. */
struct cell {
	uint32_t node, site, global; /* in the tally, or ID_NONE */
	uint8_t kind, miss;
	bool is_private; /* to its thread */
	uint8_t check;	 /* enum check */
	struct heat heat;
};

enum check { CHECK_NONE, CHECK_AGREES, CHECK_DIFFERS };

/* The access that a sample stands for. */
struct blame {
	struct code_place place; /* has no code if there is none */
	uint32_t cell;		 /* plus 1; 0 until it is known */
};

struct attribution {
	const struct profile *profile;
	struct code_cache cache;
	struct tally tally;
	VEC(struct cell) cells;
	struct intern_index cell_index;
	struct blame *by_location;
	struct id_map by_stack; /* to a position in `refined` */
	VEC(struct blame) refined;
	struct resolution resolution;
	bool is_exact; /* the sampled instruction is the one that is meant */
};

static const char *module_name(const struct attribution *work, uint32_t module)
{
	return profile_string(work->profile, work->profile->modules.items[module].name);
}

static uint32_t intern_cell(struct attribution *work, struct cell cell)
{
	return vec_intern(&work->cells, &work->cell_index, &cell, offsetof(struct cell, heat));
}

static uint32_t missed_cell(struct attribution *work, enum miss_reason reason)
{
	return intern_cell(work, (struct cell){ID_NONE, ID_NONE, ID_NONE, .miss = reason});
}

static bool is_system_source(const char *path)
{
	return !path || g_str_has_prefix(path, "/usr/") || g_str_has_prefix(path, "/rustc/");
}

static uint32_t intern_text(struct attribution *work, const char *text)
{
	return text ? string_table_intern(&work->tally.strings, text, strlen(text)) : 0;
}

/* The innermost line that is the program's own, rather than one of an inlined std::atomic. */
static uint32_t intern_site(struct attribution *work, uint32_t node, struct code_place place)
{
	struct tally_site site = {node, .id = work->tally.sites.count};
	resolve_address(place.program->binary,
			place.code->graph.instructions.items[place.index].address,
			&work->resolution);
	const struct source_frame *frame = work->resolution.frames.items;
	vec_for_each (outer, &work->resolution.frames)
		if (is_system_source(frame->file) && !is_system_source(outer->file))
			frame = outer;
	if (work->resolution.frames.count) {
		site.function = intern_text(work, frame->function ? frame->function->name : NULL);
		site.file = intern_text(work, frame->file);
		site.line = frame->line;
	}
	return vec_intern(&work->tally.sites, &work->tally.index.sites, &site,
			  offsetof(struct tally_site, heat));
}

/* `owner` is the module whose types `access` has. */
static struct cell describe(struct attribution *work, const struct access *access, uint32_t owner,
			    struct code_place place)
{
	struct cell cell = {ID_NONE, ID_NONE, ID_NONE, .miss = access->miss};
	struct type_table *table = &code_cache_module(&work->cache, owner)->program->types;
	if (place.code)
		cell.kind =
			instruction_access_kind(&place.code->graph.instructions.items[place.index]);
	if (access->global) {
		struct tally_global global = {access->global, table, module_name(work, owner)};
		cell.global = vec_intern(&work->tally.globals, &work->tally.index.globals, &global,
					 offsetof(struct tally_global, table));
	}
	if (access->miss != MISS_REASONS)
		return cell;
	cell.is_private =
		access->is_on_stack || (access->global && access->global->is_thread_local);
	cell.node = tally_node(&work->tally, table, module_name(work, owner), &access->path);
	if (access->path.depth && place.code)
		cell.site = intern_site(work, cell.node, place);
	return cell;
}

static struct blame blame_access(struct attribution *work, struct code_place place)
{
	const struct access *access = function_code_access(place.code, place.index);
	return (struct blame){place,
			      intern_cell(work, describe(work, access, place.module, place)) + 1};
}

static struct blame blame_location(struct attribution *work, uint32_t location)
{
	struct code_place place = code_cache_locate(&work->cache, location);
	enum miss_reason miss = place.program ? MISS_NO_DEBUG_INFO : MISS_NO_CODE;
	if (place.code) {
		if (!work->is_exact)
			place.index = flow_graph_finished_access(
				&place.code->graph, place.program->convention, place.index);
		if (place.index < FINISHED_AMBIGUOUS &&
		    function_code_access(place.code, place.index))
			return blame_access(work, place);
		miss = place.index == FINISHED_AMBIGUOUS ? MISS_AMBIGUOUS : MISS_NO_ACCESS;
	}
	return (struct blame){.cell = missed_cell(work, miss) + 1};
}

/* `place` is in the function of the stack's innermost location. */
static struct code_place with_arguments(struct attribution *work, struct code_place place,
					uint32_t stack, int callers)
{
	uint32_t parent = work->profile->stacks.items[stack].parent;
	uint32_t location = work->profile->stacks.items[parent].location;
	if (!callers || !place.code || !place.code->untyped_arguments || !parent ||
	    work->profile->locations.items[location].module != place.module)
		return place;
	struct code_place call = code_cache_locate(&work->cache, location);
	return code_cache_called_from(&work->cache, place,
				      with_arguments(work, call, parent, callers - 1));
}

static struct blame blame_stack(struct attribution *work, uint32_t stack)
{
	uint32_t location = work->profile->stacks.items[stack].location;
	struct blame *blame = &work->by_location[location];
	if (!blame->cell)
		*blame = blame_location(work, location);
	uint8_t miss = work->cells.items[blame->cell - 1].miss;
	if (!blame->place.code || (miss != MISS_UNKNOWN_TYPE && miss != MISS_NO_DEBUG_INFO) ||
	    !blame->place.program->dwarf)
		return *blame;
	uint64_t *known = id_map_at(&work->by_stack, stack);
	if (!*known) {
		struct code_place place = with_arguments(work, blame->place, stack, MAX_CALLERS);
		struct blame refined =
			place.code == blame->place.code ? *blame : blame_access(work, place);
		*known = vec_push(&work->refined, refined) + 1;
	}
	return work->refined.items[*known - 1];
}

/* Two views of one object, such as a struct and the header that it starts with, end alike. */
static bool same_field(const struct field_path *a, const struct field_path *b)
{
	for (int i = 0; i < a->depth; i++)
		for (int j = 0; j < b->depth; j++)
			if ((i + 1 == a->depth || j + 1 == b->depth) &&
			    g_strcmp0(a->steps[i]->name, b->steps[j]->name) == 0 &&
			    a->steps[i]->offset == b->steps[j]->offset)
				return true;
	return false;
}

/* A data address in a global variable says more than the instruction does. */
static uint32_t cell_of_data(struct attribution *work, struct blame blame, struct data_address data)
{
	struct program *program = code_cache_module(&work->cache, data.module)->program;
	struct access access = {.miss = MISS_REASONS};
	struct data_type *type;
	struct probe probe = {.width = 1, .is_vector = true};
	if (!program || work->profile->modules.items[data.module].has_file_offsets)
		return blame.cell - 1;
	access.global =
		program_global_at(program, work->cache.modules[data.module].base + data.offset,
				  false, &type, &probe.offset);
	const struct access *inferred = NULL;
	if (blame.place.code) {
		const struct flow_graph *graph = &blame.place.code->graph;
		const struct instruction *at = &graph->instructions.items[blame.place.index];
		probe = (struct probe){probe.offset,
				       0,
				       at->width / (at->second == NO_REGISTER ? 1 : 2),
				       at->is_vector,
				       at->is_float,
				       bits_wanted(graph, blame.place.index),
				       loaded_value_use(graph, blame.place.index)};
		inferred = function_code_access(blame.place.code, blame.place.index);
	}
	if (!access.global || !field_path_find(&program->types, type, probe, &access.path))
		return blame.cell - 1;
	struct cell cell = describe(work, &access, data.module, blame.place);
	if (inferred && inferred->miss == MISS_REASONS && inferred->path.depth && access.path.depth)
		cell.check =
			same_field(&inferred->path, &access.path) ? CHECK_AGREES : CHECK_DIFFERS;
	return intern_cell(work, cell);
}

static uint32_t add_sample(struct attribution *work, uint32_t index)
{
	const struct samples *samples = &work->profile->samples;
	uint8_t flags = samples->flags[index];
	uint32_t id;
	if (flags & SAMPLE_STATE_MASK) {
		id = missed_cell(work, MISS_NOT_RUNNING);
	} else {
		struct blame blame = blame_stack(work, samples->stack[index]);
		id = flags & SAMPLE_HAS_DATA && samples->data[index].module
			     ? cell_of_data(work, blame, samples->data[index])
			     : blame.cell - 1;
	}
	struct cell *cell = &work->cells.items[id];
	cell->heat.samples += samples_count_at(samples, index);
	cell->heat.weight += samples->weight[index];
	cell->heat.access_weight[cell->kind] += samples->weight[index];
	if (cell->site != ID_NONE && cell->kind != ACCESS_LOAD && !cell->is_private) {
		const struct thread *thread = &work->profile->threads.items[samples->thread[index]];
		struct tally_writer writer = {cell->node, thread->process, thread->tid};
		uint32_t row = vec_intern(&work->tally.writers, &work->tally.index.writers, &writer,
					  offsetof(struct tally_writer, root));
		work->tally.writers.items[row].samples += samples_count_at(samples, index);
	}
	return id;
}

static void add_cell(struct tally *tally, const struct cell *cell, struct type_report *report)
{
	report->samples += cell->heat.samples;
	report->weight += cell->heat.weight;
	report->cross_checked += cell->check ? cell->heat.samples : 0;
	report->cross_check_agreed += cell->check == CHECK_AGREES ? cell->heat.samples : 0;
	if (cell->global != ID_NONE)
		heat_add(&tally->globals.items[cell->global].heat, &cell->heat);
	if (cell->site != ID_NONE)
		heat_add(&tally->sites.items[cell->site].heat, &cell->heat);
	if (cell->node == ID_NONE) {
		report->missed[cell->miss].samples += cell->heat.samples;
		report->missed[cell->miss].weight += cell->heat.weight;
		return;
	}
	struct tally_node *node = &tally->nodes.items[cell->node];
	heat_add(&node->heat, &cell->heat);
	if (node->root != cell->node)
		heat_add(&tally->nodes.items[node->root].heat, &cell->heat);
}

/* Turns each sample's cell, kept so far in `type`, into places in the finished report. */
static void finish_accesses(const struct attribution *work, struct sample_access *accesses,
			    size_t count)
{
	const struct tally *tally = &work->tally;
	g_autofree uint32_t *site_results = g_new(uint32_t, tally->sites.count + 1);
	vec_for_each (site, &tally->sites)
		site_results[site->id] = site->result;
	array_for_each (out, accesses, count) {
		const struct cell *cell = &work->cells.items[out->type];
		*out = (struct sample_access){ID_NONE, ID_NONE,	   ID_NONE,
					      ID_NONE, cell->kind, cell->miss};
		if (cell->global != ID_NONE)
			out->global = tally->globals.items[cell->global].result;
		if (cell->site != ID_NONE)
			out->site = site_results[cell->site];
		if (cell->node == ID_NONE)
			continue;
		const struct tally_node *node = &tally->nodes.items[cell->node];
		out->type = tally->nodes.items[node->root].result;
		out->row = node->root == cell->node ? ID_NONE : node->result;
	}
}

struct kiln_error *type_report_create(const struct profile *profile, struct binary_store *store,
				      const uint32_t *samples, size_t count,
				      struct type_report **report)
{
	struct attribution work = {profile,
				   .by_location = g_new0(struct blame, profile->locations.count)};
	code_cache_init(&work.cache, profile, store);
	string_table_init(&work.tally.strings);
	work.is_exact = count && profile->events.items[profile->samples.event[samples[0]]].flags &
					 EVENT_PRECISE;

	g_autofree bool *sampled = g_new0(bool, profile->locations.count);
	for (size_t i = 0; i < count; i++)
		if (!(profile->samples.flags[samples[i]] & SAMPLE_STATE_MASK))
			sampled[profile->stacks.items[profile->samples.stack[samples[i]]]
					.location] = true;
	code_cache_prepare(&work.cache, sampled);

	g_autoptr(TypeReport) result = g_new0(struct type_report, 1);
	result->accesses = arena_new(&result->arena, struct sample_access, count + 1);
	for (size_t i = 0; i < count; i++)
		result->accesses[i].type = add_sample(&work, samples[i]);
	vec_for_each (cell, &work.cells)
		add_cell(&work.tally, cell, result);
	tally_finish(&work.tally, result);
	finish_accesses(&work, result->accesses, count);

	struct kiln_error *error = g_steal_pointer(&work.cache.error);
	*report = error ? NULL : g_steal_pointer(&result);
	tally_deinit(&work.tally);
	code_cache_deinit(&work.cache);
	vec_deinit(&work.cells);
	intern_index_deinit(&work.cell_index);
	g_free(work.by_location);
	id_map_deinit(&work.by_stack);
	vec_deinit(&work.refined);
	vec_deinit(&work.resolution.frames);
	return error;
}
