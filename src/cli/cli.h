/* What commands share. Each command is one file in commands/, and registers itself with COMMAND. */
#pragma once

#include "base/error.h"
#include "base/reporter.h"

#include <argp.h>
#include <stdbool.h>

#define DEFAULT_PROFILE "profile.kiln"

enum { EXIT_USAGE = 2 };

struct command {
	const char *name;
	const char *summary;
	int rank;	   /* its place in `kiln --help` */
	const char *alias; /* a program name that runs this command alone, or NULL */
	const struct argp *argp;
	/* argv[0] is "kiln NAME", or the alias. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

#define COMMAND(...) \
	static const struct command *const registered_command \
		__attribute__((used, section("kiln_commands"))) = &(const struct command) \
	{ \
		__VA_ARGS__ \
	}

/* All commands, by rank. Free the NULL-terminated array with g_free. */
const struct command **cli_commands(void);

/* Prints and frees `error`, and returns the exit status for it: 0 for NULL. */
int cli_finish(struct kiln_error *error);

/* A line on standard error. Control characters are escaped. */
void cli_note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints warnings, and progress if standard error is a terminal. */
struct reporter cli_reporter(void);
