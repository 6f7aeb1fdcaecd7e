/* kiln push: uploads one profile to Pyroscope. */
#include "base/cleanup.h"
#include "cli/input.h"
#include "cli/push_options.h"

enum { TRIES = 5 };

struct arguments {
	struct input_options input;
	struct push_options push;
};

static error_t parse(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &arguments->push;
		state->child_inputs[1] = &arguments->input;
	} else if (key == ARGP_KEY_END && !arguments->push.server.url) {
		argp_error(state, "name the server with --server URL");
	}
	return ARGP_ERR_UNKNOWN;
}

static const struct argp_child children[] = {{&push_argp}, {&input_argp}, {0}};
static const struct argp argp = {
	.parser = parse, .children = children, .doc = "Upload a profile to Grafana Pyroscope."};

static struct kiln_error *send_request(void *client, struct bytes request)
{
	for (unsigned failures = 1;; failures++) {
		struct push_result result = push_client_send(client, request, NULL);
		if (result.outcome != PUSH_BUSY || failures == TRIES)
			return result.error;
		cli_note("%s; trying again", kiln_error_message(result.error));
		kiln_error_free(result.error);
		g_usleep((gulong)push_backoff(failures, result.retry_after));
	}
}

static struct kiln_error *push(struct arguments *arguments, struct push_client *client)
{
	CLEANUP(input_close) struct input input = {0};
	arguments->input.query.all_events = !arguments->input.query.event;
	TRY(input_open(&input, &arguments->input));
	selection_apply(&input.selection, input.profile);
	if (!input.profile->samples.count)
		return error_new(KILN_ERROR_NOT_FOUND, "%s has no samples to upload", input.path);
	TRY(series_encode(input.profile, &arguments->push.labels, send_request, client));
	cli_note("Uploaded %s to %s.", input.path, arguments->push.server.url);
	return NULL;
}

static int run(int argc, char **argv)
{
	struct arguments arguments = {0};
	argp_parse(&argp, argc, argv, 0, NULL, &arguments);
	struct push_client *client = NULL;
	struct kiln_error *error =
		push_client_create(&arguments.push.server, &client) ?: push(&arguments, client);
	push_client_destroy(client);
	push_options_deinit(&arguments.push);
	return cli_finish(error);
}

COMMAND(.name = "push", .summary = "Upload a profile to Grafana Pyroscope", .rank = 810,
	.argp = &argp, .run = run);
