#include "record/command.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Only async-signal-safe calls: the parent may have threads. */
static _Noreturn void run_child(int channel, const char *const *argv)
{
	char go;
	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) == 1) {
		execvp(argv[0], (char *const *)argv);
		int errnum = errno;
		send(channel, &errnum, sizeof errnum, MSG_NOSIGNAL);
	}
	_exit(127);
}

struct kiln_error *command_hold(struct command_process *command, const char *const *argv)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return error_errno(errno, "cannot start %s", argv[0]);
	pid_t pid = fork();
	if (pid == 0) {
		close(ends[0]);
		run_child(ends[1], argv);
	}
	int errnum = errno;
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_errno(errnum, "cannot start %s", argv[0]);
	}
	*command = (struct command_process){.pid = pid, .held = true, .channel = ends[0]};
	return NULL;
}

struct kiln_error *command_release(struct command_process *command, const char *name)
{
	int errnum = 0;
	/* A successful exec closes the other end without a word. */
	if (send(command->channel, "", 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(command->channel, &errnum, sizeof errnum)) < 0)
		errnum = errno;
	close(command->channel);
	command->held = false;
	if (!errnum)
		return NULL;
	command_wait(command, SIGKILL);
	return error_errno(errnum, "cannot run %s", name);
}

bool command_poll(struct command_process *command)
{
	if (!command->pid || command->ended)
		return command->ended;
	siginfo_t info = {0};
	/* It fails if the caller's own code has reaped the child. */
	command->reaped = waitid(P_PID, command->pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0;
	command->ended = command->reaped || info.si_pid;
	command->wait_status = info.si_code == CLD_EXITED ? W_EXITCODE(info.si_status, 0)
							  : W_EXITCODE(0, info.si_status);
	return command->ended;
}

void command_wait(struct command_process *command, int signal)
{
	if (command->pid && signal && !command_poll(command)) {
		kill(command->pid, signal);
		/* A stopped process would never see the signal. */
		kill(command->pid, SIGCONT);
	}
	if (!command->pid || command->reaped)
		return;
	TEMP_FAILURE_RETRY(waitpid(command->pid, &command->wait_status, 0));
	command->ended = command->reaped = true;
}

void command_deinit(struct command_process *command)
{
	if (command->held)
		close(command->channel);
	if (command->held || command_poll(command))
		command_wait(command, SIGKILL);
	command->held = false;
}
