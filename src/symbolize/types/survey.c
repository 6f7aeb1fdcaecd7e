#include "symbolize/types/survey.h"

#include "base/cleanup.h"
#include "base/parallel.h"
#include "binary/resolve.h"
#include "symbolize/types/function.h"

/* Each batch of units has types of its own, which keeps few in memory. */
enum { BATCHES = 128 };

struct surveyor {
	struct binary *binary;
	struct global_index *globals;
	struct dwarf_unit *const *units;
	size_t unit_count;
	void (*visit)(void *context, const struct surveyed_access *);
	void *context;
	GMutex lock; /* for the rest, and for loading a decoder */
	struct id_map seen;
	struct survey total;
	struct kiln_error *error;
};

static void visit_access(struct surveyor *surveyor, struct program *program, const char *function,
			 const struct instruction *at, const struct access *access)
{
	struct surveyed_access out = {at->address, function, instruction_access_kind(at),
				      .is_on_stack = access->is_on_stack};
	g_autoptr(GString) field = g_string_new(NULL);
	g_autoptr(GString) global = g_string_new(NULL);
	if (access->miss == MISS_REASONS) {
		out.type = type_name(&program->types, access->path.outer);
		for (uint8_t i = 0; i < access->path.depth; i++)
			field_path_append_step(field, access->path.steps[i],
					       i + 1 == access->path.depth);
		out.field = field->len ? field->str : NULL;
	}
	if (access->global && dwarf_qualified_name(&access->global->entry, global))
		out.global = global->str;
	surveyor->visit(surveyor->context, &out);
}

static void survey_function(struct surveyor *surveyor, struct program *program,
			    const struct dwarf_entry *function, uint64_t address)
{
	g_mutex_lock(&surveyor->lock);
	bool is_new = !(*id_map_at(&surveyor->seen, address))++;
	g_mutex_unlock(&surveyor->lock);
	g_autoptr(FunctionCode) code = is_new ? function_code_create(program, address, NULL) : NULL;
	if (!code)
		return;
	g_autoptr(GString) name = g_string_new(NULL);
	if (surveyor->visit)
		dwarf_qualified_name(function, name);
	struct survey *total = &surveyor->total;
	g_mutex_lock(&surveyor->lock);
	total->functions++;
	for (uint32_t i = 0; i < code->graph.instructions.count; i++) {
		const struct access *access = function_code_access(code, i);
		if (!access)
			continue;
		if (access->is_on_stack) {
			total->on_stack++;
		} else if (access->miss == MISS_REASONS) {
			total->typed++;
			total->with_field += access->path.depth > 0;
		} else if (access->is_in_link_table) {
			total->in_link_table++;
			continue;
		} else {
			total->untyped++;
		}
		if (surveyor->visit)
			visit_access(surveyor, program, name->str,
				     &code->graph.instructions.items[i], access);
	}
	g_mutex_unlock(&surveyor->lock);
}

static void survey_batch(void *context, size_t batch)
{
	struct surveyor *surveyor = context;
	size_t first = surveyor->unit_count * batch / BATCHES;
	size_t end = surveyor->unit_count * (batch + 1) / BATCHES;
	if (first == end)
		return;
	CLEANUP(program_deinit) struct program program = {0};
	g_mutex_lock(&surveyor->lock);
	if (!surveyor->error)
		surveyor->error = program_init(&program, surveyor->binary, surveyor->globals);
	g_mutex_unlock(&surveyor->lock);
	for (size_t i = first; program.decoder && i < end; i++) {
		struct dwarf_walk walk = {0};
		if (!dwarf_unit_root(surveyor->units[i], &walk.entry))
			continue;
		while (dwarf_walk_next(&walk, true)) {
			if (walk.entry.tag != DW_TAG_subprogram)
				continue;
			struct dwarf_ranges ranges = dwarf_ranges(&walk.entry);
			uint64_t low, high;
			if (dwarf_next_range(&ranges, &low, &high))
				survey_function(surveyor, &program, &walk.entry, low);
		}
	}
}

struct kiln_error *survey_binary(struct binary *binary, struct survey *survey,
				 void (*visit)(void *context, const struct surveyed_access *),
				 void *context)
{
	const char *path = binary_header(binary)->path;
	struct dwarf *dwarf = binary_dwarf(binary);
	if (!dwarf)
		return error_new(
			KILN_ERROR_NOT_FOUND,
			"%s has no debug info; build it with -g or install its debug package",
			path);
	if (binary_header(binary)->debug_only)
		return error_new(KILN_ERROR_NOT_FOUND,
				 "%s is a debug file without code; name the binary itself", path);
	resolve_prepare(binary);
	g_autoptr(GlobalIndex) globals = global_index_create(binary);
	struct surveyor surveyor = {binary, globals, .visit = visit, .context = context};
	size_t global_count;
	(void)global_index_list(globals, &global_count);
	surveyor.units = dwarf_units(dwarf, &surveyor.unit_count);
	for (size_t i = 0; visit && i < BATCHES; i++)
		survey_batch(&surveyor, i);
	if (!visit)
		parallel_for(BATCHES, survey_batch, &surveyor);
	id_map_deinit(&surveyor.seen);
	*survey = surveyor.total;
	return error_wrap(surveyor.error, "%s", path);
}
