#include "analysis/units.h"
#include "base/cleanup.h"
#include "cli/command_output.h"
#include "cli/lookups.h"
#include "cli/record_options.h"
#include "cli/search_options.h"
#include "cli/source_options.h"
#include "formats/kiln/kiln_file.h"
#include "record/clock.h"
#include "session/recording.h"
#include "views/tui/tui.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

enum { KEY_DECAY = 0x400 };

enum {
	MOST_SAMPLES = 1 << 21, /* then the older half is dropped */
	MOST_STACKS = 1 << 22,	/* then the profile starts anew */
	FIRST_REFRESH_MS = 300,
	LONGEST_WAIT_MS = 1000,
	END_CHECK_MS = 20,
};

struct top_options {
	struct record_options record;
	struct search_options search;
	struct source_files *sources;
	const char *output;
	double delay, half_life; /* seconds */
};

static double parse_seconds(struct argp_state *state, const char *text, double least)
{
	char *end;
	double seconds = g_ascii_strtod(text, &end);
	if (end == text || *end || !(seconds >= least && seconds <= 3600))
		argp_error(state, "'%s' is not a number of seconds from %g to 3600", text, least);
	return seconds;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
	struct top_options *options = state->input;
	if (key == ARGP_KEY_INIT) {
		state->child_inputs[0] = &options->record;
		state->child_inputs[1] = &options->search;
		state->child_inputs[2] = options->sources;
	} else if (key == 'd') {
		options->delay = parse_seconds(state, argument, 0.05);
	} else if (key == KEY_DECAY) {
		options->half_life = parse_seconds(state, argument, 0);
	} else if (key == 'o') {
		options->output = argument;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option option_list[] = {
	{NULL, 0, NULL, 0, "The view:", 3},
	{"delay", 'd', "SECONDS", 0, "Time between refreshes (default: 1)"},
	{"decay", KEY_DECAY, "SECONDS", 0,
	 "Time in which a sample loses half its weight; 0 keeps it (default: 3)"},
	{"output", 'o', "FILE", 0, "Where the w key saves (default: " DEFAULT_PROFILE ")"},
	{0},
};

static const struct argp top_argp = {
	.options = option_list,
	.parser = parse_option,
	.args_doc = "[-- COMMAND [ARGUMENT...]]",
	.doc = "Watch where the time goes, live: in a command, in running processes or, without "
	       "either, on the whole machine.",
	.children =
		(const struct argp_child[]){{&record_argp}, {&search_argp}, {&source_argp}, {0}},
};

struct top {
	const struct top_options *options;
	struct recording *recording;
	struct command_output *command_output;
	struct tui *tui;
	GAsyncQueue *warnings;
	bool finished, saved;
	int64_t next_refresh; /* microseconds */
};

static void queue_warning(void *warnings, const char *message)
{
	g_async_queue_push(warnings, g_strdup(message));
}

static void drop_older_half(struct profile *profile)
{
	struct query newer = {.from = {TIME_PERCENT, 50}, .all_events = true};
	CLEANUP(selection_deinit) struct selection selection;
	struct kiln_error *error = selection_init(&selection, profile, &newer);
	if (!error)
		selection_apply(&selection, profile);
	kiln_error_free(error);
}

static void bring_up_to_date(struct top *top)
{
	if (top->finished)
		return;
	recording_symbolize(top->recording);
	recording_profile(top->recording)->info.end_time = clock_now();
}

static void refresh(struct top *top)
{
	g_autoptr(Profile) old = NULL;
	if (!top->finished && recording_profile(top->recording)->stacks.count > MOST_STACKS) {
		old = recording_rotate(top->recording);
		tui_say(top->tui, "Started anew, to bound the memory in use.");
	}
	struct profile *profile = recording_profile(top->recording);
	if (profile->samples.count > MOST_SAMPLES)
		drop_older_half(profile);
	bring_up_to_date(top);
	tui_show(top->tui, profile);
	for (char *warning; (warning = g_async_queue_try_pop(top->warnings)); g_free(warning))
		tui_say(top->tui, "%s", warning);
	double wait = profile->samples.count ? top->options->delay
					     : MIN(top->options->delay, FIRST_REFRESH_MS / 1e3);
	top->next_refresh = g_get_monotonic_time() + (int64_t)(wait * G_USEC_PER_SEC);
}

/* As with `record`, a file that was there becomes FILE.old. */
static struct kiln_error *save(struct top *top)
{
	const char *path = top->options->output;
	bring_up_to_date(top);
	const struct profile *profile = recording_profile(top->recording);
	CLEANUP(output_deinit) struct output output = {0};
	TRY(output_open(&output, path, 0600));
	TRY(kiln_file_write(profile, &output));
	g_autofree char *old_path = g_strconcat(path, ".old", NULL);
	if (!top->saved && g_file_test(path, G_FILE_TEST_IS_REGULAR) && rename(path, old_path) != 0)
		return error_errno(errno, "cannot keep %s as %s", path, old_path);
	TRY(output_commit(&output));
	top->saved = true;
	tui_say(top->tui, "Saved %s samples to %s", format_count(profile->samples.count).text,
		path);
	return NULL;
}

static struct kiln_error *advance(struct top *top)
{
	TRY(recording_step(top->recording, 0));
	if (recording_ended(top->recording)) {
		TRY(recording_finish(top->recording));
		top->finished = true;
		tui_set_state(top->tui, "ended");
	}
	if (top->finished || g_get_monotonic_time() >= top->next_refresh)
		refresh(top);
	return NULL;
}

static struct kiln_error *watch(struct top *top)
{
	tui_set_state(top->tui, "live");
	refresh(top);
	for (;;) {
		int fds[] = {top->finished ? -1 : recording_fd(top->recording),
			     command_output_fd(top->command_output)};
		int64_t left = (top->next_refresh - g_get_monotonic_time()) / 1000 + 1;
		int timeout =
			top->finished ? LONGEST_WAIT_MS : (int)CLAMP(left, 0, LONGEST_WAIT_MS);
		enum tui_request request = tui_step(top->tui, fds, G_N_ELEMENTS(fds), timeout);
		if (request == TUI_QUIT)
			return NULL;
		struct kiln_error *error = request == TUI_SAVE ? save(top) : NULL;
		if (error)
			tui_say(top->tui, "%s", kiln_error_message(error));
		kiln_error_free(error);
		command_output_drain(top->command_output);
		if (request == TUI_REFRESH)
			refresh(top);
		if (!top->finished)
			TRY(advance(top));
	}
}

/* Its output is taken to the end, or what it prints on the way out would block it or kill it. */
static void end_command(struct top *top)
{
	struct recording_status status = recording_status(top->recording);
	if (!status.command_pid || status.command_ended)
		return;
	kill(status.command_pid, SIGTERM);
	while (!recording_status(top->recording).command_ended) {
		poll(&(struct pollfd){command_output_fd(top->command_output), POLLIN}, 1,
		     END_CHECK_MS);
		command_output_drain(top->command_output);
	}
}

static struct kiln_error *run_top(const struct top_options *options)
{
	g_autoptr(GAsyncQueue) warnings = g_async_queue_new_full(g_free);
	g_autoptr(BinaryStore) store = binary_store_create(&(struct binary_search){
		.symfs = options->search.symfs,
		.debug_dirs = options->search.debug_dirs,
		.reporter = {.warning = queue_warning, .context = warnings},
	});
	const struct record_settings *settings = &options->record.settings;
	struct recording_options recording_options = {.settings = *settings, .store = store};
	struct tui_options tui_options = {
		.name = settings->all_cpus ? "the whole machine" : "",
		.lookups = lookups_from_store(store, options->sources),
		.live = true,
		.half_life = (uint64_t)(options->half_life * 1e9),
	};
	struct top top = {.options = options, .warnings = warnings};

	/* The command must not start if there is no terminal to watch it on. */
	TRY(tui_create(&tui_options, &top.tui));
	struct kiln_error *error = command_output_divert(&top.command_output);
	if (!error) {
		error = recording_start(&recording_options, &top.recording);
		command_output_restore(top.command_output);
	}
	error = error ?: watch(&top);
	tui_destroy(top.tui);
	if (top.recording)
		end_command(&top);
	command_output_finish(top.command_output);
	recording_destroy(top.recording);
	return error;
}

static int run(int argc, char **argv)
{
	g_autoptr(SourceFiles) sources = source_files_create();
	struct top_options options = {.sources = sources,
				      .output = DEFAULT_PROFILE,
				      .delay = 1,
				      .half_life = DEFAULT_HALF_LIFE / 1e9};
	argp_parse(&top_argp, argc, argv, ARGP_IN_ORDER, NULL, &options);
	if (!record_options_have_target(&options.record))
		options.record.settings.all_cpus = true;
	struct kiln_error *error = HAVE_TUI ? run_top(&options) : tui_missing();
	record_options_deinit(&options.record);
	return cli_finish(error);
}

COMMAND(.name = "top", .summary = "Watch where the time goes, live", .rank = 35, .argp = &top_argp,
	.run = run);
