/* kiln diff: what grew or shrank between two sets of runs. */
#include "views/text/diff.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/pager.h"
#include "formats/svg/diff_graph.h"

typedef VEC(const char *) path_list;

struct diff_options {
	path_list paths[SIDES], plain;
	path_list *current; /* where the next file goes */
	bool json, absolute, no_inline;
	const char *svg;
	double fail_above; /* below 0 for never */
	size_t most_rows;
	struct input_options input;
	struct pager_options pager;
};

enum {
	KEY_BEFORE = 0x200,
	KEY_AFTER,
	KEY_JSON,
	KEY_SVG,
	KEY_FAIL_ABOVE,
	KEY_ABSOLUTE,
	KEY_NO_INLINE,
	KEY_ALL,
	KEY_LIMIT
};

static const struct argp_option option_list[] = {
	{"before", KEY_BEFORE, "FILE...", 0, "Runs from before the change", 0},
	{"after", KEY_AFTER, "FILE...", 0, "Runs from after it", 0},
	{"json", KEY_JSON, NULL, 0, "Print JSON, with every function", 0},
	{"svg", KEY_SVG, "OUT", 0, "Also write a differential flame graph; - prints only that", 0},
	{"fail-above", KEY_FAIL_ABOVE, "N%", 0,
	 "Exit with 1 if a function grew by more than noise and by more than N% of itself", 0},
	{"absolute", KEY_ABSOLUTE, NULL, 0,
	 "Do not allow for a machine that was uniformly slower or faster", 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0, "Count inlined code as the function it is in", 0},
	{"all", KEY_ALL, NULL, 0, "Show every function", 0},
	{"limit", KEY_LIMIT, "ROWS", 0, "Show this many of the differences within noise", 0},
	{0},
};

static void assign_sides(struct argp_state *state, struct diff_options *options)
{
	bool named = options->paths[BEFORE].count || options->paths[AFTER].count;
	for (size_t i = 0; !named && options->plain.count == SIDES && i < SIDES; i++)
		vec_push(&options->paths[i], options->plain.items[i]);
	if (!options->paths[BEFORE].count || !options->paths[AFTER].count ||
	    (named && options->plain.count))
		argp_error(
			state,
			"give BEFORE AFTER, or for several runs --before FILE... --after FILE...");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct diff_options *options = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input.query;
		state->child_inputs[1] = &options->input.search;
		state->child_inputs[2] = &options->pager;
		options->current = &options->plain;
		return 0;
	case KEY_BEFORE:
	case KEY_AFTER:
	case ARGP_KEY_ARG:
		if (key != ARGP_KEY_ARG)
			options->current = &options->paths[key == KEY_BEFORE ? BEFORE : AFTER];
		vec_push(options->current, argument);
		return 0;
	case KEY_JSON:
		options->json = options->pager.no_pager = true;
		return 0;
	case KEY_SVG:
		options->svg = argument;
		return 0;
	case KEY_FAIL_ABOVE:
		options->fail_above = parse_percent(state, argument);
		return 0;
	case KEY_ABSOLUTE:
		options->absolute = true;
		return 0;
	case KEY_NO_INLINE:
		options->no_inline = true;
		return 0;
	case KEY_ALL:
	case KEY_LIMIT:
		options->most_rows = key == KEY_ALL ? SIZE_MAX : parse_rows(state, argument);
		return 0;
	case ARGP_KEY_END:
		assign_sides(state, options);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	.options = option_list,
	.parser = parse,
	.args_doc = "BEFORE AFTER\n--before FILE... --after FILE...",
	.doc = "Shows which functions grew or shrank by more than noise, matching them by name.",
	.children = (const struct argp_child[]){{&query_argp}, {&search_argp}, {&pager_argp}, {0}},
};

struct comparison {
	struct diff diff;
	struct diff_view view;
	struct input first; /* whose event the others must match */
	char *titles[SIDES];
};

static void comparison_deinit(struct comparison *comparison)
{
	vec_for_each (entry, &comparison->view.notes) {
		g_free(entry->note.message);
		g_free(entry->note.remedy);
	}
	vec_deinit(&comparison->view.notes);
	g_free(comparison->titles[BEFORE]);
	g_free(comparison->titles[AFTER]);
	input_close(&comparison->first);
	diff_deinit(&comparison->diff);
}

static const char *event_name(const struct profile *profile, uint32_t event)
{
	return profile_string(profile, profile->events.items[event].name);
}

/* "cycles" for "cycles:u", but all of "sched:sched_switch". Free with g_free. */
static char *without_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	bool has_some = colon && !colon[1 + strspn(colon + 1, "ukhpPHG")];
	return g_strndup(name, has_some ? (size_t)(colon - name) : strlen(name));
}

