/*
 * Turns a profile into Pyroscope push requests: one series for each event, service and cgroup,
 * with its samples as pprof.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "model/profile.h"

struct series_labels {
	const char *service;	  /* NULL names each after its systemd unit or its process */
	const char *const *extra; /* NULL-terminated NAME=VALUE texts, which override the others */
};

/* Whether Pyroscope takes `text` as an extra label. */
MUST_USE struct kiln_error *series_check_label(const char *text);

/* Calls `deliver` with each serialized push.v1.PushRequest, and stops at its first error. */
MUST_USE struct kiln_error *
series_encode(const struct profile *profile, const struct series_labels *labels,
	      struct kiln_error *(*deliver)(void *context, struct bytes request), void *context);
