/* kiln export: writes a profile for another tool. */
#include "analysis/merge.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/page.h"
#include "formats/format_table.h"
#include "views/text/page.h"

/* The page needs more than a profile, so it has no writer in the table. */
static const struct format html = {"html", "*.html *.htm", "Kiln's page, in one file", NULL,
				   FORMAT_ALL_EVENTS};

#define FOR_EACH_FORMAT(format) \
	for (const struct format *format = &html; format->name; \
	     format = format == &html ? format_table : format + 1)

struct export_options {
	const struct format *format;
	const char *output;
	bool no_inline;
	struct input_options input;
	struct html_options html;
};

enum { KEY_NO_INLINE = 0x200 };

static const struct argp_option option_list[] = {
	{"format", 'f', "FORMAT", 0, "One of those below (default: by the name of OUT)", 0},
	{"output", 'o', "OUT", 0, "Write this file in place of standard output", 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0, "Count inlined code as the function it is in", 0},
	{0},
};

static const struct format *format_of_path(const char *path)
{
	FOR_EACH_FORMAT (format)
		if (path && format_fits_path(format, path))
			return format;
	return NULL;
}

static void fail_with_formats(struct argp_state *state, const char *problem)
{
	g_autoptr(GString) names = g_string_new(NULL);
	FOR_EACH_FORMAT (format)
		g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
	argp_error(state, "%s; --format is one of %s", problem, names->str);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct export_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->html;
		return 0;
	case 'f':
		if (!(options->format =
			      strcmp(argument, html.name) == 0 ? &html : format_named(argument)))
			fail_with_formats(state, "no such format");
		return 0;
	case 'o':
		options->output = strcmp(argument, "-") != 0 ? argument : NULL;
		return 0;
	case KEY_NO_INLINE:
		options->no_inline = true;
		return 0;
	case ARGP_KEY_END:
		if (!options->format && !(options->format = format_of_path(options->output)))
			fail_with_formats(state, "say what to write");
		else if (options->format->write &&
			 (options->html.with_source || options->html.no_types))
			argp_error(state, "--with-source and --no-types are for --format html");
		else if (options->format->flags & FORMAT_BINARY && !options->output &&
			 isatty(STDOUT_FILENO))
			argp_error(state, "%s is not text; give -o OUT, or use a pipe",
				   options->format->name);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static char *list_formats(int key, const char *text, void *input G_GNUC_UNUSED)
{
	if (key != ARGP_KEY_HELP_EXTRA)
		return (char *)text;
	GString *list = g_string_new("Formats:\n");
	FOR_EACH_FORMAT (format)
		g_string_append_printf(list, "  %-12s%s\n", format->name, format->summary);
	return g_string_free(list, FALSE);
}

static const struct argp argp = {
	.options = option_list,
	.parser = parse,
	.args_doc = "[FILE]",
	.doc = "Writes a profile, or the part that the filters keep, for another tool.",
	.children = (const struct argp_child[]){{&input_argp}, {&html_argp}, {0}},
	.help_filter = list_formats,
};

static void drop_inline_frames(struct profile *profile)
{
	vec_for_each (symbol, &profile->symbols)
		while (profile->frames.items[symbol->frame].caller)
			symbol->frame = profile->frames.items[symbol->frame].caller;
}

/* Most formats have no place for what is missing from a profile. */
static void print_notes(const struct selection *selection, const struct export_options *options)
{
	const struct profile *profile = selection->profile;
	struct page page = {.width = PAGE_UNLIMITED};
	output_init(&page.output, STDERR_FILENO);
	page_warnings(&page, selection);
	if (!selection->cost.samples && !selection->all_events)
		page_wrap(&page, STYLE_PLAIN, "! ", "There are no samples to export.");
	else if (profile->events.count > 1 && !selection->all_events && !options->input.query.event)
		page_print(&page, STYLE_PLAIN,
			   "Only %s is exported; --event picks another event.\n",
			   profile_string(profile, profile->events.items[selection->event].name));
	output_flush(&page.output);
	output_deinit(&page.output);
}

/* Leaves no trace, in any table, of the processes and code that were filtered out. */
static struct kiln_error *keep_selected(struct input *input)
{
	size_t count = input->profile->samples.count;
	selection_apply(&input->selection, input->profile);
	if (input->profile->samples.count == count)
		return NULL;
	g_autoptr(Profile) whole = input->profile;
	CLEANUP(merger_deinit) struct merger merger = {input->profile = profile_create()};
	selection_deinit(&input->selection);
	TRY(merger_add(&merger, whole, NULL, 0));
	selection_init_default(&input->selection, input->profile);
	return NULL;
}

static struct kiln_error *export(struct export_options *options)
{
	const struct format *format = options->format;
	if (is_same_file(options->output, options->input.path ?: DEFAULT_PROFILE))
		return error_new(KILN_ERROR_USAGE,
				 "%s is the profile being read; give another name to -o",
				 options->output);
	CLEANUP(output_deinit) struct output output = {0};
	CLEANUP(input_close) struct input input = {0};
	options->input.query.all_events = format->flags & FORMAT_ALL_EVENTS;
	TRY(input_open(&input, &options->input));
	TRY(output_open(&output, options->output, format_mode(format)));
	print_notes(&input.selection, options);
	TRY(keep_selected(&input));
	if (options->no_inline)
		drop_inline_frames(input.profile);
	if (format->write)
		TRY(error_wrap(format->write(input.profile, &output), "%s", input.path));
	else
		html_write_input(&input, &options->html, &output);
	return output_commit(&output);
}

static int run(int argc, char **argv)
{
	struct export_options options = {0};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	int status = cli_finish(export(&options));
	html_options_deinit(&options.html);
	return status;
}

COMMAND(.name = "export", .summary = "Write a profile for another tool", .rank = 300, .argp = &argp,
	.run = run);
