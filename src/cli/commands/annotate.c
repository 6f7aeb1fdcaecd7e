/* kiln annotate: one function's source and machine code, with their weights. */
#include "symbolize/annotate/annotate.h"
#include "analysis/names.h"
#include "analysis/sample_list.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "cli/source_options.h"
#include "views/annotate.h"

struct annotate_options {
	const char *function;
	bool json;
	struct annotate_view view;
	struct input_options input;
	struct pager_options pager;
};

enum { KEY_JSON = 0x200, KEY_ALL, KEY_NO_SOURCE, KEY_NO_ASM, KEY_STDIO };

static const struct argp_option option_table[] = {
	{"symbol", 's', "FUNCTION", 0, "The function, if it is not given as an argument"},
	{"all", KEY_ALL, NULL, 0,
	 "Show the cold parts of a long function, and all its inlined copies"},
	{"no-source", KEY_NO_SOURCE, NULL, 0, "Show machine code only"},
	{"no-asm", KEY_NO_ASM, NULL, 0, "Show source only"},
	{"json", KEY_JSON, NULL, 0, "Print JSON"},
	{"stdio", KEY_STDIO, NULL, OPTION_HIDDEN, NULL},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct annotate_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->pager;
		state->child_inputs[2] = options->view.sources;
		return 0;
	case ARGP_KEY_ARG:
	case 's':
		if (options->function && key == ARGP_KEY_ARG)
			return ARGP_ERR_UNKNOWN;
		options->function = argument;
		return 0;
	case KEY_ALL:
		options->view.whole = true;
		return 0;
	case KEY_NO_SOURCE:
	case KEY_NO_ASM:
		*(key == KEY_NO_ASM ? &options->view.no_assembly : &options->view.no_source) = true;
		if (options->view.no_assembly && options->view.no_source)
			argp_error(state,
				   "--no-source and --no-asm together leave nothing to show");
		return 0;
	case KEY_JSON:
		options->json = options->pager.no_pager = true;
		return 0;
	case KEY_STDIO:
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = option_table,
	.parser = parse,
	.args_doc = "[FUNCTION [FILE]]",
	.doc = "Shows a function's source and machine code, with the weight of each line and "
	       "instruction. Without a name it takes the function with the most weight of its own.",
	.children = (const struct argp_child[]){{&input_argp}, {&pager_argp}, {&source_argp}, {0}},
};

static const char *row_name(const struct profile *profile, const struct table_row *row)
{
	return profile_string(profile, profile->functions.items[row->key].name);
}

static struct kiln_error *choose_function(const struct input *input, const char *wanted,
					  const char **name)
{
	CLEANUP(call_tree_deinit) struct call_tree calls = {0};
	call_tree_build(&calls, &input->selection, NULL);
	table_rows rows = wanted ? (table_rows){0} : call_tree_table(&calls, false);
	if (wanted)
		TRY(names_find_functions(&calls, wanted, &rows));
	if (!rows.count)
		return error_new(KILN_ERROR_NOT_FOUND, "%s has no selected samples", input->path);
	*name = row_name(input->profile, rows.items);
	vec_for_each (row, &rows)
		if (wanted && row_name(input->profile, row) != *name) {
			cli_note("Several functions match; this is the heaviest. The next is %s.",
				 row_name(input->profile, row));
			break;
		}
	vec_deinit(&rows);
	return NULL;
}

static struct kiln_error *show(const struct annotate_options *options)
{
	CLEANUP(input_close) struct input input = {0};
	TRY(input_open(&input, &options->input));
	const char *name = NULL;
	TRY(choose_function(&input, options->function, &name));
	sample_list samples = selection_samples(&input.selection);
	g_autofree uint32_t *indexes = samples.items;
	g_autoptr(Annotation) annotation = NULL;
	TRY(annotation_create(input.profile, input.store, indexes, samples.count, name,
			      &annotation));
	struct page page;
	pager_begin(&page, &options->pager);
	if (options->json) {
		struct json json = {page.output.text};
		json_begin_object(&json, NULL);
		annotation_write_json(&json, annotation);
		json_end_object(&json);
		page_end_line(&page);
	} else {
		annotation_print(&page, annotation, &options->view);
	}
	return pager_finish(&page, &options->pager);
}

static int run(int argc, char **argv)
{
	g_autoptr(SourceFiles) sources = source_files_create();
	struct annotate_options options = {.view.sources = sources};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	return cli_finish(show(&options));
}

COMMAND(.name = "annotate", .summary = "Show a function's source and machine code", .rank = 50,
	.argp = &argp, .run = run);
