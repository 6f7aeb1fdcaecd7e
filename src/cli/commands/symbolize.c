/* kiln symbolize: from addresses to source and back, and filling in a profile's names. */
#include "symbolize/symbolize.h"
#include "base/cleanup.h"
#include "base/demangle.h"
#include "base/escape.h"
#include "base/image.h"
#include "base/json.h"
#include "cli/queries.h"
#include "cli/search_options.h"
#include "formats/kiln/kiln_file.h"
#include "session/load.h"

enum { KEY_JSON = 0x200, KEY_UPDATE };

struct options {
	const char *binary, *output;
	bool json, update;
	char **arguments;
	size_t count;
	struct search_options search;
};

static const struct argp_option option_list[] = {
	{"exe", 'e', "BINARY", 0, "The program, library, kernel or debug file to look in", 0},
	{"json", KEY_JSON, NULL, 0, "Print one line of JSON for each address", 0},
	{"update", KEY_UPDATE, NULL, 0, "Add the names and lines that the profile FILE lacks", 0},
	{"output", 'o', "OUT", 0, "With --update, write to OUT and leave FILE as it is", 0},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->search;
		return 0;
	case 'e':
		options->binary = argument;
		return 0;
	case 'o':
		options->output = argument;
		return 0;
	case KEY_JSON:
		options->json = true;
		return 0;
	case KEY_UPDATE:
		options->update = true;
		return 0;
	case ARGP_KEY_ARGS:
		options->arguments = state->argv + state->next;
		options->count = (size_t)(state->argc - state->next);
		return 0;
	case ARGP_KEY_END:
		if (options->update == !!options->binary)
			argp_error(state, "give either -e BINARY or --update");
		else if (options->update && (options->count > 1 || options->json))
			argp_error(state, "--update takes one profile, and no --json");
		else if (options->output && !options->update)
			argp_error(state, "-o goes with --update");
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	option_list,
	parse,
	"-e BINARY [ADDRESS|NAME...]\n--update [FILE]",
	"Turns addresses into functions, inline frames and lines, and names into addresses.\v"
	"Addresses are hexadecimal, as the binary has them. Without any, it reads them from "
	"standard input, one a line, and answers each at once.",
	(const struct argp_child[]){{&search_argp, 0, NULL, 0}, {0}},
};

#define APPEND(out, literal) g_string_append_len(out, literal, sizeof(literal) - 1)

/* The name of the query's symbol, with a suffix such as ".cold" that says which piece it is. */
static void append_symbol(GString *out, const struct query *query,
			  void (*escape)(GString *, const char *))
{
	const char *function =
		query->frame_count ? query->frames[query->frame_count - 1].function->name : NULL;
	if (function && !strchr(query->symbol, '.')) {
		escape(out, function);
		return;
	}
	const char *suffix = query->symbol + symbol_stem_length(query->symbol);
	g_autoptr(GString) name = g_string_new(function);
	if (!function)
		demangle_function(name, NULL, query->symbol);
	if (!g_str_has_suffix(name->str, suffix))
		g_string_append_len(name, suffix, (gssize)strcspn(suffix, "@"));
	escape(out, name->str);
}

static void append_frame(GString *out, const struct source_frame *frame, bool inlined)
{
	APPEND(out, "    ");
	escape_text(out, frame->function ? frame->function->name : "??");
	if (frame->file) {
		escape_text(APPEND(out, " at "), frame->file);
		append_decimal(g_string_append_c(out, ':'), frame->line);
		if (frame->column)
			append_decimal(g_string_append_c(out, ':'), frame->column);
	}
	g_string_append(out, inlined ? " (inlined)\n" : "\n");
}

static void answer_in_text(const struct answerer *answerer G_GNUC_UNUSED, const struct query *query,
			   GString *out)
{
	if (query_has_address(query))
		append_hex(APPEND(out, "0x"), query->address);
	else
		escape_text(out, query->text);
	if (query->symbol) {
		append_symbol(g_string_append_c(out, ' '), query, escape_text);
		append_hex(APPEND(out, "+0x"), query->symbol_offset);
	} else {
		APPEND(out, " ??");
	}
	g_string_append_c(out, '\n');
	for (size_t i = 0; i < query->frame_count; i++)
		append_frame(out, &query->frames[i], i + 1 < query->frame_count);
	for (size_t i = 1; query->matches && i < query->matches->symbols.count; i++) {
		const struct symbol *match = &query->matches->symbols.items[i];
		g_autoptr(GString) name = g_string_new(" ");
		demangle_whole(name, match->name);
		append_hex(APPEND(out, "    also at 0x"), match->address);
		escape_text(out, name->str);
		g_string_append_c(out, '\n');
	}
	g_string_append_c(out, '\n');
}

