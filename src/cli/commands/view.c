#include "base/cleanup.h"
#include "cli/lookups.h"
#include "cli/page.h"
#include "views/tui/tui.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sys/wait.h>

enum { KEY_TUI = 0x200, KEY_BROWSER };
enum { PAGE_LIFE_SECONDS = 24 * 60 * 60, OPENER_CHECKS = 50, OPENER_CHECK_MICROSECONDS = 20000 };

struct view_options {
	struct input_options input;
	struct html_options html;
	bool in_terminal;
};

static error_t parse_option(int key, char *argument G_GNUC_UNUSED, struct argp_state *state)
{
	struct view_options *options = state->input;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->input;
		state->child_inputs[1] = &options->html;
	} else if (key == KEY_TUI || key == KEY_BROWSER) {
		options->in_terminal = key == KEY_TUI;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp view_argp = {
	.options =
		(const struct argp_option[]){
			{"tui", KEY_TUI, NULL, 0, "Use the terminal (default without a display)"},
			{"browser", KEY_BROWSER, NULL, 0, "Use $BROWSER or the desktop's browser"},
			{0}},
	.parser = parse_option,
	.args_doc = "[FILE]",
	.doc = "Explore a profile in the browser or the terminal: flame graph, call tree, "
	       "functions, source and data types.",
	.children = (const struct argp_child[]){{&input_argp}, {&html_argp}, {0}},
};

/* A browser reads its page after Kiln has ended, and again on reload, so a later run removes it. */
static void remove_old_pages(const char *folder)
{
	g_autoptr(GDir) pages = g_dir_open(folder, 0, NULL);
	for (const char *name; pages && (name = g_dir_read_name(pages));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);
		GStatBuf status;
		if (g_lstat(path, &status) == 0 && status.st_mtime < time(NULL) - PAGE_LIFE_SECONDS)
			g_unlink(path);
	}
}

/* The page holds source text, so only its owner may read it. */
static struct kiln_error *write_private_page(const struct input *input,
					     const struct html_options *options, char **path)
{
	g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "kiln", "pages", NULL);
	if (g_mkdir_with_parents(folder, 0700) != 0)
		return error_advise(error_errno(errno, "cannot make %s", folder),
				    "Set XDG_CACHE_HOME to a folder that you can write to.");
	remove_old_pages(folder);
	g_autofree char *name = g_uuid_string_random();
	*path = g_strdup_printf("%s/%s.html", folder, name);
	CLEANUP(output_deinit) struct output output = {0};
	TRY(output_open(&output, *path, 0600));
	html_write_input(input, options, &output);
	return output_commit(&output);
}

static void leave_session(void *context G_GNUC_UNUSED)
{
	setsid();
}

/* The opener may be the browser itself, which runs on, so only a quick failure is noticed. */
static struct kiln_error *open_in_browser(const char *path)
{
	const char *opener = *(g_getenv("BROWSER") ?: "") ? g_getenv("BROWSER") : "xdg-open";
	g_autoptr(GError) error = NULL;
	g_auto(GStrv) argv = NULL;
	int count, status = 0;
	GPid pid;
	if (!g_shell_parse_argv(opener, &count, &argv, &error))
		return error_new(KILN_ERROR_USAGE, "BROWSER: %s", error->message);
	argv = g_renew(char *, argv, count + 2);
	argv[count] = g_canonicalize_filename(path, NULL);
	argv[count + 1] = NULL;
	if (!g_spawn_async(NULL, argv, NULL,
			   G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD |
				   G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL,
			   leave_session, NULL, &pid, &error))
		return error_new(KILN_ERROR_SYSTEM, "cannot run %s: %s", opener, error->message);
	for (int i = 0; i < OPENER_CHECKS && waitpid(pid, &status, WNOHANG) == 0; i++)
		g_usleep(OPENER_CHECK_MICROSECONDS);
	return status ? error_new(KILN_ERROR_SYSTEM, "%s could not open the page", opener) : NULL;
}

static struct kiln_error *view_in_browser(const struct input *input, struct html_options options)
{
	options.with_source = true;
	g_autofree char *path = NULL;
	TRY(write_private_page(input, &options, &path));
	cli_note("Opening %s", path);
	return error_advise(open_in_browser(path),
			    "Open that file yourself, set BROWSER, or use `kiln view --tui`.");
}

static struct kiln_error *view_in_terminal(const struct input *input, struct source_files *sources)
{
	struct tui_options options = {input->path, lookups_from_store(input->store, sources)};
	g_autoptr(Tui) tui = NULL;
	TRY(error_advise(tui_create(&options, &tui),
			 "`kiln report` prints text, and `kiln export --format html` a page."));
	tui_show(tui, input->profile);
	while (tui_step(tui, NULL, 0, 1000) != TUI_QUIT)
		;
	return NULL;
}

static struct kiln_error *view(const struct view_options *options)
{
	CLEANUP(input_close) struct input input;
	TRY(input_open(&input, &options->input));
	selection_apply(&input.selection, input.profile);
	if (!options->in_terminal)
		return view_in_browser(&input, options->html);
	return HAVE_TUI ? view_in_terminal(&input, options->html.sources) : tui_missing();
}

static int run(int argc, char **argv)
{
	bool has_display = *(g_getenv("DISPLAY") ?: "") || *(g_getenv("WAYLAND_DISPLAY") ?: "");
	struct view_options options = {.input.query.all_events = true, .in_terminal = !has_display};
	argp_parse(&view_argp, argc, argv, 0, NULL, &options);
	struct kiln_error *error = view(&options);
	html_options_deinit(&options.html);
	return cli_finish(error);
}

COMMAND(.name = "view", .summary = "Explore a profile in the browser or the terminal", .rank = 30,
	.argp = &view_argp, .run = run);
