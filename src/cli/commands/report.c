/* kiln report: where the time went. */
#include "views/text/report.h"
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/pager.h"

struct options {
	struct report_options report;
	bool json, each_event;
	struct input_options input;
	struct pager_options pager;
};

enum {
	KEY_TREE = 0x200,
	KEY_CALLERS,
	KEY_JSON,
	KEY_ALL,
	KEY_LIMIT,
	KEY_PERCENT_LIMIT,
	KEY_INLINE,
	KEY_NO_INLINE,
	KEY_CHILDREN,
	KEY_NO_CHILDREN,
};

#define SORT_KEYS \
	"function, module, file, line, address, process, thread, comm, cgroup, cpu, state, " \
	"data, event, label or label:KEY"

static const struct argp_option option_list[] = {
	{"tree", KEY_TREE, NULL, 0, "Show the call tree, from the roots down", 0},
	{"inverted", 'G', NULL, 0, "Show the tree from the sampled functions up", 0},
	{"callers", KEY_CALLERS, "FN", 0,
	 "Show a function's callers and callees; with --tree, at all depths", 0},
	{"sort", 's', "KEYS", 0, "Group by a list of " SORT_KEYS "; add total to order by it", 0},
	{"children", KEY_CHILDREN, NULL, 0, "Order by total weight, as --sort total does", 0},
	{"no-children", KEY_NO_CHILDREN, NULL, OPTION_HIDDEN, NULL, 0},
	{"all", KEY_ALL, NULL, 0, "Show every row, not just one screen", 0},
	{"limit", KEY_LIMIT, "ROWS", 0, "Show this many rows of a table", 0},
	{"percent-limit", KEY_PERCENT_LIMIT, "N%", 0,
	 "Leave out what is lighter (default for trees: 0.5%)", 0},
	{"show-nr-samples", 'n', NULL, 0, "Add a column of sample counts", 0},
	{"no-inline", KEY_NO_INLINE, NULL, 0, "Count inlined code as the function it is in", 0},
	{"inline", KEY_INLINE, NULL, OPTION_HIDDEN, NULL, 0},
	{"json", KEY_JSON, NULL, 0, "Print JSON, with every row", 0},
	{0},
};

