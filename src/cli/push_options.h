/* The options that `agent` and `push` share: the server, its credentials, and labels. */
#pragma once

#include "cli/cli.h"
#include "fleet/client.h"
#include "fleet/series.h"

enum { MAX_EXTRA_LABELS = 24 };

/* Zero gives the defaults. */
struct push_options {
	struct push_server server;
	struct series_labels labels;
	const char *extra_labels[MAX_EXTRA_LABELS + 1];
	char *secret;
};

/* A child parser, whose input is a struct push_options. It does not insist on a server. */
extern const struct argp push_argp;

void push_options_deinit(struct push_options *push);
