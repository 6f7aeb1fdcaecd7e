/* Continuous profiling: records without end, and hands over a profile for each interval. */
#pragma once

#include "fleet/client.h"
#include "fleet/series.h"
#include "session/recording.h"

enum { AGENT_FREQUENCY = 19 };

struct agent_options {
	struct record_settings settings;
	struct binary_search search; /* its reporter gets the agent's warnings too */
	uint64_t interval, renewal;  /* nanoseconds */
	struct push_client *client;  /* borrowed; NULL keeps .kiln files in `folder` */
	struct series_labels labels;
	const char *folder;
	uint64_t folder_limit;	/* bytes */
	bool (*want_end)(void); /* asked at least once a second */
};

/* Returns when it is stopped or its target is gone. A command that still runs gets SIGTERM. */
MUST_USE struct kiln_error *agent_run(const struct agent_options *options);