/* Any two clocks of CPU time are alike, and so are events that differ in modifiers. */
static bool events_are_alike(const struct selection *first, const struct profile *profile,
			     uint32_t event)
{
	g_autofree char *a = without_modifiers(event_name(first->profile, first->event));
	g_autofree char *b = without_modifiers(event_name(profile, event));
	if ((first->profile->events.items[first->event].flags ^
	     profile->events.items[event].flags) &
	    EVENT_WALL)
		return false;
	return strcmp(a, b) == 0 ||
	       (event == profile->info.default_event && event_is_time(profile, event) &&
		event_is_time(first->profile, first->event));
}

static struct kiln_error *match_event(const struct input *first, struct input *input)
{
	const struct profile *profile = input->profile;
	const char *wanted = event_name(first->profile, first->selection.event);
	uint32_t best = ID_NONE;
	for (uint32_t event = 0; event < profile->events.count; event++)
		if (events_are_alike(&first->selection, profile, event) &&
		    (best == ID_NONE || strcmp(event_name(profile, event), wanted) == 0))
			best = event;
	if (best == ID_NONE)
		return error_new(KILN_ERROR_OTHER,
				 "%s measures %s and %s does not; record both with the same event",
				 first->path, wanted, input->path);
	selection_set_event(&input->selection, best);
	return NULL;
}

static struct kiln_error *add_run(struct comparison *comparison, const struct diff_options *options,
				  enum side side, const char *path)
{
	if (is_same_file(options->svg, path))
		return error_new(KILN_ERROR_USAGE,
				 "%s is a profile being read; give another name to --svg", path);
	CLEANUP(input_close) struct input later = {0};
	struct input *input = comparison->diff.runs.count ? &later : &comparison->first;
	TRY(input_open(input,
		       &(struct input_options){path, options->input.query, options->input.search}));
	if (input == &later && input->selection.event != ID_NONE)
		TRY(match_event(&comparison->first, input));
	if (!input->selection.cost.weight)
		return error_new(KILN_ERROR_OTHER, "%s: %s, so there is nothing to compare", path,
				 input->selection.available.samples ? "no sample passes the filters"
								    : "it has no samples");
	diff_add_run(&comparison->diff, side, &input->selection, options->no_inline);
	struct quality quality;
	quality_init(&quality, &input->selection);
	vec_for_each (note, &quality.notes)
		vec_push(&comparison->view.notes, (struct diff_note){side, path, *note});
	vec_deinit(&quality.notes);
	return NULL;
}

static struct kiln_error *write_graph(const struct diff_view *view, const char *path)
{
	CLEANUP(output_deinit) struct output output = {0};
	TRY(output_open(&output, path, 0666));
	g_autofree char *title =
		g_strdup_printf("From %s to %s", view->titles[BEFORE], view->titles[AFTER]);
	diff_graph_write(view->diff, view->profile, view->event, title, &output);
	return output_commit(&output);
}

static struct kiln_error *check_gate(const struct diff *diff, double limit)
{
	struct kiln_error *error = NULL;
	vec_for_each (function, &diff->functions) {
		double growth = diff_growth(diff, function->judged);
		if (limit >= 0 && function->significant && growth > limit)
			error = error_advise(
				error
					?: error_new(KILN_ERROR_OTHER,
						     "grown by more than %g%%:", limit * 100),
				"%s (%s)", string_table_get(&diff->names, function->name),
				format_growth(growth).text);
	}
	return error;
}

static struct kiln_error *compare(const struct diff_options *options)
{
	CLEANUP(comparison_deinit) struct comparison comparison = {0};
	struct diff_view *view = &comparison.view;
	diff_init(&comparison.diff);
	for (int side = 0; side < SIDES; side++) {
		const path_list *paths = &options->paths[side];
		vec_for_each (path, paths)
			TRY(add_run(&comparison, options, side, *path));
		view->titles[side] = comparison.titles[side] =
			paths->count > 1 ? g_strdup_printf("%s and %zu more", paths->items[0],
							   paths->count - 1)
					 : g_strdup(paths->items[0]);
	}
	diff_compare(&comparison.diff, options->absolute);
	view->diff = &comparison.diff;
	view->profile = comparison.first.profile;
	view->event = comparison.first.selection.event;
	view->most_rows = options->most_rows;
	if (options->svg)
		TRY(write_graph(view, options->svg));
	if (g_strcmp0(options->svg, "-") != 0) {
		struct page page;
		pager_begin(&page, &options->pager);
		if (options->json)
			diff_write_json(view, &page.output);
		else
			diff_print(view, &page);
		TRY(pager_finish(&page, &options->pager));
	}
	return check_gate(&comparison.diff, options->fail_above);
}

static int run(int argc, char **argv)
{
	struct diff_options options = {.fail_above = -1};
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &options);
	int status = cli_finish(compare(&options));
	vec_deinit(&options.paths[BEFORE]);
	vec_deinit(&options.paths[AFTER]);
	vec_deinit(&options.plain);
	return status;
}

COMMAND(.name = "diff", .summary = "Show what grew or shrank between profiles", .rank = 70,
	.argp = &argp, .run = run);