static uint32_t group_named(const char *name)
{
	static const struct {
		const char *name;
		enum group_by by;
	} keys[] = {
		{"function", BY_FUNCTION}, {"symbol", BY_FUNCTION}, {"sym", BY_FUNCTION},
		{"module", BY_MODULE},	   {"dso", BY_MODULE},	    {"file", BY_FILE},
		{"srcfile", BY_FILE},	   {"line", BY_LINE},	    {"srcline", BY_LINE},
		{"address", BY_ADDRESS},   {"addr", BY_ADDRESS},    {"process", BY_PROCESS},
		{"pid", BY_PROCESS},	   {"thread", BY_THREAD},   {"tid", BY_THREAD},
		{"comm", BY_THREAD_NAME},  {"cgroup", BY_CGROUP},   {"cpu", BY_CPU},
		{"label", BY_LABEL},	   {"state", BY_STATE},	    {"data", BY_DATA},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (strcmp(keys[i].name, name) == 0)
			return keys[i].by;
	return 0;
}

/* Splits `keys` in place, as a label's name stays in it. */
static void parse_sort(struct argp_state *state, char *keys, struct options *options)
{
	struct grouping *grouping = &options->report.grouping;
	for (char *key; (key = strsep(&keys, ","));) {
		g_strstrip(key);
		if (strcmp(key, "event") == 0) {
			options->each_event = true;
		} else if (strcmp(key, "total") == 0 || strcmp(key, "self") == 0) {
			options->report.by_total = strcmp(key, "total") == 0;
		} else if (g_str_has_prefix(key, "label:")) {
			grouping->by |= BY_LABEL;
			grouping->label = key + strlen("label:");
		} else if (group_named(key)) {
			grouping->by |= group_named(key);
		} else {
			argp_error(state, "cannot sort by '%s'; use self, total, " SORT_KEYS, key);
		}
	}
}

static void check(struct argp_state *state, struct options *options)
{
	struct report_options *report = &options->report;
	if (report->callers && report->grouping.by & ~BY_FUNCTION)
		argp_error(state, "--callers groups by function; to narrow it, use a filter");
	if (report->tree && !(report->grouping.by & BY_FRAME))
		report->grouping.by |= BY_FUNCTION;
	if (report->least_share > 0 && !report->most_rows)
		report->most_rows = SIZE_MAX;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct options *options = state->input;
	struct report_options *report = &options->report;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->pager;
		return 0;
	case 'G':
	case KEY_TREE:
		report->inverted |= key == 'G';
		report->tree = true;
		return 0;
	case KEY_CALLERS:
		report->callers = argument;
		return 0;
	case 's':
		parse_sort(state, argument, options);
		return 0;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		report->by_total = key == KEY_CHILDREN;
		return 0;
	case KEY_ALL:
		report->most_rows = SIZE_MAX;
		report->least_share = MAX(report->least_share, 0);
		return 0;
	case KEY_LIMIT:
		report->most_rows = parse_rows(state, argument);
		return 0;
	case KEY_PERCENT_LIMIT:
		report->least_share = parse_percent(state, argument);
		return 0;
	case 'n':
		report->show_samples = true;
		return 0;
	case KEY_INLINE:
	case KEY_NO_INLINE:
		report->grouping.no_inline = key == KEY_NO_INLINE;
		return 0;
	case KEY_JSON:
		options->json = options->pager.no_pager = true;
		return 0;
	case ARGP_KEY_END:
		check(state, options);
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	.options = option_list,
	.parser = parse,
	.args_doc = "[FILE]",
	.doc = "Shows where the time went: functions by self and total weight, the call tree, or "
	       "one function's callers and callees.",
	.children = (const struct argp_child[]){{&input_argp}, {&pager_argp}, {0}},
};

static void print_other_events(struct page *page, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	g_autoptr(GString) line = g_string_new(NULL);
	for (size_t i = 0; i < profile->events.count; i++)
		if (i != selection->event)
			g_string_append_printf(
				line, "%s %s", line->len ? "," : "Other events (--event):",
				profile_string(profile, profile->events.items[i].name));
	if (line->len)
		page_wrap(page, STYLE_DIM, "", line->str);
}

static struct kiln_error *show_event(struct page *page, struct json *json,
				     const struct selection *selection,
				     const struct options *options)
{
	CLEANUP(report_deinit) struct report report = {0};
	TRY(report_init(&report, selection, &options->report));
	if (options->json) {
		report_write_json(&report, json, &page->output);
		return NULL;
	}
	if (options->report.tree)
		report_fold_recursion(&report);
	page_heading(page, selection);
	if (!options->each_event)
		print_other_events(page, selection);
	report_print(&report, page);
	return NULL;
}

/* Weights of different events do not add up, so each has a report of its own. */
static struct kiln_error *show_each_event(struct page *page, struct json *json,
					  struct selection *selection,
					  const struct options *options)
{
	uint32_t only = options->input.query.event ? selection->event : ID_NONE;
	struct kiln_error *error = NULL;
	bool shown = false;
	if (options->json)
		json_begin_array(json, NULL);
	for (uint32_t event = 0; event < selection->profile->events.count; event++) {
		if (only != ID_NONE && event != only)
			continue;
		selection_set_event(selection, event);
		if (shown && !options->json)
			page_end_line(page);
		/* The function of --callers need not be in the samples of every event. */
		kiln_error_free(error);
		shown |= !(error = show_event(page, json, selection, options));
	}
	if (error && !shown)
		return error;
	kiln_error_free(error);
	if (options->json)
		json_end_array(json);
	return NULL;
}

static struct kiln_error *show(const struct options *options)
{
	CLEANUP(input_close) struct input input = {0};
	TRY(input_open(&input, &options->input));
	struct page page;
	pager_begin(&page, &options->pager);
	struct json json = {page.output.text};
	struct kiln_error *error =
		options->each_event ? show_each_event(&page, &json, &input.selection, options)
				    : show_event(&page, &json, &input.selection, options);
	if (error) {
		output_deinit(&page.output);
		return error_wrap(error, "%s", input.path);
	}
	if (options->json)
		page_end_line(&page);
	return pager_finish(&page, &options->pager);
}

static int run(int argc, char **argv)
{
	struct options options = {.report.least_share = -1};
	argp_parse(&argp, argc, argv, 0, NULL, &options);
	return cli_finish(show(&options));
}

COMMAND(.name = "report", .summary = "Show where the time went", .rank = 20, .argp = &argp,
	.run = run);
