#include "cli/search_options.h"

enum { KEY_SYMFS = 0x100, KEY_DEBUG_DIR };

static const struct argp_option options[] = {
	{"symfs", KEY_SYMFS, "DIR", 0, "Look for binaries under DIR in place of /", 0},
	{"debug-dir", KEY_DEBUG_DIR, "DIR", 0, "Also look for debug files in DIR; may be repeated",
	 0},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct search_options *search = state->input;
	if (key != KEY_SYMFS && key != KEY_DEBUG_DIR)
		return ARGP_ERR_UNKNOWN;
	size_t count = g_strv_length((char **)search->debug_dirs);
	if (!g_file_test(argument, G_FILE_TEST_IS_DIR))
		argp_error(state, "%s is not a folder", argument);
	else if (key == KEY_SYMFS)
		search->symfs = argument;
	else if (count == MAX_DEBUG_DIRS)
		argp_error(state, "more than %d debug folders", MAX_DEBUG_DIRS);
	else
		search->debug_dirs[count] = argument;
	return 0;
}

const struct argp search_argp = {.options = options, .parser = parse};

struct binary_store *search_options_create_store(const struct search_options *search)
{
	return binary_store_create(&(struct binary_search){.symfs = search->symfs,
							   .debug_dirs = search->debug_dirs,
							   .reporter = cli_reporter()});
}
