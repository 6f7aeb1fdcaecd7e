/* What `view` and `export --format html` share: the options of the page, and writing it. */
#pragma once

#include "base/output.h"
#include "cli/input.h"

/* Zero gives the defaults. */
struct html_options {
	bool with_source, no_types;
};

/* A child parser, whose input is a struct html_options. Its keys are from 0x300 to 0x3ff. */
extern const struct argp html_argp;

/*
 * Writes all samples of the input's profile, so call selection_apply first. Open the input with
 * `all_events`, for the page to offer each event.
 */
void html_write_input(const struct input *input, const struct html_options *options,
		      struct output *output);
