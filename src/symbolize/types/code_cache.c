#include "symbolize/types/code_cache.h"

#include "base/parallel.h"
#include "binary/resolve.h"

/* A function is analysed again for at most so many sets of arguments. */
enum { MAX_VARIANTS = 16 };

/* Each worker reads the types that it needs anew, so it pays only with enough functions. */
enum { MAX_WORKERS = 8, FUNCTIONS_A_WORKER = 8 };

/* Interned by the members before `code`. */
struct cached_function {
	uint64_t entry;
	uint32_t module;
	uint32_t arguments_hash; /* or 0 */
	struct function_code *code;
	struct arguments arguments;
	unsigned variants, places;
};

void code_cache_init(struct code_cache *cache, const struct profile *profile,
		     struct binary_store *store)
{
	*cache = (struct code_cache){
		.profile = profile,
		.files = {store, profile_string(profile, profile->info.kernel_release)},
		.modules = g_new0(struct module_code, profile->modules.count)};
}

void code_cache_deinit(struct code_cache *cache)
{
	vec_for_each (function, &cache->functions)
		function_code_destroy(function->code);
	vec_deinit(&cache->functions);
	intern_index_deinit(&cache->index);
	vec_for_each (helper, &cache->helpers) {
		program_deinit(*helper);
		g_free(*helper);
	}
	vec_deinit(&cache->helpers);
	for (size_t i = 0; i < cache->profile->modules.count; i++) {
		struct program *program = cache->modules[i].program;
		if (!program)
			continue;
		program_deinit(program);
		global_index_destroy(program->globals);
		g_free(program);
	}
	g_free(cache->modules);
	kernel_files_deinit(&cache->files);
	kiln_error_free(cache->error);
}

static struct kernel_file find_file(struct code_cache *cache, const struct module *module)
{
	const char *path = profile_string(cache->profile, module->path);
	if (!module->build_id.size)
		return (struct kernel_file){0};
	if (module_in_kernel(module))
		return kernel_files_find(&cache->files,
					 profile_string(cache->profile, module->name), path,
					 &module->build_id, KERNEL_SEARCH_INSTALLED);
	return (struct kernel_file){
		binary_store_fetch(cache->files.store, path, &module->build_id)};
}

/* The location lists are inflated beside the larger sections that all lookups need. */
static void load_debug_data(void *binary, size_t part)
{
	if (part == 0) {
		resolve_prepare(binary);
		return;
	}
	dwarf_section(binary_dwarf(binary), DWARF_LOCLISTS);
	dwarf_section(binary_dwarf(binary), DWARF_LOC);
}

const struct module_code *code_cache_module(struct code_cache *cache, uint32_t module)
{
	struct module_code *code = &cache->modules[module];
	if (code->is_opened)
		return code;
	struct kernel_file file = find_file(cache, &cache->profile->modules.items[module]);
	*code = (struct module_code){file.binary, NULL, file.base, true};
	if (!file.binary || binary_header(file.binary)->debug_only ||
	    !decoder_knows(binary_header(file.binary)->machine))
		return code;
	parallel_for(binary_dwarf(file.binary) ? 2 : 1, load_debug_data, file.binary);
	code->program = g_new(struct program, 1);
	struct kiln_error *error =
		program_init(code->program, file.binary, global_index_create(file.binary));
	if (!error)
		return code;
	kiln_error_free(cache->error);
	cache->error = error;
	program_deinit(code->program);
	global_index_destroy(code->program->globals);
	g_clear_pointer(&code->program, g_free);
	return code;
}

bool code_cache_address(struct code_cache *cache, uint32_t module, uint64_t offset,
			uint64_t *address)
{
	const struct module_code *code = code_cache_module(cache, module);
	*address = code->base + offset;
	return code->binary && (!cache->profile->modules.items[module].has_file_offsets ||
				binary_offset_to_address(code->binary, offset, address));
}

static uint32_t intern_function(struct code_cache *cache, const struct cached_function *key)
{
	return vec_intern(&cache->functions, &cache->index, key,
			  offsetof(struct cached_function, code));
}

static bool find_function(struct code_cache *cache, uint32_t location, struct cached_function *key,
			  uint64_t *address)
{
	const struct location *at = &cache->profile->locations.items[location];
	struct program *program = code_cache_module(cache, at->module)->program;
	*key = (struct cached_function){.module = at->module};
	return program && code_cache_address(cache, at->module, at->offset, address) &&
	       function_code_entry(program, *address, &key->entry);
}

/* One module's functions. The first worker uses the module's own program. */
struct preparation {
	struct code_cache *cache;
	VEC(uint32_t) functions;
	struct program *programs[MAX_WORKERS];
	atomic_size_t next;
};

