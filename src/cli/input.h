/* What the commands that read a profile share: FILE, the filter options, and loading. */
#pragma once

#include "analysis/query.h"
#include "cli/search_options.h"

/* A child parser for the filters alone, whose input is a zeroed struct query. */
extern const struct argp query_argp;

/* Zero gives the defaults. */
struct input_options {
	const char *path;
	struct query query;
	struct search_options search;
};

/*
 * A child parser for `[FILE]`, -i, the filters and the search options, whose input is a struct
 * input_options. It takes the arguments that its parent answers with ARGP_ERR_UNKNOWN. Its short
 * options are -i, -e, -p, -t, -C and -d, and its long keys are from 0x100 to 0x1ff.
 */
extern const struct argp input_argp;

struct input {
	const char *path;
	struct binary_store *store;
	struct profile *profile;
	struct selection selection;
};

/* Loads the profile and applies the filters. Call input_close even if it fails. */
MUST_USE struct kiln_error *input_open(struct input *input, const struct input_options *options);

/* Accepts a zeroed input. */
void input_close(struct input *input);

/* For an option's argument: "2.5" or "2.5%" as 0.025. Anything else is a usage error. */
double parse_percent(struct argp_state *state, const char *argument);

/* The same for a number of rows. */
size_t parse_rows(struct argp_state *state, const char *argument);

/* Whether writing `a`, which may be NULL, would replace the file `b`. */
bool is_same_file(const char *a, const char *b);
