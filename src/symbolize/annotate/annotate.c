#include "symbolize/annotate/annotate.h"

#include "base/cleanup.h"
#include "base/parallel.h"
#include "binary/resolve.h"
#include "symbolize/annotate/listing.h"
#include "symbolize/types/code_cache.h"
#include "symbolize/types/tally.h"

#include <sys/stat.h>

/* Of a function that was inlined in more places, the heaviest copies are listed. */
enum { MAX_BODIES = 64 };

struct location_cost {
	uint64_t samples, weight, call_weight;
	bool is_wanted;
};

struct copy {
	struct code_place place;
	struct annotated_body body;
	uint64_t call_weight;
	struct annotated_instruction *instructions;
};

typedef VEC(struct copy) copy_list;

static bool frame_has(const struct profile *profile, uint32_t frame, const bool *wanted)
{
	for (; frame; frame = profile->frames.items[frame].caller)
		if (wanted[profile->frames.items[frame].function])
			return true;
	return false;
}

/* Under recursion, what ran below a call counts for it once. */
static void add_call_weights(const struct profile *profile, const uint64_t *below,
			     struct location_cost *costs)
{
	const struct stack *stacks = profile->stacks.items;
	g_autofree uint32_t *wanted_above = g_new0(uint32_t, profile->stacks.count);
	for (uint32_t i = 1; i < profile->stacks.count; i++) {
		uint32_t above = wanted_above[stacks[i].parent];
		wanted_above[i] = above;
		if (!costs[stacks[i].location].is_wanted)
			continue;
		while (above && stacks[above].location != stacks[i].location)
			above = wanted_above[stacks[above].parent];
		if (above)
			continue;
		wanted_above[i] = i;
		costs[stacks[i].location].call_weight += below[i];
	}
}

static struct location_cost *find_costs(const struct profile *profile, const uint32_t *samples,
					size_t count, struct annotation *annotation)
{
	g_autofree bool *wanted = g_new(bool, profile->functions.count);
	for (size_t i = 0; i < profile->functions.count; i++)
		wanted[i] = strcmp(profile_string(profile, profile->functions.items[i].name),
				   annotation->function) == 0;
	struct location_cost *costs = g_new0(struct location_cost, profile->locations.count);
	for (size_t i = 0; i < profile->locations.count; i++)
		costs[i].is_wanted = frame_has(profile, profile->symbols.items[i].frame, wanted);
	g_autofree uint64_t *below = g_new0(uint64_t, profile->stacks.count);
	for (size_t i = 0; i < count; i++) {
		const struct stack *stack =
			&profile->stacks.items[profile->samples.stack[samples[i]]];
		uint64_t weight = profile->samples.weight[samples[i]];
		annotation->profile_weight += weight;
		costs[stack->location].samples += samples_count_at(&profile->samples, samples[i]);
		costs[stack->location].weight += weight;
		below[stack->parent] += weight;
	}
	for (size_t i = profile->stacks.count; i-- > 1;)
		below[profile->stacks.items[i].parent] += below[i];
	add_call_weights(profile, below, costs);
	return costs;
}

struct code_address {
	struct binary *binary;
	uint64_t address;
};

struct preparation {
	struct code_cache *cache;
	bool *is_listed; /* by location */
	VEC(struct code_address) addresses;
};

/* While the code is analysed, another CPU reads the lines and inline frames for the listing. */
static void prepare_part(void *context, size_t part)
{
	struct preparation *work = context;
	if (part == 0) {
		code_cache_prepare(work->cache, work->is_listed);
		return;
	}
	struct resolution resolution = {0};
	vec_for_each (at, &work->addresses)
		resolve_address(at->binary, at->address, &resolution);
	vec_deinit(&resolution.frames);
}

static bool is_listed(const struct location_cost *cost)
{
	return cost->is_wanted && (cost->samples || cost->call_weight);
}

static void prepare(struct code_cache *cache, const struct location_cost *costs)
{
	const struct profile *profile = cache->profile;
	struct preparation work = {cache, g_new(bool, profile->locations.count)};
	for (size_t i = 0; i < profile->locations.count; i++) {
		const struct location *at = &profile->locations.items[i];
		uint64_t address;
		work.is_listed[i] = is_listed(&costs[i]);
		if (work.is_listed[i] &&
		    code_cache_address(cache, at->module, at->offset, &address))
			vec_push(&work.addresses,
				 (struct code_address){cache->modules[at->module].binary, address});
	}
	parallel_for(2, prepare_part, &work);
	vec_deinit(&work.addresses);
	g_free(work.is_listed);
}

static struct copy new_copy(const struct profile *profile, struct code_place place,
			    uint32_t location, struct annotation *annotation)
{
	const struct frame *frame = &profile->frames.items[profile->symbols.items[location].frame];
	while (frame->caller)
		frame = &profile->frames.items[frame->caller];
	const char *name = profile_string(profile, profile->functions.items[frame->function].name);
	const char *module = profile_string(profile, profile->modules.items[place.module].name);
	return (struct copy){
		place,
		{arena_text(&annotation->arena, name), arena_text(&annotation->arena, module),
		 strcmp(name, annotation->function) != 0},
		0,
		g_new0(struct annotated_instruction, place.code->graph.instructions.count)};
}

