#include "cli/input.h"

#include "session/load.h"

#include <math.h>
#include <sys/stat.h>

enum { KEY_CGROUP = 0x180, KEY_LABEL, KEY_TIME, KEY_STATE, KEY_FOCUS, KEY_IGNORE };

static const struct argp_option query_options[] = {
	{NULL, 0, NULL, 0, "Filters (a LIST has commas; names may have * and ?):", 10},
	{"event", 'e', "NAME", 0, "Use this event's samples", 0},
	{"process", 'p', "LIST", 0, "Only these processes, by name or id", 0},
	{"pid", 0, NULL, OPTION_ALIAS},
	{"thread", 't', "LIST", 0, "Only these threads, by name or id", 0},
	{"tid", 0, NULL, OPTION_ALIAS},
	{"comms", 0, NULL, OPTION_ALIAS},
	{"cpu", 'C', "LIST", 0, "Only these CPUs: 0,2-3", 0},
	{"module", 'd', "LIST", 0, "Only samples whose innermost frame is in these modules", 0},
	{"dsos", 0, NULL, OPTION_ALIAS},
	{"cgroup", KEY_CGROUP, "LIST", 0, "Only these cgroups and those below them", 0},
	{"label", KEY_LABEL, "LIST", 0, "Only samples with these labels, each KEY=VALUE", 0},
	{"time", KEY_TIME, "FROM,TO", 0, "Only this part, from the start: 1.5,3 or 200ms, or ,50%",
	 0},
	{"state", KEY_STATE, "LIST", 0, "Only running, runnable or blocked time", 0},
	{"focus", KEY_FOCUS, "REGEX", 0, "Only stacks with a function that matches", 0},
	{"ignore", KEY_IGNORE, "REGEX", 0, "No stacks with a function that matches", 0},
	{0},
};

static bool parse_moment(const char *text, struct query_time *time)
{
	static const struct {
		const char *suffix;
		double factor;
	} units[] = {{"", 1e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}, {"%", 1}};
	*time = (struct query_time){TIME_OPEN};
	if (!*text)
		return true;
	char *end;
	double value = g_ascii_strtod(text, &end);
	for (size_t i = 0; end > text && value >= 0 && i < G_N_ELEMENTS(units); i++) {
		if (strcmp(end, units[i].suffix) == 0) {
			*time = (struct query_time){*end == '%' ? TIME_PERCENT : TIME_NANOSECONDS,
						    round(value * units[i].factor * 1e3) / 1e3};
			return true;
		}
	}
	return false;
}

static void parse_times(struct argp_state *state, const char *argument, struct query *query)
{
	g_auto(GStrv) ends = g_strsplit_set(argument, ",-", -1);
	if (g_strv_length(ends) != 2 || !parse_moment(g_strstrip(ends[0]), &query->from) ||
	    !parse_moment(g_strstrip(ends[1]), &query->to))
		argp_error(state, "'%s' is not a time range such as 1.5,3 or 200ms, or 10%%,50%%",
			   argument);
}

static void parse_states(struct argp_state *state, const char *argument, struct query *query)
{
	g_auto(GStrv) names = g_strsplit(argument, ",", -1);
	for (char **name = names; *name; name++) {
		enum thread_state found = 0;
		while (found < THREAD_STATES && strcmp(*name, thread_state_name(found)) != 0)
			found++;
		if (found == THREAD_STATES)
			argp_error(state, "'%s' is not running, runnable or blocked", *name);
		query->states |= 1 << found;
	}
}

static const char **text_of_option(struct query *query, int key)
{
	switch (key) {
	case 'e':
		return &query->event;
	case 'p':
		return &query->processes;
	case 't':
		return &query->threads;
	case 'C':
		return &query->cpus;
	case 'd':
		return &query->modules;
	case KEY_CGROUP:
		return &query->cgroups;
	case KEY_LABEL:
		return &query->labels;
	case KEY_FOCUS:
		return &query->focus;
	case KEY_IGNORE:
		return &query->ignore;
	}
	return NULL;
}

static error_t parse_query(int key, char *argument, struct argp_state *state)
{
	struct query *query = state->input;
	const char **text = text_of_option(query, key);
	if (text && *text && key == 'e') {
		argp_error(state, "give one event; `kiln report --sort event,function` shows all");
	} else if (text && *text) {
		/* A repeated filter adds choices. Like the arguments, the text lasts to the end. */
		const char *separator = key == KEY_FOCUS || key == KEY_IGNORE ? "|" : ",";
		g_autofree char *joined = g_strconcat(*text, separator, argument, NULL);
		*text = g_intern_string(joined);
	} else if (text) {
		*text = argument;
	} else if (key == KEY_TIME) {
		parse_times(state, argument, query);
	} else if (key == KEY_STATE) {
		parse_states(state, argument, query);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp query_argp = {.options = query_options, .parser = parse_query};

static error_t parse_input(int key, char *argument, struct argp_state *state)
{
	struct input_options *options = state->input;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->query;
		state->child_inputs[1] = &options->search;
	} else if (key == 'i' || key == ARGP_KEY_ARG) {
		if (options->path)
			argp_error(state, "give one profile; `kiln merge` joins several");
		options->path = argument;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp input_argp = {
	.options = (const struct argp_option[]){{"input", 'i', "FILE", 0,
						 "The profile, in any format that Kiln reads; - is "
						 "standard input (default: " DEFAULT_PROFILE ")"},
						{0}},
	.parser = parse_input,
	.children = (const struct argp_child[]){{&query_argp}, {&search_argp}, {0}},
};

struct kiln_error *input_open(struct input *input, const struct input_options *options)
{
	*input = (struct input){.path = options->path ?: DEFAULT_PROFILE,
				.store = search_options_create_store(&options->search)};
	struct kiln_error *error = session_load(input->path, input->store, &input->profile);
	if (error && !options->path && kiln_error_code(error) == KILN_ERROR_NOT_FOUND)
		return error_advise(
			error, "%s",
			g_file_test("perf.data", G_FILE_TEST_EXISTS)
				? "There is a perf.data here: name it to read it."
				: "Make one with `kiln record -- COMMAND`, or name a file.");
	return error
		       ?: error_wrap(selection_init(&input->selection, input->profile,
						    &options->query),
				     "%s", input->path);
}

void input_close(struct input *input)
{
	selection_deinit(&input->selection);
	profile_destroy(input->profile);
	if (input->store)
		binary_store_destroy(input->store);
	*input = (struct input){0};
}

double parse_percent(struct argp_state *state, const char *argument)
{
	char *end;
	double value = g_ascii_strtod(argument, &end);
	if (end == argument || !isfinite(value) || value < 0 || (*end && strcmp(end, "%") != 0))
		argp_error(state, "'%s' is not a percentage such as 2.5%%", argument);
	return value / 100;
}

size_t parse_rows(struct argp_state *state, const char *argument)
{
	guint64 rows = 0;
	if (!g_ascii_string_to_unsigned(argument, 10, 1, SIZE_MAX, &rows, NULL))
		argp_error(state, "'%s' is not a number of rows", argument);
	return rows;
}

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;
	return a && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
