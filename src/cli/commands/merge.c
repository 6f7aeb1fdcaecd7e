/* kiln merge: joins profiles from several runs or machines. */
#include "analysis/merge.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "formats/kiln/kiln_file.h"

#define DEFAULT_OUTPUT "merged.kiln"
#define DEFAULT_KEY "source"

struct merge_options {
	const char *output;
	char **paths;
	size_t path_count;
	VEC(char *) labels;
	struct search_options search;
};

static const struct argp_option option_list[] = {
	{"output", 'o', "OUT", 0,
	 "Write this file (default: " DEFAULT_OUTPUT "); - is standard output", 0},
	{"label", 'l', "[KEY=]VALUE", 0,
	 "Once for each FILE, in order (default: " DEFAULT_KEY "=FILE)", 0},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct merge_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->search;
		return 0;
	case 'o':
		options->output = argument;
		return 0;
	case 'l':
		if (!*argument || *argument == '=' || strchr(argument, ','))
			argp_error(state, "a label is VALUE or KEY=VALUE without commas, not '%s'",
				   argument);
		vec_push(&options->labels, argument);
		return 0;
	case ARGP_KEY_ARGS:
		options->paths = state->argv + state->next;
		options->path_count = (size_t)(state->argc - state->next);
		return 0;
	case ARGP_KEY_END:
		if (!options->path_count)
			argp_error(state, "name the profiles to merge");
		else if (options->labels.count && options->labels.count != options->path_count)
			argp_error(state, "give one --label for each of the %zu files",
				   options->path_count);
		else if (strcmp(options->output, "-") == 0 && isatty(STDOUT_FILENO))
			argp_error(state, "a profile is not text; give -o OUT, or use a pipe");
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	.options = option_list,
	.parser = parse,
	.args_doc = "FILE...",
	.doc = "Joins profiles of any format from several runs or machines, with a label for each.",
	.children = (const struct argp_child[]){{&search_argp}, {0}},
};

static struct kiln_error *add_file(struct merger *merger, const struct merge_options *options,
				   size_t index)
{
	/* A Kiln file may grow by merging into it, but another format would be lost. */
	if (is_same_file(options->output, options->paths[index]) &&
	    !g_str_has_suffix(options->output, ".kiln"))
		return error_new(KILN_ERROR_USAGE,
				 "%s is a profile being read; give another name to -o",
				 options->output);
	CLEANUP(input_close) struct input input = {0};
	TRY(input_open(&input,
		       &(struct input_options){options->paths[index], .search = options->search}));
	struct merge_label labels[] = {
		{DEFAULT_KEY, input.path},
		{"host", profile_string(input.profile, input.profile->info.host)}};
	g_auto(GStrv) given =
		options->labels.count ? g_strsplit(options->labels.items[index], "=", 2) : NULL;
	if (given)
		labels[0] = (struct merge_label){given[1] ? given[0] : DEFAULT_KEY,
						 given[1] ?: given[0], true};
	bool with_host = *labels[1].value && strcmp(labels[0].key, labels[1].key) != 0;
	return error_wrap(merger_add(merger, input.profile, labels, 1 + with_host), "%s",
			  input.path);
}

static struct kiln_error *merge(const struct merge_options *options)
{
	g_autoptr(Profile) profile = profile_create();
	CLEANUP(merger_deinit) struct merger merger = {profile};
	for (size_t i = 0; i < options->path_count; i++)
		TRY(add_file(&merger, options, i));
	merger_finish(&merger);
	CLEANUP(output_deinit) struct output output = {0};
	TRY(output_open(&output, options->output, 0600));
	TRY(kiln_file_write(profile, &output));
	TRY(output_commit(&output));
	if (output.path)
		cli_note("Wrote %s. `kiln report --sort label %s` shows each profile's share.",
			 options->output, options->output);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct merge_options options = {.output = DEFAULT_OUTPUT};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	int status = cli_finish(merge(&options));
	vec_deinit(&options.labels);
	return status;
}

COMMAND(.name = "merge", .summary = "Join profiles from several runs or machines", .rank = 310,
	.argp = &argp, .run = run);
