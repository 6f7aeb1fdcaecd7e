#include "cli/source_options.h"

#include <stdlib.h>

enum { KEY_SOURCE_MAP = 0x300 };

static error_t parse(int key, char *argument, struct argp_state *state)
{
	if (key != KEY_SOURCE_MAP)
		return ARGP_ERR_UNKNOWN;
	struct kiln_error *error = source_files_add_rule(state->input, argument);
	if (error)
		exit(cli_finish(error));
	return 0;
}

const struct argp source_argp = {
	.options =
		(const struct argp_option[]){
			{"source-map", KEY_SOURCE_MAP, "FROM=TO", 0,
			 "Look under TO for sources that were built under FROM; may be repeated"},
			{0}},
	.parser = parse,
};
