/* kiln agent: continuous profiling, to Pyroscope or to a folder. */
#include "fleet/agent.h"
#include "cli/arguments.h"
#include "cli/push_options.h"
#include "cli/record_options.h"
#include "cli/record_signals.h"
#include "cli/search_options.h"
#include "record/clock.h"

enum { KEY_INTERVAL = 0x400, KEY_OUTPUT_DIR, KEY_SPOOL_DIR, KEY_MAX_SIZE, KEY_RENEW };

struct arguments {
	struct record_options record;
	struct push_options push;
	struct search_options search;
	const char *output_dir, *spool_dir;
	uint64_t interval, renewal, max_size;
};

static const struct argp_option options[] = {
	{"interval", KEY_INTERVAL, "SECONDS", 0, "Make a profile this often (15)"},
	{"renew", KEY_RENEW, "SECONDS", 0,
	 "Let go of binaries that no longer run this often (3600)"},
	{"output-dir", KEY_OUTPUT_DIR, "DIR", 0, "Keep profiles in DIR, in place of a server"},
	{"spool-dir", KEY_SPOOL_DIR, "DIR", 0, "Keep uploads in DIR until the server has them"},
	{"max-size", KEY_MAX_SIZE, "MB", 0, "Drop the oldest files in the folder above this (512)"},
	{0},
};

static uint64_t parse_megabytes(struct argp_state *state, const char *text)
{
	char *end;
	double value = g_ascii_strtod(text, &end);
	if (*end || !(value > 0 && value <= 1e9))
		argp_error(state, "'%s' is not a number of megabytes", text);
	return (uint64_t)(value * 1e6);
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->push;
		state->child_inputs[1] = &arguments->record;
		state->child_inputs[2] = &arguments->search;
		break;
	case KEY_INTERVAL:
		arguments->interval = parse_duration(state, argument);
		if (arguments->interval < 50 * MILLISECOND)
			argp_error(state, "the interval must be at least 50ms");
		break;
	case KEY_RENEW:
		arguments->renewal = parse_duration(state, argument);
		break;
	case KEY_OUTPUT_DIR:
		arguments->output_dir = argument;
		break;
	case KEY_SPOOL_DIR:
		arguments->spool_dir = argument;
		break;
	case KEY_MAX_SIZE:
		arguments->max_size = parse_megabytes(state, argument);
		break;
	case ARGP_KEY_END:
		if (!arguments->push.server.url == !arguments->output_dir)
			argp_error(state, "give either --server URL or --output-dir DIR");
		if (arguments->output_dir && arguments->spool_dir)
			argp_error(state, "--spool-dir goes with --server");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_child children[] = {
	{&push_argp, .header = "The server:", .group = 1},
	{&record_argp, .group = 2},
	{&search_argp, .header = "Symbols:", .group = 3},
	{0},
};
static const struct argp argp = {
	options, parse, .children = children,
	.doc = "Profile continuously, by default the whole machine's CPU time at 19 Hz."};

/* One for each server and tenant, so that a profile never goes to another than it was meant for. */
static char *default_spool(const struct push_server *server)
{
	g_autofree char *destination = g_strconcat(server->url, "\n", server->tenant, NULL);
	g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, destination, -1);
	hash[16] = 0;
	const char *state = getenv("STATE_DIRECTORY");
	return state ? g_build_filename(state, "spool", hash, NULL)
		     : g_build_filename(g_get_user_state_dir(), "kiln", "spool", hash, NULL);
}

static struct kiln_error *serve(struct arguments *arguments, struct push_client *client)
{
	static const char *const cpu_time[] = {"cpu-clock", NULL};
	g_autofree char *spool = client ? default_spool(&arguments->push.server) : NULL;
	struct agent_options agent = {
		.settings = arguments->record.settings,
		.search = {arguments->search.symfs, arguments->search.debug_dirs,
			   {.warning = cli_reporter().warning}},
		.interval = arguments->interval,
		.renewal = arguments->renewal,
		.client = client,
		.labels = arguments->push.labels,
		.folder = arguments->output_dir ?: arguments->spool_dir ?: spool,
		.folder_limit = arguments->max_size,
		.want_end = record_signals_want_end,
	};
	struct record_settings *settings = &agent.settings;
	settings->all_cpus |= !record_options_have_target(&arguments->record);
	if (!settings->frequency && !settings->period)
		settings->frequency = AGENT_FREQUENCY;
	if (!settings->wall && !(settings->events && *settings->events))
		settings->events = cpu_time;
	record_signals_catch();
	return agent_run(&agent);
}

static int run(int argc, char **argv)
{
	struct arguments arguments = {
		.interval = 15 * SECOND, .renewal = 3600 * SECOND, .max_size = 512000000};
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
	struct push_client *client = NULL;
	struct kiln_error *error = NULL;
	if (arguments.push.server.url)
		error = push_client_create(&arguments.push.server, &client);
	error = error ?: serve(&arguments, client);
	push_client_destroy(client);
	push_options_deinit(&arguments.push);
	record_options_deinit(&arguments.record);
	return cli_finish(error);
}

COMMAND(.name = "agent", .summary = "Profile continuously, to Pyroscope or a folder", .rank = 800,
	.argp = &argp, .run = run);
