/*
 * The options that choose a target and events: -p, -t, -a, -C, --cgroup, --duration, -e, -F, -c,
 * --wall, --no-bpf, --stack-size, and the command after them.
 */
#pragma once

#include "base/vec.h"
#include "cli/cli.h"
#include "record/settings.h"

/* Zero gives the defaults. */
struct record_options {
	struct record_settings settings; /* whole once parsing is over */
	VEC(int32_t) pids, tids;
	VEC(const char *) events;
};

/*
 * A child parser, whose input is a struct record_options. The first argument that is no option
 * starts the command, so call argp_parse with ARGP_IN_ORDER. It does not insist on a target.
 */
extern const struct argp record_argp;

bool record_options_have_target(const struct record_options *options);
void record_options_deinit(struct record_options *options);