static void prepare_some(void *context, size_t worker)
{
	struct preparation *work = context;
	for (size_t i; (i = atomic_fetch_add(&work->next, 1)) < work->functions.count;) {
		struct cached_function *function =
			&work->cache->functions.items[work->functions.items[i]];
		function->code =
			function_code_create(work->programs[worker], function->entry, NULL);
	}
}

/* A function with many sampled places is likely to be long, and starts first. */
static int compare_places(const void *a, const void *b, void *functions)
{
	const struct cached_function *all = functions;
	return COMPARE(all[*(const uint32_t *)b].places, all[*(const uint32_t *)a].places);
}

static void prepare_module(struct preparation *work, struct program *own)
{
	struct code_cache *cache = work->cache;
	g_qsort_with_data(work->functions.items, (int)work->functions.count, sizeof(uint32_t),
			  compare_places, cache->functions.items);
	size_t wanted = MIN(work->functions.count / FUNCTIONS_A_WORKER, g_get_num_processors());
	size_t workers = 1;
	work->programs[0] = own;
	while (workers < MIN(wanted, MAX_WORKERS) && !cache->error) {
		struct program *helper = g_new(struct program, 1);
		vec_push(&cache->helpers, helper);
		cache->error = program_init(helper, own->binary, own->globals);
		if (!cache->error)
			work->programs[workers++] = helper;
	}
	parallel_for(workers, prepare_some, work);
}

void code_cache_prepare(struct code_cache *cache, const bool *wanted)
{
	size_t known = cache->functions.count, module_count = cache->profile->modules.count;
	g_autofree struct preparation *modules = g_new0(struct preparation, module_count);
	for (uint32_t i = 0; i < cache->profile->locations.count; i++) {
		struct cached_function key;
		uint64_t address;
		if (!wanted[i] || !find_function(cache, i, &key, &address))
			continue;
		uint32_t id = intern_function(cache, &key);
		if (id >= known && !cache->functions.items[id].places++)
			vec_push(&modules[key.module].functions, id);
	}
	for (size_t i = 0; i < module_count; i++) {
		modules[i].cache = cache;
		if (modules[i].functions.count)
			prepare_module(&modules[i], cache->modules[i].program);
		vec_deinit(&modules[i].functions);
	}
}

struct code_place code_cache_locate(struct code_cache *cache, uint32_t location)
{
	struct cached_function key;
	uint64_t address;
	bool is_found = find_function(cache, location, &key, &address);
	struct code_place place = {cache->modules[key.module].program, NULL, key.module};
	if (!is_found)
		return place;
	size_t known = cache->functions.count;
	uint32_t id = intern_function(cache, &key);
	struct cached_function *function = &cache->functions.items[id];
	if (id == known)
		function->code = function_code_create(place.program, address, NULL);
	place.index = function->code ? flow_graph_find(&function->code->graph, address) : ID_NONE;
	place.code = place.index == ID_NONE ? NULL : function->code;
	return place;
}

struct code_place code_cache_called_from(struct code_cache *cache, struct code_place place,
					 struct code_place call)
{
	if (!call.code || call.module != place.module)
		return place;
	const struct instruction *instruction = &call.code->graph.instructions.items[call.index];
	if (instruction->flow != FLOW_CALL || instruction->memory ||
	    instruction->target != place.code->entry)
		return place;
	struct cached_function key = {place.code->entry, place.module};
	uint32_t plain = intern_function(cache, &key);
	const struct arguments *given = &call.code->calls.items[call.code->detail[call.index]];
	for (size_t i = 0; i < G_N_ELEMENTS(given->values); i++)
		if (place.code->untyped_arguments >> i & 1 && given->values[i].base) {
			key.arguments.values[i] = given->values[i];
			key.arguments_hash = 1;
		}
	if (!key.arguments_hash)
		return place;
	key.arguments_hash |= intern_hash(&key.arguments, sizeof key.arguments);
	uint32_t id = vec_find(&cache->functions, &cache->index, &key,
			       offsetof(struct cached_function, code));
	if (id == ID_NONE) {
		if (cache->functions.items[plain].variants++ >= MAX_VARIANTS)
			return place;
		key.code = function_code_create(
			place.program, place.code->graph.instructions.items[place.index].address,
			&key.arguments);
		id = intern_function(cache, &key);
	}
	const struct cached_function *variant = &cache->functions.items[id];
	for (size_t i = 0; i < G_N_ELEMENTS(given->values); i++)
		if (!value_same(&variant->arguments.values[i], &key.arguments.values[i]))
			return place;
	place.code = variant->code ?: place.code;
	return place;
}
