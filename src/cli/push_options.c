#include "cli/push_options.h"

#include "cli/arguments.h"

#include <stdlib.h>

#define SECRET_VARIABLE "KILN_PUSH_SECRET"

enum { DEFAULT_TIMEOUT = 30, LONGEST_TIMEOUT = 3600 };

enum {
	KEY_SERVER = 0x300,
	KEY_TENANT,
	KEY_USER,
	KEY_SECRET_FILE,
	KEY_ALLOW_PLAIN_SECRET,
	KEY_CA_FILE,
	KEY_TIMEOUT,
	KEY_SERVICE,
	KEY_TAG,
};

static const struct argp_option options[] = {
	{"server", KEY_SERVER, "URL", 0, "The Pyroscope server"},
	{"tenant", KEY_TENANT, "ID", 0, "The tenant, sent as X-Scope-OrgID"},
	{"user", KEY_USER, "NAME", 0, "Use the secret as this user's password, and not as a token"},
	{"secret-file", KEY_SECRET_FILE, "FILE", 0,
	 "Read the token or password from FILE, and not from " SECRET_VARIABLE},
	{"allow-plain-secret", KEY_ALLOW_PLAIN_SECRET, NULL, 0,
	 "Send the secret to another machine without TLS"},
	{"ca-file", KEY_CA_FILE, "FILE", 0, "Trust the certificate authorities in FILE"},
	{"timeout", KEY_TIMEOUT, "SECONDS", 0, "Give up on a request after this long (30)"},
	{"service", KEY_SERVICE, "NAME", 0,
	 "The service_name label (by default the systemd unit, or else the process)"},
	{"tag", KEY_TAG, "NAME=VALUE", 0, "Another label for every series; may be repeated"},
	{0},
};

static void add_label(struct push_options *push, const char *text, struct argp_state *state)
{
	size_t count = g_strv_length((char **)push->extra_labels);
	struct kiln_error *error = series_check_label(text);
	if (error)
		exit(cli_finish(error));
	if (count == MAX_EXTRA_LABELS)
		argp_error(state, "more than %d tags", MAX_EXTRA_LABELS);
	else
		push->extra_labels[count] = text;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct push_options *push = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		push->server.timeout = DEFAULT_TIMEOUT;
		push->labels.extra = push->extra_labels;
		/* A profiled command must not inherit the secret. */
		if (*(getenv(SECRET_VARIABLE) ?: ""))
			push->server.secret = push->secret = g_strdup(getenv(SECRET_VARIABLE));
		unsetenv(SECRET_VARIABLE);
		break;
	case KEY_SERVER:
		push->server.url = argument;
		break;
	case KEY_TENANT:
		push->server.tenant = argument;
		break;
	case KEY_USER:
		if (strchr(argument, ':'))
			argp_error(state,
				   "--user takes a name alone; put the password in --secret-file");
		push->server.user = argument;
		break;
	case KEY_SECRET_FILE:
		push->server.secret_file = argument;
		break;
	case KEY_ALLOW_PLAIN_SECRET:
		push->server.allow_plain_secret = true;
		break;
	case KEY_CA_FILE:
		push->server.ca_file = argument;
		break;
	case KEY_TIMEOUT:
		push->server.timeout =
			parse_number(state, argument, LONGEST_TIMEOUT, "the timeout");
		break;
	case KEY_SERVICE:
		if (!*argument)
			argp_error(state, "--service needs a name");
		push->labels.service = argument;
		break;
	case KEY_TAG:
		add_label(push, argument, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp push_argp = {.options = options, .parser = parse};

void push_options_deinit(struct push_options *push)
{
	g_free(push->secret);
}
