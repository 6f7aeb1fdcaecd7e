/* Picks the command. */
#include "cli/cli.h"
#include "config.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static void print_help(FILE *stream, const struct command **commands)
{
	fputs("Usage: kiln COMMAND [OPTION...]\n"
	      "A sampling profiler: where a program or a machine spends its time.\n\n"
	      "  kiln record -- ./program     record it in " DEFAULT_PROFILE "\n"
	      "  kiln report                  see where the time went\n\nCommands:\n",
	      stream);
	for (; *commands; commands++)
		fprintf(stream, "  %-12s%s\n", (*commands)->name, (*commands)->summary);
	fputs("\n`kiln COMMAND --help` lists a command's options.\n", stream);
}

static int run(const struct command **commands, const char *name, int argc, char **argv)
{
	for (; *commands; commands++) {
		if (strcmp((*commands)->name, name) == 0) {
			g_autofree char *title = g_strconcat("kiln ", name, NULL);
			argv[0] = title;
			return (*commands)->run(argc, argv);
		}
	}
	return cli_finish(
		error_new(KILN_ERROR_USAGE, "no command '%s'; `kiln --help` lists them", name));
}

/* GLib would stop with a trap and the place in its own source. */
static void explain_fatal_error(const char *domain, GLogLevelFlags level, const char *message,
				void *context)
{
	if (!strstr(message, "failed to allocate")) {
		g_log_default_handler(domain, level, message, context);
		return;
	}
	fputs("kiln: out of memory; raise `ulimit -v`, or give it a smaller input\n", stderr);
	_Exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	setlocale(LC_CTYPE, "");
	g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, explain_fatal_error, NULL);
	argp_err_exit_status = EXIT_USAGE;
	g_autofree const struct command **commands = cli_commands();
	for (const struct command **command = commands; *command; command++)
		if (g_strcmp0((*command)->alias, program_invocation_short_name) == 0 ||
		    ((*command)->alias &&
		     strcmp((*command)->name, program_invocation_short_name) == 0))
			return (*command)->run(argc, argv);
	if (argc < 2) {
		print_help(stderr, commands);
		return EXIT_USAGE;
	}
	const char *name = argv[1];
	if (strcmp(name, "help") == 0 && argc > 2)
		return run(commands, argv[2], 2, (char *[]){NULL, "--help", NULL});
	if (strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0) {
		print_help(stdout, commands);
		return EXIT_SUCCESS;
	}
	if (strcmp(name, "--version") == 0 || strcmp(name, "-V") == 0) {
		puts("kiln " KILN_VERSION);
		return EXIT_SUCCESS;
	}
	return run(commands, name, argc - 1, argv + 1);
}
