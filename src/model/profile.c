#include "model/profile.h"

#define INTERN(table, row, key_size) \
	vec_intern(&profile->table, &profile->index.table, &(row), key_size)

static uint32_t placeholder_frame(struct profile *profile, uint32_t module, const char *name,
				  uint32_t flags)
{
	struct function function = {
		.module = module, .name = profile_intern_string(profile, name), .flags = flags};
	return profile_intern_frame(
		profile, (struct frame){.function = profile_intern_function(profile, function)});
}

struct profile *profile_create(void)
{
	struct profile *profile = g_new0(struct profile, 1);
	string_table_init(&profile->strings);
	uint32_t unknown = profile_intern_string(profile, "[unknown]");
	vec_push(&profile->modules, (struct module){.path = unknown, .name = unknown});
	vec_resize(&profile->stacks, 1);
	vec_resize(&profile->functions, 1);
	vec_resize(&profile->frames, 1);
	vec_resize(&profile->labels, 1);
	vec_push(&profile->processes, (struct process){.pid = -1});
	vec_push(&profile->threads, (struct thread){.tid = -1});
	/* No caller's key matches these two, so an unknown address gets a row of its own. */
	profile_intern_location(profile, (struct location){.variant = ID_NONE});
	profile_intern_location(profile, (struct location){.variant = ID_NONE - 1});
	profile->symbols.items[0].frame =
		placeholder_frame(profile, 0, "[unknown]", FUNCTION_PLACEHOLDER);
	profile->symbols.items[LOCATION_TRUNCATED].frame =
		placeholder_frame(profile, 0, "[truncated]", 0);
	return profile;
}

void profile_destroy(struct profile *profile)
{
	if (!profile)
		return;
#define DEINIT_INTERNED(table) \
	(vec_deinit(&profile->table), intern_index_deinit(&profile->index.table))
	DEINIT_INTERNED(modules);
	DEINIT_INTERNED(locations);
	DEINIT_INTERNED(stacks);
	DEINIT_INTERNED(functions);
	DEINIT_INTERNED(frames);
	DEINIT_INTERNED(threads);
	DEINIT_INTERNED(labels);
	DEINIT_INTERNED(notes);
	vec_deinit(&profile->events);
	vec_deinit(&profile->symbols);
	vec_deinit(&profile->processes);
	vec_deinit(&profile->mappings);
	samples_deinit(&profile->samples);
	string_table_deinit(&profile->strings);
	g_free(profile);
}

uint32_t profile_intern_string(struct profile *profile, const char *text)
{
	return text ? string_table_intern(&profile->strings, text, strlen(text)) : 0;
}

uint32_t profile_intern_module(struct profile *profile, struct module module)
{
	if (!module.name) {
		const char *path = profile_string(profile, module.path),
			   *slash = strrchr(path, '/');
		module.name = profile_intern_string(profile, slash && slash[1] ? slash + 1 : path);
	}
	return INTERN(modules, module, offsetof(struct module, build_id) + sizeof module.build_id);
}

uint32_t profile_intern_location(struct profile *profile, struct location location)
{
	uint32_t id = INTERN(locations, location, sizeof location);
	if (id == profile->symbols.count)
		vec_push(&profile->symbols, (struct location_symbol){0});
	return id;
}

uint32_t profile_intern_named_location(struct profile *profile, uint32_t module, uint64_t offset,
				       uint32_t frame)
{
	uint32_t id = profile_intern_location(profile, (struct location){offset, module, frame});
	profile->symbols.items[id].frame = frame;
	return id;
}

uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t location)
{
	struct stack stack = {parent, location};
	return INTERN(stacks, stack, sizeof stack);
}

uint32_t profile_intern_function(struct profile *profile, struct function function)
{
	const struct module *module = &profile->modules.items[function.module];
	if (module_in_kernel(module))
		function.flags |= FUNCTION_KERNEL;
	if (module->kind == MODULE_JIT)
		function.flags |= FUNCTION_JIT;
	return INTERN(functions, function, offsetof(struct function, linkage_name));
}

uint32_t profile_intern_frame(struct profile *profile, struct frame frame)
{
	return INTERN(frames, frame, sizeof frame);
}

uint32_t profile_intern_thread(struct profile *profile, struct thread thread)
{
	return INTERN(threads, thread, sizeof thread);
}

uint32_t profile_intern_label(struct profile *profile, struct label label)
{
	return INTERN(labels, label, sizeof label);
}

uint32_t profile_add_event_type(struct profile *profile, struct event_type type)
{
	return (uint32_t)vec_push(&profile->events, type);
}

uint32_t profile_add_process(struct profile *profile, struct process process)
{
	return (uint32_t)vec_push(&profile->processes, process);
}

void profile_add_mapping(struct profile *profile, struct mapping mapping)
{
	vec_push(&profile->mappings, mapping);
}

void profile_add_note(struct profile *profile, const char *message, const char *remedy)
{
	struct note note = {.message = profile_intern_string(profile, message)};
	note.remedy = profile_intern_string(profile, remedy);
	INTERN(notes, note, sizeof note);
}

void profile_name_unresolved(struct profile *profile)
{
	g_autofree uint32_t *frames = g_new0(uint32_t, profile->modules.count);
	for (size_t i = 0; i < profile->locations.count; i++) {
		if (profile->symbols.items[i].frame)
			continue;
		uint32_t module = profile->locations.items[i].module;
		if (!frames[module]) {
			const char *name =
				profile_string(profile, profile->modules.items[module].name);
			g_autofree char *bracketed =
				g_strdup_printf(*name == '[' ? "%s" : "[%s]", name);
			frames[module] =
				placeholder_frame(profile, module, bracketed, FUNCTION_PLACEHOLDER);
		}
		profile->symbols.items[i].frame = frames[module];
	}
}

bool *profile_truncated_stacks(const struct profile *profile)
{
	bool *truncated = g_new0(bool, profile->stacks.count);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		truncated[i] = stack->location == LOCATION_TRUNCATED || truncated[stack->parent];
	}
	return truncated;
}