/* Returns the module of a location whose code is not at hand, or ID_NONE. */
static uint32_t gather_copies(struct code_cache *cache, const struct location_cost *costs,
			      struct annotation *annotation, copy_list *copies)
{
	const struct profile *profile = cache->profile;
	CLEANUP(id_map_deinit) struct id_map by_code = {0};
	uint32_t missing = ID_NONE;
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location_cost *cost = &costs[i];
		if (!is_listed(cost))
			continue;
		struct code_place place = code_cache_locate(cache, i);
		if (!place.code) {
			missing = place.module;
			continue;
		}
		uint64_t *known = id_map_at(&by_code, (uintptr_t)place.code);
		if (!*known)
			*known = vec_push(copies, new_copy(profile, place, i, annotation)) + 1;
		struct copy *copy = &copies->items[*known - 1];
		struct annotated_instruction *instruction = &copy->instructions[place.index];
		instruction->samples += cost->samples;
		instruction->weight += cost->weight;
		instruction->call_weight += cost->call_weight;
		copy->body.samples += cost->samples;
		copy->body.weight += cost->weight;
		copy->call_weight += cost->call_weight;
		annotation->samples += cost->samples;
		annotation->weight += cost->weight;
	}
	return missing;
}

static struct kiln_error *explain_missing(struct code_cache *cache, uint32_t id,
					  const char *function)
{
	if (id == ID_NONE)
		return error_new(KILN_ERROR_NOT_FOUND, "no selected sample is in %s", function);
	const struct module *module = &cache->profile->modules.items[id];
	const struct module_code *code = code_cache_module(cache, id);
	const char *path = profile_string(cache->profile, module->path);
	char build_id[BUILD_ID_TEXT_SIZE];
	build_id_to_text(&module->build_id, build_id);
	struct kiln_error *error;
	if (!module->build_id.size)
		error = error_new(
			KILN_ERROR_NOT_FOUND,
			"it is generated code, or the profile names no binary by build ID");
	else if (code->program)
		error = error_new(KILN_ERROR_NOT_FOUND,
				  "%s has no symbol for it; install its debug package", path);
	else if (code->binary && !binary_header(code->binary)->debug_only)
		error = error_new(KILN_ERROR_UNSUPPORTED, "%s is not x86-64 or arm64 code", path);
	else if (module_in_kernel(module))
		error = error_new(
			KILN_ERROR_NOT_FOUND,
			"no file of %s has the build ID %s; install the kernel's debug package",
			path, build_id);
	else
		error = error_new(KILN_ERROR_NOT_FOUND,
				  "%s %s the build ID %s that was recorded; record again, or point "
				  "--symfs or --debug-dir at that build",
				  path,
				  g_file_test(path, G_FILE_TEST_EXISTS)
					  ? "no longer has"
					  : "is gone, and no other file has",
				  build_id);
	return error_wrap(error, "cannot annotate %s", function);
}

static int compare_copies(const void *a, const void *b)
{
	const struct copy *x = a, *y = b;
	return COMPARE(y->body.weight, x->body.weight) ?: COMPARE(y->call_weight, x->call_weight) ?:
	       COMPARE(x->place.code->entry, y->place.code->entry);
}

static void list_copies(copy_list *copies, struct annotation *annotation)
{
	vec_sort(copies, compare_copies);
	annotation->body_count = MIN(copies->count, MAX_BODIES);
	annotation->bodies =
		arena_new(&annotation->arena, struct annotated_body, annotation->body_count);
	for (size_t i = 0; i < annotation->body_count; i++) {
		struct copy *copy = &copies->items[i];
		annotation->bodies[i] = copy->body;
		listing_fill(&annotation->bodies[i], copy->instructions, copy->place.program,
			     copy->place.code, annotation->function, &annotation->arena);
	}
	struct stat status;
	if (stat(binary_header(copies->items->place.program->binary)->path, &status) == 0)
		annotation->binary_time = status.st_mtime;
}

struct kiln_error *annotation_create(const struct profile *profile, struct binary_store *store,
				     const uint32_t *samples, size_t count, const char *function,
				     struct annotation **annotation)
{
	g_autoptr(Annotation) result = g_new0(struct annotation, 1);
	result->function = arena_text(&result->arena, function);
	g_autofree struct location_cost *costs = find_costs(profile, samples, count, result);
	CLEANUP(code_cache_deinit) struct code_cache cache;
	code_cache_init(&cache, profile, store);
	prepare(&cache, costs);
	copy_list copies = {0};
	uint32_t missing = gather_copies(&cache, costs, result, &copies);
	if (!copies.count)
		return cache.error ? g_steal_pointer(&cache.error)
				   : explain_missing(&cache, missing, function);
	list_copies(&copies, result);
	vec_for_each (copy, &copies)
		g_free(copy->instructions);
	vec_deinit(&copies);
	*annotation = g_steal_pointer(&result);
	return NULL;
}
