/* What `view` and `export --format html` share: the options of the page, and writing it. */
#pragma once

#include "base/output.h"
#include "cli/input.h"
#include "model/source_files.h"

/* Zero gives the defaults. */
struct html_options {
	bool with_source, no_types;
	struct source_files *sources; /* made by the parser */
};

/* A child parser, whose input is a struct html_options. Its keys are from 0x300 to 0x3ff. */
extern const struct argp html_argp;

void html_options_deinit(struct html_options *options);

/*
 * Writes all samples of the input's profile, so call selection_apply first. Open the input with
 * `all_events`, for the page to offer each event.
 */
void html_write_input(const struct input *input, const struct html_options *options,
		      struct output *output);
