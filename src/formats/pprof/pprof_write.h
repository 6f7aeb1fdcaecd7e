/* Writes pprof's protocol buffer, compressed with gzip. Only what the samples use is written. */
#pragma once

#include "base/output.h"
#include "model/profile.h"

/* The sample types are `samples` and each event. Threads, cgroups and states become labels. */
MUST_USE struct kiln_error *pprof_write(const struct profile *profile, struct output *output);

struct pprof_part {
	const uint32_t *samples; /* rows, all of one event */
	size_t count;
	const char *type; /* the name for the event's sample type */
};

/* Writes those rows alone, without labels. Returns the size before compression. */
size_t pprof_write_part(const struct profile *profile, const struct pprof_part *part,
			struct output *output);
