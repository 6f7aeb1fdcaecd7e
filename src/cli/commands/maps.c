/* kiln maps: an address space, and what is at an address or has a name in it. */
#include "base/cleanup.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/output.h"
#include "cli/search_options.h"
#include "session/load.h"
#include "session/memory_map.h"

#include <inttypes.h>
#include <sys/mman.h>

enum { KEY_JSON = 0x200 };

struct options {
	struct search_options search;
	const char *file;
	pid_t pid;
	bool kernel, json;
	char **queries; /* NULL-terminated */
};

static bool parse_pid(const char *text, pid_t *pid)
{
	guint64 number = 0;
	bool valid = g_ascii_string_to_unsigned(text, 10, 1, INT_MAX, &number, NULL);
	*pid = (pid_t)number;
	return valid;
}

/* With no option that names the target, the first argument does. A profile may always be first. */
static void take_target(struct options *options)
{
	const char *first = *options->queries;
	if (options->file)
		return;
	if (options->pid || options->kernel) {
		if (first && (g_str_has_suffix(first, ".kiln") || g_str_has_suffix(first, ".data")))
			options->file = *options->queries++;
		return;
	}
	options->queries += first != NULL;
	options->kernel = g_strcmp0(first, "kernel") == 0;
	if (!first || (!options->kernel && !parse_pid(first, &options->pid)))
		options->file = first ?: DEFAULT_PROFILE;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->search;
		options->queries = state->argv + state->argc;
		return 0;
	case 'p':
		if (!parse_pid(argument, &options->pid))
			argp_error(state, "'%s' is not a process id", argument);
		return 0;
	case 'k':
		options->kernel = true;
		return 0;
	case 'i':
		options->file = argument;
		return 0;
	case KEY_JSON:
		options->json = true;
		return 0;
	case ARGP_KEY_ARGS:
		options->queries = state->argv + state->next;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (options->pid && options->kernel)
			argp_error(state, "give --pid or --kernel, not both");
		take_target(options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options =
		(const struct argp_option[]){
			{"pid", 'p', "PID", 0, "This process: running, or in the profile", 0},
			{"kernel", 'k', NULL, 0, "The kernel: running, or in the profile", 0},
			{"input", 'i', "FILE", 0, "Look in this profile", 0},
			{"json", KEY_JSON, NULL, 0, "Print JSON", 0},
			{0}},
	.parser = parse,
	.args_doc = "[PID|kernel|FILE] [ADDRESS|NAME...]",
	.doc = "Print an address space with build IDs and sources of symbols, or resolve addresses "
	       "and names in it.\v"
	       "For a profile, the default is the process with the most samples. NAME is a "
	       "function, a variable or a mapped file.",
	.children = (const struct argp_child[]){{&search_argp}, {0}},
};

static const char *const symbol_words[SYMBOL_STATUSES] = {
	[SYMBOLS_NO_FILE] = "no file",	     [SYMBOLS_WRONG_FILE] = "wrong file",
	[SYMBOLS_RESTRICTED] = "restricted", [SYMBOLS_STRIPPED] = "exports",
	[SYMBOLS_NAMES] = "names",	     [SYMBOLS_LINES] = "lines",
};

static const char *protection_text(const struct region *region)
{
	static const char *const texts[] = {"---", "r--", "-w-", "rw-", "--x", "r-x", "-wx", "rwx"};
	return texts[region->protection & (PROT_READ | PROT_WRITE | PROT_EXEC)];
}

/* A hash that stands in for a missing build ID would match nothing outside Kiln. */
static const char *build_id_text(const struct region *region, char text[BUILD_ID_TEXT_SIZE])
{
	const struct build_id *id = &region->build_id;
	return id->size && !id->from_content ? build_id_to_text(id, text) : NULL;
}

G_GNUC_PRINTF(2, 3) static void append_line(GString *out, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *line = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	escape_text(out, g_strchomp(line));
	g_string_append_c(out, '\n');
}

static void write_regions(GString *out, const struct memory_map *map)
{
	if (map->is_kernel)
		append_line(out, "Kernel %s", map->name);
	else
		append_line(out, "Process %d (%s)", map->pid, map->name);
	int digits = map->is_kernel ? 16 : 12;
	vec_for_each (region, &map->regions) {
		size_t line_start = out->len;
		if (region->end)
			g_string_append_printf(out, "%0*" PRIx64 "-%0*" PRIx64 " %s ", digits,
					       region->start, digits, region->end,
					       protection_text(region));
		if (!map->is_kernel)
			g_string_append_printf(out, "%8" PRIx64 " ", region->file_offset);
		int indent = (int)(out->len - line_start) + 2;
		append_line(out, "%s", *region->path ? region->path : "[anon]");
		char text[BUILD_ID_TEXT_SIZE];
		const char *id = build_id_text(region, text), *source = region->symbol_source;
		if (id)
			append_line(out, "%*sbuild ID %s", indent, "", id);
		if (source && strcmp(source, region->path) == 0)
			source = "the file itself";
		if (symbol_words[region->symbols])
			append_line(out, "%*ssymbols: %s%s%s", indent, "",
				    symbol_words[region->symbols], source ? " from " : "",
				    source ?: "");
	}
}

static void write_places(GString *out, const struct place_list *found)
{
	vec_for_each (place, &found->places) {
		g_string_append_printf(out, "0x%" PRIx64 " ", place->address);
		if (place->symbol) {
			escape_text(out, place->symbol);
			if (place->symbol_offset)
				g_string_append_printf(out, "+0x%" PRIx64, place->symbol_offset);
			g_string_append_c(out, ' ');
		}
		const char *path = place->region ? place->region->path : "the kernel's data";
		append_line(out, "in %s", *path ? path : "[anon]");
		vec_for_each (frame, &place->frames)
			append_line(out, "  %s at %s:%u%s", frame->function, frame->file ?: "?",
				    frame->line,
				    frame == vec_last(&place->frames) ? "" : " (inlined)");
	}
}

/* Addresses are strings, since many JSON readers keep only 53 bits of a number. */
static void json_address(struct json *json, const char *key, uint64_t address)
{
	char text[24];
	snprintf(text, sizeof text, "0x%" PRIx64, address);
	json_string(json, key, text);
}

static void json_region(struct json *json, const char *key, const struct region *region)
{
	char text[BUILD_ID_TEXT_SIZE];
	json_begin_object(json, key);
	json_address(json, "start", region->start);
	json_address(json, "end", region->end);
	json_uint(json, "file_offset", region->file_offset);
	json_string(json, "protection", protection_text(region));
	json_string(json, "path", region->path);
	json_string(json, "build_id", build_id_text(region, text));
	json_string(json, "symbols", symbol_words[region->symbols]);
	json_string(json, "symbol_source", region->symbol_source);
	json_end_object(json);
}

static void json_place(struct json *json, const struct place *place)
{
	json_begin_object(json, NULL);
	json_address(json, "address", place->address);
	json_string(json, "symbol", place->symbol);
	json_uint(json, "symbol_offset", place->symbol_offset);
	if (place->region)
		json_region(json, "map", place->region);
	json_begin_array(json, "frames");
	vec_for_each (frame, &place->frames) {
		json_begin_object(json, NULL);
		json_string(json, "function", frame->function);
		json_string(json, "file", frame->file);
		json_uint(json, "line", frame->line);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

/* `found` is NULL for the whole map. */
static void write_json(GString *out, const struct memory_map *map, const struct place_list *found)
{
	struct json json = {out};
	json_begin_object(&json, NULL);
	if (!map->is_kernel)
		json_int(&json, "pid", map->pid);
	json_string(&json, "name", map->name);
	json_begin_array(&json, found ? "matches" : "maps");
	if (found)
		vec_for_each (place, &found->places)
			json_place(&json, place);
	else
		vec_for_each (region, &map->regions)
			json_region(&json, NULL, region);
	json_end_array(&json);
	json_end_object(&json);
	g_string_append_c(out, '\n');
}

static struct kiln_error *load(const struct options *options, struct binary_store *store,
			       struct profile **profile, struct memory_map *map)
{
	if (!options->file)
		return options->kernel ? memory_map_of_kernel(map, store)
				       : memory_map_of_process(map, options->pid, store);
	TRY(session_load(options->file, store, profile));
	if (!options->kernel)
		return error_wrap(memory_map_of_profile(map, *profile, options->pid, store), "%s",
				  options->file);
	memory_map_of_profile_kernel(map, *profile, store);
	return map->regions.count ? NULL
				  : error_new(KILN_ERROR_NOT_FOUND, "%s: it has no kernel samples",
					      options->file);
}

static int run(int argc, char **argv)
{
	struct options options = {0};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	g_autoptr(BinaryStore) store = search_options_create_store(&options.search);
	g_autoptr(Profile) profile = NULL;
	CLEANUP(memory_map_deinit) struct memory_map map = {0};
	int status = cli_finish(load(&options, store, &profile, &map));
	if (status)
		return status;
	CLEANUP(place_list_deinit) struct place_list found = {0};
	for (char **query = options.queries; *query; query++)
		status |= cli_finish(memory_map_find(&map, *query, &found));

	CLEANUP(output_deinit) struct output output;
	output_init(&output, fileno(stdout));
	if (options.json)
		write_json(output.text, &map, *options.queries ? &found : NULL);
	else if (*options.queries)
		write_places(output.text, &found);
	else
		write_regions(output.text, &map);
	return cli_finish(output_commit(&output)) ?: status;
}

COMMAND(.name = "maps", .summary = "Print an address space, or resolve an address or name in it",
	.rank = 800, .argp = &argp, .run = run);
