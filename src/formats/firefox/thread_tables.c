#include "formats/firefox/thread_tables.h"

enum { RESOURCE_LIBRARY = 1 };

#define COLUMN(key, write) JSON_COLUMN(json, tables->output, key, count, write)

static uint32_t row_of(struct id_map *map, uint32_t key)
{
	struct id_map_entry entry = {key};
	return vec_intern(&map->entries, &map->index, &entry, sizeof entry.key);
}

void thread_tables_init(struct thread_tables *tables, const struct profile *profile,
			struct output *output)
{
	*tables = (struct thread_tables){
		profile, output, .known = g_new0(struct firefox_stack, profile->stacks.count),
		.turn = 1};
}

static void clear(struct thread_tables *tables)
{
	id_map_deinit(&tables->strings);
	id_map_deinit(&tables->functions);
	id_map_deinit(&tables->modules);
	vec_deinit(&tables->frames);
	intern_index_deinit(&tables->frame_index);
	vec_deinit(&tables->stacks);
	tables->turn++;
}

void thread_tables_deinit(struct thread_tables *tables)
{
	clear(tables);
	id_map_deinit(&tables->libraries);
	vec_deinit(&tables->pending);
	vec_deinit(&tables->inlined);
	g_free(tables->known);
}

static uint32_t add_location(struct thread_tables *tables, uint32_t parent, uint32_t location)
{
	const struct frame *frames = tables->profile->frames.items;
	for (uint32_t id = tables->profile->symbols.items[location].frame; id;
	     id = frames[id].caller)
		vec_push(&tables->inlined, id);
	for (uint32_t depth = 0; tables->inlined.count; depth++) {
		uint32_t id = tables->inlined.items[--tables->inlined.count];
		struct firefox_frame frame = {
			location, id, row_of(&tables->functions, frames[id].function), depth};
		uint32_t row = vec_intern(&tables->frames, &tables->frame_index, &frame,
					  offsetof(struct firefox_frame, function));
		parent = vec_push(&tables->stacks, (struct stack){parent, row});
	}
	return parent;
}

uint32_t thread_tables_add_stack(struct thread_tables *tables, uint32_t stack)
{
	const struct stack *stacks = tables->profile->stacks.items;
	uint32_t row = ID_NONE;
	do {
		if (tables->known[stack].turn == tables->turn) {
			row = tables->known[stack].row;
			break;
		}
		vec_push(&tables->pending, stack);
	} while ((stack = stacks[stack].parent));
	while (tables->pending.count) {
		stack = tables->pending.items[--tables->pending.count];
		row = add_location(tables, row, stacks[stack].location);
		tables->known[stack] = (struct firefox_stack){tables->turn, row};
	}
	return row;
}

static const struct function *function_at(const struct thread_tables *tables, size_t row)
{
	return &tables->profile->functions.items[tables->functions.entries.items[row].key];
}

static enum category category_of_frame(const struct thread_tables *tables, size_t row)
{
	uint32_t flags = function_at(tables, tables->frames.items[row].function)->flags;
	return flags & FUNCTION_KERNEL ? CATEGORY_KERNEL
	       : flags & FUNCTION_JIT  ? CATEGORY_JIT
				       : CATEGORY_USER;
}

static void write_optional(struct json *json, bool present, uint64_t value)
{
	if (present)
		json_uint(json, NULL, value);
	else
		json_string(json, NULL, NULL);
}

static void write_stacks(struct thread_tables *tables, struct json *json)
{
	const struct stack *stacks = tables->stacks.items;
	size_t count = tables->stacks.count;
	json_begin_object(json, "stackTable");
	json_uint(json, "length", count);
	COLUMN("prefix", write_optional(json, stacks[row].parent != ID_NONE, stacks[row].parent));
	COLUMN("frame", json_uint(json, NULL, stacks[row].location));
	COLUMN("category", json_uint(json, NULL, category_of_frame(tables, stacks[row].location)));
	COLUMN("subcategory", json_uint(json, NULL, 0));
	json_end_object(json);
}

