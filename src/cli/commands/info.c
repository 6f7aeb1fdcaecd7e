/* kiln info: what was recorded. */
#include "views/text/info.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/pager.h"

struct info_options {
	bool json;
	struct input_options input;
	struct pager_options pager;
};

enum { KEY_JSON = 0x200 };

static error_t parse(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
	struct info_options *options = state->input;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->pager;
	} else if (key == KEY_JSON) {
		options->json = options->pager.no_pager = true;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options = (const struct argp_option[]){{"json", KEY_JSON, NULL, 0, "Print JSON"}, {0}},
	.parser = parse,
	.args_doc = "[FILE]",
	.doc = "Says what was recorded, where and how, and what is missing from it.",
	.children = (const struct argp_child[]){{&input_argp}, {&pager_argp}, {0}},
};

static struct kiln_error *show(const struct info_options *options)
{
	CLEANUP(input_close) struct input input = {0};
	TRY(input_open(&input, &options->input));
	struct page page;
	pager_begin(&page, &options->pager);
	if (options->json)
		info_write_json(page.output.text, &input.selection);
	else
		info_print(&page, &input.selection);
	return pager_finish(&page, &options->pager);
}

static int run(int argc, char **argv)
{
	struct info_options options = {.input.query.all_events = true};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	return cli_finish(show(&options));
}

COMMAND(.name = "info", .summary = "Say what was recorded", .rank = 320, .argp = &argp, .run = run);
