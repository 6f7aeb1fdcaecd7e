/* kiln-addr2line: the symbolizer with the flags and the output of GNU addr2line. */
#include "base/demangle.h"
#include "base/escape.h"
#include "base/output.h"
#include "cli/queries.h"
#include "cli/search_options.h"
#include "config.h"

#include <inttypes.h>

enum { KEY_DEMANGLE = 0x200 };

struct options {
	const char *binary, *section;
	bool addresses, functions, inlines, demangle, pretty, basenames;
	char **arguments;
	size_t count;
	struct search_options search;
};

static const struct argp_option option_list[] = {
	{"exe", 'e', "BINARY", 0, "The file to look in (default: a.out)", 0},
	{"addresses", 'a', NULL, 0, "Print each address before its answer", 0},
	{"functions", 'f', NULL, 0, "Print function names", 0},
	{"inlines", 'i', NULL, 0, "Also print the places that code was inlined into", 0},
	{NULL, 'C', NULL, 0, "Demangle function names", 0},
	{"demangle", KEY_DEMANGLE, "STYLE", OPTION_ARG_OPTIONAL,
	 "The same; the style is found by itself", 0},
	{"pretty-print", 'p', NULL, 0, "Print one line for each frame", 0},
	{"basenames", 's', NULL, 0, "Print file names without their folders", 0},
	{"section", 'j', "NAME", 0, "Take addresses as offsets in this section", 0},
	{"version", 'v', NULL, 0, "Print the version", 0},
	{NULL, 'V', NULL, OPTION_ALIAS, NULL, 0},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	bool *const flags[] = {&options->addresses, &options->functions, &options->inlines,
			       &options->demangle,  &options->pretty,	 &options->basenames};
	static const char letters[] = "afiCps";
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->search;
		return 0;
	case 'a':
	case 'f':
	case 'i':
	case 'C':
	case 'p':
	case 's':
		*flags[strchr(letters, key) - letters] = true;
		return 0;
	case KEY_DEMANGLE:
		options->demangle = true;
		return 0;
	case 'e':
		options->binary = argument;
		return 0;
	case 'j':
		options->section = argument;
		return 0;
	case 'v':
	case 'V':
		puts("kiln-addr2line " KILN_VERSION);
		exit(EXIT_SUCCESS);
	case ARGP_KEY_ARGS:
		options->arguments = state->argv + state->next;
		options->count = (size_t)(state->argc - state->next);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	option_list,
	parse,
	"[ADDRESS...]",
	"Turns addresses into files and lines, as GNU addr2line does. Also runs as kiln-addr2line.",
	(const struct argp_child[]){{&search_argp, 0, NULL, 0}, {0}},
};

static void append_function(const struct options *options, const struct source_function *function,
			    GString *out)
{
	if (!function || function->placeholder) {
		g_string_append(out, "??");
	} else if (options->demangle && symbol_is_mangled(function->linkage_name)) {
		g_autoptr(GString) name = g_string_new(NULL);
		demangle_whole(name, function->linkage_name);
		escape_text(out, name->str);
	} else {
		escape_text(out, function->linkage_name);
	}
	g_string_append(out, options->pretty ? " at " : "\n");
}

static void append_place(const struct options *options, const struct source_frame *frame,
			 GString *out)
{
	const char *file = frame->file ? frame->file : "??", *slash = strrchr(file, '/');
	escape_text(out, options->basenames && slash ? slash + 1 : file);
	if (!frame->line) {
		g_string_append(out, ":?\n");
		return;
	}
	append_decimal(g_string_append_c(out, ':'), frame->line);
	if (frame->discriminator)
		g_string_append_printf(out, " (discriminator %u)", frame->discriminator);
	g_string_append_c(out, '\n');
}

static void answer(const struct answerer *answerer, const struct query *query, GString *out)
{
	const struct options *options = answerer->options;
	if (options->addresses)
		g_string_append_printf(out, "0x%0*" PRIx64 "%s",
				       2 * binary_header(answerer->binary)->address_size,
				       query->address, options->pretty ? ": " : "\n");
	const struct source_frame *frames = query->frames;
	size_t count = query->frame_count;
	if (!count && query->symbol) {
		if (options->functions)
			append_function(options,
					&(struct source_function){.linkage_name = query->symbol},
					out);
		g_string_append(out, "??:?\n");
		return;
	}
	if (!count || (frames->function && frames->function->placeholder && !frames->file)) {
		if (options->functions)
			g_string_append(out, options->pretty ? "?? " : "??\n");
		g_string_append(out, "??:0\n");
		return;
	}
	for (size_t i = 0; i < (options->inlines ? count : 1); i++) {
		if (i && options->pretty)
			g_string_append(out, " (inlined by) ");
		if (options->functions)
			append_function(options, frames[i].function, out);
		append_place(options, &frames[i], out);
	}
}

static struct kiln_error *look_up(const struct options *options, struct binary_store *store)
{
	struct answerer answerer = {
		.answers_blank_lines = true, .answer = answer, .options = options};
	TRY(binary_store_open(store, options->binary, &answerer.binary));
	if (options->section) {
		struct section section = binary_section(answerer.binary, options->section);
		if (!section.bytes.size)
			return error_new(KILN_ERROR_NOT_FOUND, "%s has no section %s",
					 options->binary, options->section);
		answerer.base = section.address;
	}
	return queries_answer(&answerer, options->arguments, options->count, &(size_t){0});
}

static int run(int argc, char **argv)
{
	struct options options = {.binary = "a.out"};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	g_autoptr(BinaryStore) store = search_options_create_store(&options.search);
	return cli_finish(look_up(&options, store));
}

COMMAND(.name = "addr2line", .summary = "Symbolize with GNU addr2line's flags and output",
	.rank = 710, .alias = "kiln-addr2line", .argp = &argp, .run = run);