/* An address counts from its library's start, and must fit 32 bits. */
static int64_t address_of(const struct profile *profile, uint32_t id)
{
	const struct location *location = &profile->locations.items[id];
	return location->module && location->offset && location->offset <= INT32_MAX
		       ? (int64_t)location->offset
		       : -1;
}

static void write_frames(struct thread_tables *tables, struct json *json)
{
	const struct firefox_frame *frames = tables->frames.items;
	const struct frame *source = tables->profile->frames.items;
	size_t count = tables->frames.count;
	json_begin_object(json, "frameTable");
	json_uint(json, "length", count);
	COLUMN("address", json_int(json, NULL, address_of(tables->profile, frames[row].location)));
	COLUMN("inlineDepth", json_uint(json, NULL, frames[row].inline_depth));
	COLUMN("category", json_uint(json, NULL, category_of_frame(tables, row)));
	COLUMN("subcategory", json_uint(json, NULL, 0));
	COLUMN("func", json_uint(json, NULL, frames[row].function));
	COLUMN("line", write_optional(json, source[frames[row].frame].line,
				      source[frames[row].frame].line));
	static const char *const unused[] = {"nativeSymbol", "innerWindowID", "implementation",
					     "column"};
	for (size_t i = 0; i < G_N_ELEMENTS(unused); i++)
		COLUMN(unused[i], json_string(json, NULL, NULL));
	json_end_object(json);
}

static void write_functions(struct thread_tables *tables, struct json *json)
{
	size_t count = tables->functions.entries.count;
	json_begin_object(json, "funcTable");
	json_uint(json, "length", count);
#define FUNCTION function_at(tables, row)
	COLUMN("name", json_uint(json, NULL, row_of(&tables->strings, FUNCTION->name)));
	COLUMN("resource",
	       json_int(json, NULL,
			FUNCTION->module ? (int64_t)row_of(&tables->modules, FUNCTION->module)
					 : -1));
	COLUMN("fileName",
	       write_optional(json, FUNCTION->file, row_of(&tables->strings, FUNCTION->file)));
	COLUMN("lineNumber", write_optional(json, FUNCTION->line, FUNCTION->line));
#undef FUNCTION
	COLUMN("columnNumber", json_string(json, NULL, NULL));
	COLUMN("isJS", json_bool(json, NULL, false));
	COLUMN("relevantForJS", json_bool(json, NULL, false));
	json_end_object(json);
}

static void write_resources(struct thread_tables *tables, struct json *json)
{
	const struct id_map_entry *used = tables->modules.entries.items;
	const struct module *modules = tables->profile->modules.items;
	size_t count = tables->modules.entries.count;
	json_begin_object(json, "resourceTable");
	json_uint(json, "length", count);
	COLUMN("lib", json_uint(json, NULL, row_of(&tables->libraries, used[row].key)));
	COLUMN("name",
	       json_uint(json, NULL, row_of(&tables->strings, modules[used[row].key].name)));
	COLUMN("host", json_string(json, NULL, NULL));
	COLUMN("type", json_uint(json, NULL, RESOURCE_LIBRARY));
	json_end_object(json);
}

static void write_empty_table(struct json *json, const char *key, const char *const *columns)
{
	json_begin_object(json, key);
	json_uint(json, "length", 0);
	for (; *columns; columns++) {
		json_begin_array(json, *columns);
		json_end_array(json);
	}
	json_end_object(json);
}

void thread_tables_write(struct thread_tables *tables, struct json *json)
{
	write_stacks(tables, json);
	write_frames(tables, json);
	write_functions(tables, json);
	write_resources(tables, json);
	write_empty_table(json, "nativeSymbols",
			  (const char *[]){"address", "functionSize", "libIndex", "name", NULL});
	write_empty_table(json, "markers",
			  (const char *[]){"category", "data", "endTime", "name", "phase",
					   "startTime", NULL});
	size_t count = tables->strings.entries.count;
	COLUMN("stringArray", json_string(json, NULL,
					  profile_string(tables->profile,
							 tables->strings.entries.items[row].key)));
	clear(tables);
}