static void append_json_string(GString *out, const char *text)
{
	if (text)
		escape_json(out, text);
	else
		APPEND(out, "null");
}

/* The keys are spelt out because base/json.h escapes each, which shows at this volume. */
static void answer_in_json(const struct answerer *answerer G_GNUC_UNUSED, const struct query *query,
			   GString *out)
{
	if (query_has_address(query))
		append_decimal(APPEND(out, "{\"address\":"), query->address);
	else
		APPEND(out, "{\"address\":null");
	if (query->matches) {
		struct json json = {out, .after_value = true};
		json_string(&json, "name", query->text);
		json_begin_array(&json, "addresses");
		vec_for_each (match, &query->matches->symbols)
			json_uint(&json, NULL, match->address);
		json_end_array(&json);
	}
	if (query->symbol) {
		append_symbol(APPEND(out, ",\"symbol\":"), query, escape_json);
		append_decimal(APPEND(out, ",\"offset\":"), query->symbol_offset);
	}
	APPEND(out, ",\"frames\":[");
	for (size_t i = 0; i < query->frame_count; i++) {
		const struct source_frame *frame = &query->frames[i];
		if (i)
			g_string_append_c(out, ',');
		append_json_string(APPEND(out, "{\"function\":"),
				   frame->function ? frame->function->name : NULL);
		append_json_string(APPEND(out, ",\"file\":"), frame->file);
		append_decimal(APPEND(out, ",\"line\":"), frame->line);
		append_decimal(APPEND(out, ",\"column\":"), frame->column);
		g_string_append_c(out, '}');
	}
	APPEND(out, "]}\n");
}

static struct kiln_error *look_up(const struct options *options, struct binary_store *store)
{
	struct answerer answerer = {.answer = options->json ? answer_in_json : answer_in_text};
	size_t unknown;
	TRY(binary_store_open(store, options->binary, &answerer.binary));
	TRY(queries_answer(&answerer, options->arguments, options->count, &unknown));
	if (unknown)
		return error_new(
			KILN_ERROR_NOT_FOUND,
			"%zu of the questions %s neither a hexadecimal address nor a symbol of %s",
			unknown, unknown == 1 ? "is" : "are", options->binary);
	return NULL;
}

static bool is_kiln_file(const char *path)
{
	struct stat status;
	uint8_t start[64];
	AUTO_CLOSE int fd = open_regular_file(path, &status);
	ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
	return size > 0 && kiln_file_matches((struct bytes){start, (size_t)size});
}

static void tell_what_is_missing(const struct profile *profile)
{
	vec_for_each (module, &profile->modules) {
		char id[BUILD_ID_TEXT_SIZE];
		if (module->symbol_status != SYMBOLS_NOT_TRIED &&
		    module->symbol_status < SYMBOLS_NAMES && module->build_id.size)
			cli_note("still no symbols for %s (build ID %s)",
				 profile_string(profile, module->path),
				 build_id_to_text(&module->build_id, id));
	}
}

static struct kiln_error *update(const struct options *options, struct binary_store *store)
{
	const char *path = options->count ? options->arguments[0] : DEFAULT_PROFILE;
	g_autoptr(Profile) profile = NULL;
	TRY(session_load(path, store, &profile));
	if (!options->output && !is_kiln_file(path))
		return error_new(
			KILN_ERROR_USAGE,
			"%s is not a Kiln file, so it cannot be updated in place; give -o OUT",
			path);
	size_t changed = symbolize_profile(profile, store, true);
	profile_name_unresolved(profile);
	const char *target = options->output ? options->output : path;
	if (changed || options->output) {
		CLEANUP(output_deinit) struct output output = {0};
		TRY(output_open(&output, target, 0600));
		TRY(kiln_file_write(profile, &output));
		TRY(output_commit(&output));
	}
	cli_note("%s: %zu %s new names or lines", target, changed,
		 changed == 1 ? "address has" : "addresses have");
	tell_what_is_missing(profile);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct options options = {0};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	g_autoptr(BinaryStore) store = search_options_create_store(&options.search);
	return cli_finish(options.update ? update(&options, store) : look_up(&options, store));
}

COMMAND(.name = "symbolize",
	.summary = "Turn addresses into source lines, or add names to a profile", .rank = 700,
	.argp = &argp, .run = run);
