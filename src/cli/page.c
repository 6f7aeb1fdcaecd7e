#include "cli/page.h"

#include "cli/lookups.h"
#include "cli/source_options.h"
#include "views/html/html.h"

enum { KEY_WITH_SOURCE = 0x310, KEY_NO_TYPES };

static error_t parse_option(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
	struct html_options *options = state->input;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = options->sources = source_files_create();
	else if (key == KEY_WITH_SOURCE)
		options->with_source = true;
	else if (key == KEY_NO_TYPES)
		options->no_types = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option option_list[] = {
	{NULL, 0, NULL, 0, "The HTML page:", 5},
	{"with-source", KEY_WITH_SOURCE, NULL, 0,
	 "Put the text of the sampled source files in an exported page", 0},
	{"no-types", KEY_NO_TYPES, NULL, 0, "Leave out data types, and so read no debug info", 0},
	{0},
};

const struct argp html_argp = {
	.options = option_list,
	.parser = parse_option,
	.children = (const struct argp_child[]){{&source_argp}, {0}},
};

void html_options_deinit(struct html_options *options)
{
	source_files_destroy(options->sources);
}

void html_write_input(const struct input *input, const struct html_options *options,
		      struct output *output)
{
	struct source_files *sources = options->with_source ? options->sources : NULL;
	struct view_lookups lookups = lookups_from_store(input->store, sources);
	if (options->no_types)
		lookups.types = NULL;
	g_autofree char *name = g_path_get_basename(input->path);
	html_write(input->profile, name, &lookups, output);
}
