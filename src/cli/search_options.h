/* The options that say where binaries and debug files are: --symfs and --debug-dir. */
#pragma once

#include "binary/store.h"
#include "cli/cli.h"

enum { MAX_DEBUG_DIRS = 64 };

/* Zero gives the defaults. */
struct search_options {
	const char *symfs;
	const char *debug_dirs[MAX_DEBUG_DIRS + 1];
};

/* A child parser, whose input is a struct search_options. */
extern const struct argp search_argp;

struct binary_store *search_options_create_store(const struct search_options *search);
