#include "analysis/units.h"
#include "cli/record_options.h"
#include "cli/record_signals.h"
#include "cli/search_options.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { STEP_MS = 250, PROGRESS_INTERVAL = G_USEC_PER_SEC / 2 };
enum { KEY_CALL_GRAPH = 0x300 };

struct arguments {
	struct record_options record;
	struct search_options search;
	const char *output;
	bool quiet;
};

static const struct argp_option options[] = {
	{"output", 'o', "FILE", 0, "Write to FILE (default " DEFAULT_PROFILE ")", 0},
	{"quiet", 'q', NULL, 0, "Show no progress and no summary", 0},
	{NULL, 'g', NULL, OPTION_HIDDEN, NULL, 0},
	{"call-graph", KEY_CALL_GRAPH, "MODE", OPTION_HIDDEN, NULL, 0},
	{0},
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;
	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->record;
		state->child_inputs[1] = &arguments->search;
		break;
	case 'o':
		if (g_str_equal(argument, "-"))
			argp_error(state,
				   "-o needs a file, because standard output is the command's");
		arguments->output = argument;
		break;
	case 'q':
		arguments->quiet = true;
		break;
	case 'g':
	case KEY_CALL_GRAPH:
		/* perf needs these to record stacks, and Kiln always does. */
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.args_doc = "[--] COMMAND...\n-p PID\n-a",
	.doc = "Records a profile of a command, of running processes or of the whole machine.",
	.children = (const struct argp_child[]){{&record_argp}, {&search_argp}, {0}},
};

/* The terminal's width, or 0 if it is not ours to draw on or a full-screen program has it. */
static int free_terminal_width(void)
{
	struct termios modes;
	struct winsize size;
	if (tcgetattr(STDERR_FILENO, &modes) || !(modes.c_lflag & ICANON) ||
	    tcgetpgrp(STDERR_FILENO) != getpgrp() || !g_strcmp0(getenv("TERM"), "dumb") ||
	    ioctl(STDERR_FILENO, TIOCGWINSZ, &size))
		return 0;
	return size.ws_col ?: 80;
}

/* At the right edge, with the cursor put back, so that the command's own output is not moved. */
static void draw_progress(const char *text, int *drawn)
{
	int length = (int)strlen(text), room = MAX(length, *drawn), width = free_terminal_width();
	if (room && width > room)
		fprintf(stderr, "\0337\033[%dG%*s\0338", width - room, room, text);
	*drawn = length;
}

static void show_progress(const struct recording *recording, int *drawn)
{
	struct recording_status status = recording_status(recording);
	g_autoptr(GString) text = g_string_new(NULL);
	g_string_printf(text, "kiln: %.0f s, %s samples", (double)status.elapsed / 1e9,
			format_count(status.samples).text);
	if (status.lost)
		g_string_append_printf(text, ", %s lost", format_count(status.lost).text);
	draw_progress(text->str, drawn);
}

static struct kiln_error *follow(struct recording *recording, bool quiet)
{
	struct kiln_error *error = NULL;
	int drawn = 0;
	int64_t next_progress = g_get_monotonic_time() + PROGRESS_INTERVAL;
	while (!error && !recording_ended(recording) && !record_signals_want_end()) {
		error = recording_step(recording, STEP_MS);
		if (!quiet && g_get_monotonic_time() >= next_progress) {
			show_progress(recording, &drawn);
			next_progress = g_get_monotonic_time() + PROGRESS_INTERVAL;
		}
	}
	draw_progress("", &drawn);
	return error ?: recording_finish(recording);
}

static void print_summary(struct recording *recording, const char *output)
{
	struct recording_status status = recording_status(recording);
	const struct profile *profile = recording_profile(recording);
	g_autofree char *size = g_format_size(status.file_size);
	cli_note("Recorded %s sample%s in %s to %s (%s).", format_count(status.samples).text,
		 status.samples == 1 ? "" : "s", format_duration((double)status.elapsed).text,
		 output, size);
	if (status.lost)
		cli_note("%s more were lost (%s). A lower -F, a higher -c or a smaller "
			 "--stack-size loses fewer.",
			 format_count(status.lost).text,
			 format_share(share_of(status.lost, status.lost + status.samples)).text);
	vec_for_each (note, &profile->notes)
		cli_note("%s%s%s", profile_string(profile, note->message), note->remedy ? "\n" : "",
			 profile_string(profile, note->remedy));
	if (!status.samples) {
		cli_note("The target caused too few events to be sampled. If it mostly waits, try "
			 "--wall.");
		return;
	}
	bool is_plain = !output[strspn(output, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "./_-")];
	g_autofree char *word = is_plain ? g_strdup(output) : g_shell_quote(output);
	if (g_str_equal(output, DEFAULT_PROFILE))
		cli_note("Next: kiln report");
	else
		cli_note("Next: kiln report %s", word);
}

static int record(const struct arguments *arguments)
{
	g_autoptr(BinaryStore) store = search_options_create_store(&arguments->search);
	g_autoptr(Recording) recording = NULL;
	const struct record_settings *settings = &arguments->record.settings;
	record_signals_catch();
	struct kiln_error *error = recording_start(
		&(struct recording_options){*settings, arguments->output, store}, &recording);
	if (error)
		return cli_finish(error);
	if (!arguments->quiet && !settings->command && !settings->duration)
		cli_note("Recording. Press Ctrl-C to stop.");

	int failure = cli_finish(follow(recording, arguments->quiet));
	if (!failure && !arguments->quiet)
		print_summary(recording, arguments->output);
	/* A failure of Kiln's is no reason to cut the command short. */
	int status = record_signals_wait_command(recording, !failure && !record_signals_want_end());
	return failure ?: status;
}

static int run(int argc, char **argv)
{
	struct arguments arguments = {.output = DEFAULT_PROFILE};
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
	int status = record(&arguments);
	record_options_deinit(&arguments.record);
	return status;
}

COMMAND(.name = "record", .summary = "Profile a command, running processes or the whole machine",
	.rank = 10, .argp = &argp, .run = run);
