#include "cli/record_options.h"

#include "cli/arguments.h"

enum { KEY_DURATION = 0x200, KEY_WALL, KEY_NO_BPF, KEY_STACK_SIZE };

static const struct argp_option option_list[] = {
	{NULL, 0, NULL, 0, "What to profile, if not the command:", 1},
	{"pid", 'p', "PID,...", 0, "Running processes", 0},
	{"tid", 't', "TID,...", 0, "Running threads", 0},
	{"all-cpus", 'a', NULL, 0, "The whole machine", 0},
	{"cpu", 'C', "LIST", 0, "Only these CPUs, such as 0,2-3", 0},
	{"cgroup", 'G', "PATH", 0, "A cgroup and those below it", 0},
	{"duration", KEY_DURATION, "SECONDS", 0, "Stop after this long", 0},
	{NULL, 0, NULL, 0, "How to sample:", 2},
	{"event", 'e', "EVENT,...", 0, "Events to sample; `kiln list` shows them", 0},
	{"freq", 'F', "HZ", 0, "Samples a second, or max", 0},
	{"count", 'c', "N", 0, "Take a sample every N events", 0},
	{"wall", KEY_WALL, NULL, 0, "Wall-clock time: running, runnable and blocked", 0},
	{"no-bpf", KEY_NO_BPF, NULL, 0, "Do not use BPF to copy stacks", 0},
	{"stack-size", KEY_STACK_SIZE, "BYTES", 0, "Copy at most this much of each stack", 0},
	{0},
};

static void parse_ids(struct argp_state *state, const char *text, bool threads)
{
	struct record_options *options = state->input;
	__auto_type ids = threads ? &options->tids : &options->pids;
	/* Spaces and line ends are what pidof and pgrep put between ids. */
	g_auto(GStrv) words = g_strsplit_set(text, ", \n", -1);
	size_t before = ids->count;
	for (char **word = words; *word; word++)
		if (**word)
			vec_push(ids,
				 (int32_t)parse_number(state, *word, INT32_MAX,
						       threads ? "a thread id" : "a process id"));
	if (ids->count == before)
		argp_error(state, "-%c needs an id", threads ? 't' : 'p');
}

static void complete(struct record_options *options)
{
	struct record_settings *settings = &options->settings;
	settings->pids = (struct id_list){options->pids.items, options->pids.count};
	settings->tids = (struct id_list){options->tids.items, options->tids.count};
	if (options->events.count) {
		vec_push(&options->events, NULL);
		settings->events = options->events.items;
	}
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct record_options *options = state->input;
	struct record_settings *settings = &options->settings;
	switch (key) {
	case 'p':
	case 't':
		parse_ids(state, argument, key == 't');
		break;
	case 'a':
		settings->all_cpus = true;
		break;
	case 'C':
		settings->cpus = argument;
		break;
	case 'G':
		settings->cgroup = argument;
		break;
	case KEY_DURATION:
		settings->duration = parse_duration(state, argument);
		break;
	case 'e':
		vec_push(&options->events, argument);
		break;
	case 'F':
		settings->frequency =
			g_str_equal(argument, "max")
				? MAX_FREQUENCY
				: parse_number(state, argument, INT32_MAX, "the frequency");
		settings->period = 0;
		break;
	case 'c':
		settings->period = parse_number(state, argument, INT64_MAX, "the period");
		settings->frequency = 0;
		break;
	case KEY_WALL:
		settings->wall = true;
		break;
	case KEY_NO_BPF:
		settings->no_bpf = true;
		break;
	case KEY_STACK_SIZE:
		settings->stack_size = parse_number(state, argument, INT32_MAX, "the stack size");
		break;
	case ARGP_KEY_ARG:
		settings->command = (const char *const *)&state->argv[state->next - 1];
		state->next = state->argc;
		break;
	case ARGP_KEY_END:
		complete(options);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp record_argp = {.options = option_list, .parser = parse};

bool record_options_have_target(const struct record_options *options)
{
	const struct record_settings *settings = &options->settings;
	return settings->command || settings->pids.count || settings->tids.count ||
	       settings->all_cpus || settings->cpus || settings->cgroup;
}

void record_options_deinit(struct record_options *options)
{
	vec_deinit(&options->pids);
	vec_deinit(&options->tids);
	vec_deinit(&options->events);
}
