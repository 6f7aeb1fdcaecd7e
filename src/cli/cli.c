#include "cli/cli.h"

#include "base/escape.h"
#include "base/vec.h"

#include <inttypes.h>
#include <unistd.h>

/* The linker defines these around the section that COMMAND fills. */
extern const struct command *const first_command[] __asm__("__start_kiln_commands");
extern const struct command *const past_commands[] __asm__("__stop_kiln_commands");

static int compare_ranks(const void *a, const void *b)
{
	return COMPARE((*(const struct command *const *)a)->rank,
		       (*(const struct command *const *)b)->rank);
}

const struct command **cli_commands(void)
{
	size_t count = ((uintptr_t)past_commands - (uintptr_t)first_command) / sizeof(void *);
	const struct command **commands = g_new0(const struct command *, count + 1);
	for (size_t i = 0; i < count; i++)
		commands[i] = first_command[i];
	qsort((void *)commands, count, sizeof(void *), compare_ranks);
	return commands;
}

/* Later lines are indented, so that a name with a line break cannot pass for a message. */
static void print_lines(const char *prefix, const char *message)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_auto(GStrv) lines = g_strsplit(message, "\n", -1);
	for (char **line = lines; *line; line++) {
		g_string_append(text, line == lines ? prefix : "  ");
		escape_text(text, *line);
		g_string_append_c(text, '\n');
	}
	fputs(text->str, stderr);
}

int cli_finish(struct kiln_error *error)
{
	if (!error)
		return EXIT_SUCCESS;
	int status = kiln_error_code(error) == KILN_ERROR_USAGE ? EXIT_USAGE : EXIT_FAILURE;
	print_lines("kiln: ", kiln_error_message(error));
	kiln_error_free(error);
	return status;
}

void cli_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	print_lines("", message);
}

static void print_progress(void *context G_GNUC_UNUSED, const char *what, uint64_t done,
			   uint64_t total)
{
	g_autoptr(GString) text = g_string_new("\r\033[K");
	if (what)
		escape_text(text, what);
	if (what && total)
		g_string_append_printf(text, " %" PRIu64 "%%", done * 100 / total);
	fputs(text->str, stderr);
}

static void print_warning(void *context G_GNUC_UNUSED, const char *message)
{
	print_lines("kiln: ", message);
}

struct reporter cli_reporter(void)
{
	return (struct reporter){.progress = isatty(STDERR_FILENO) ? print_progress : NULL,
				 .warning = print_warning};
}
