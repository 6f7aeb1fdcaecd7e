#include "cli/record_signals.h"

#include "cli/cli.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>

/* A command in this process group may have had the signal too, and gets this long to show it. */
enum { GRACE_MS = 500, LOOK_MS = 50 };

/* A signal handler has nowhere else to write. */
static volatile sig_atomic_t ending, to_pass_on, waiting,
	ended_at; // NOLINT(*non-const-global-variables)

static void on_end(int number, siginfo_t *info, void *context G_GNUC_UNUSED)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	if (!ending)
		ended_at = (sig_atomic_t)now.tv_sec;
	/* Symbols can be slow to fetch. The samples are in the file by then. */
	if (!waiting && now.tv_sec - ended_at > 1) {
		signal(number, SIG_DFL);
		raise(number);
	}
	ending = true;
	/* What a terminal sends reaches the command by itself. */
	if (info->si_code != SI_KERNEL || number == SIGHUP)
		to_pass_on = number;
}

static void on_other(int number G_GNUC_UNUSED)
{
}

static void catch_unless_ignored(int number, const struct sigaction *action)
{
	struct sigaction before;
	sigaction(number, NULL, &before);
	if (before.sa_handler != SIG_IGN)
		sigaction(number, action, NULL);
}

void record_signals_catch(void)
{
	struct sigaction end = {.sa_sigaction = on_end, .sa_flags = SA_SIGINFO | SA_RESTART};
	struct sigaction other = {.sa_handler = on_other, .sa_flags = SA_RESTART};
	catch_unless_ignored(SIGINT, &end);
	catch_unless_ignored(SIGTERM, &end);
	catch_unless_ignored(SIGHUP, &end);
	/* Runtimes answer it with a dump of their threads, and go on. */
	catch_unless_ignored(SIGQUIT, &other);
	catch_unless_ignored(SIGPIPE, &other);
	catch_unless_ignored(SIGXFSZ, &other);
	/* Were it ignored, the command's status would be thrown away. */
	sigaction(SIGCHLD, &other, NULL);
}

bool record_signals_want_end(void)
{
	return ending;
}

int record_signals_wait_command(struct recording *recording, bool terminate)
{
	waiting = true;
	struct recording_status status = recording_status(recording);
	if (!status.command_pid)
		return EXIT_SUCCESS;
	terminate &= !status.command_ended;
	if (terminate) {
		kill(status.command_pid, SIGTERM);
		kill(status.command_pid, SIGCONT);
	}
	for (int waited = 0; !status.command_ended; status = recording_status(recording)) {
		if (to_pass_on && waited >= GRACE_MS) {
			kill(status.command_pid, to_pass_on);
			to_pass_on = 0;
		}
		if (waited == 4 * GRACE_MS)
			cli_note("Waiting for the command, process %d, to end.",
				 status.command_pid);
		poll(NULL, 0, LOOK_MS);
		if (waited <= 4 * GRACE_MS)
			waited += LOOK_MS;
	}
	if (!WIFSIGNALED(status.wait_status))
		return WEXITSTATUS(status.wait_status);
	int number = WTERMSIG(status.wait_status);
	return terminate && number == SIGTERM ? EXIT_SUCCESS : 128 + number;
}
