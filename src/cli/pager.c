#include "cli/pager.h"

#include <errno.h>
#include <langinfo.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEY_COLOR = 0x1c0, KEY_NO_PAGER, KEY_WIDTH, KEY_FULL_NAMES };
enum { LEAST_WIDTH = 40, MOST_WIDTH = 10000 };

static const struct argp_option pager_option_list[] = {
	{NULL, 0, NULL, 0, "Text:", 20},
	{"full-names", KEY_FULL_NAMES, NULL, 0, "Show whole names, as in a pipe", 0},
	{"width", KEY_WIDTH, "COLUMNS", 0, "Shorten names to fit this width", 0},
	{"color", KEY_COLOR, "WHEN", 0, "Use colour: always, never, or auto (on a terminal)", 0},
	{"stdio-color", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN},
	{"no-pager", KEY_NO_PAGER, NULL, 0, "Do not use a pager", 0},
	{"stdio", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct pager_options *options = state->input;
	guint64 width = 0;
	switch (key) {
	case KEY_COLOR:
		if (strcmp(argument, "always") == 0)
			options->color = COLOR_ALWAYS;
		else if (strcmp(argument, "never") == 0)
			options->color = COLOR_NEVER;
		else if (strcmp(argument, "auto") == 0)
			options->color = COLOR_AUTO;
		else
			argp_error(state, "--color is always, never or auto, not '%s'", argument);
		return 0;
	case KEY_WIDTH:
		if (!g_ascii_string_to_unsigned(argument, 10, LEAST_WIDTH, MOST_WIDTH, &width,
						NULL))
			argp_error(state, "--width is from %d to %d", LEAST_WIDTH, MOST_WIDTH);
		options->width = (unsigned)width;
		return 0;
	case KEY_NO_PAGER:
		options->no_pager = true;
		return 0;
	case KEY_FULL_NAMES:
		options->full_names = true;
		return 0;
	}
	return ARGP_ERR_UNKNOWN;
}

const struct argp pager_argp = {.options = pager_option_list, .parser = parse};

void pager_begin(struct page *page, const struct pager_options *options)
{
	bool terminal = isatty(STDOUT_FILENO);
	bool capable = terminal && g_strcmp0(getenv("TERM"), "dumb") != 0;
	const char *no_color = getenv("NO_COLOR");
	*page = (struct page){
		.width = PAGE_UNLIMITED,
		.color = options->color == COLOR_ALWAYS ||
			 (options->color == COLOR_AUTO && capable && !(no_color && *no_color)),
		.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0,
	};
	if (terminal) {
		struct winsize size = {0};
		ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
		page->width = MAX(size.ws_col ?: 80, LEAST_WIDTH);
		page->height = size.ws_row ?: 24;
	}
	if (options->width || options->full_names)
		page->width = options->full_names ? PAGE_UNLIMITED : options->width;
	/* The text is held back while it may go to a pager. */
	output_init(&page->output, capable && !options->no_pager ? -1 : STDOUT_FILENO);
}

static bool is_longer_than(const GString *text, size_t lines)
{
	for (const char *at = text->str; lines && (at = strchr(at, '\n')); at++)
		lines--;
	return !lines;
}

/* False if there is no pager to show the text. */
static bool show_in_pager(const GString *text)
{
	const char *command = getenv("KILN_PAGER") ?: getenv("PAGER") ?: "less";
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LESS", "FRSX", FALSE);
	g_auto(GStrv) words = NULL;
	g_autofree char *program = g_shell_parse_argv(command, NULL, &words, NULL)
					   ? g_find_program_in_path(words[0])
					   : NULL;
	GPid pid;
	int pipe_end;
	if (!program ||
	    !g_spawn_async_with_pipes(NULL, (char *[]){"/bin/sh", "-c", (char *)command, NULL},
				      environment, G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &pid,
				      &pipe_end, NULL, NULL, NULL))
		return false;
	/* The pager owns the terminal until it ends, and may end before the text does. */
	signal(SIGINT, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	write_all(pipe_end, text->str, text->len);
	close(pipe_end);
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return true;
}

struct kiln_error *pager_finish(struct page *page, const struct pager_options *options)
{
	struct output *output = &page->output;
	if (output->fd < 0 && !options->no_pager && is_longer_than(output->text, page->height) &&
	    show_in_pager(output->text))
		g_string_truncate(output->text, 0);
	output->fd = STDOUT_FILENO;
	struct kiln_error *error = output_commit(output);
	output_deinit(output);
	return error;
}
