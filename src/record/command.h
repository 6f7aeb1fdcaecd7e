/* The command to profile: a child that waits before its exec until its events are open. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

/* Zero is no command. */
struct command_process {
	pid_t pid;
	bool held, ended, reaped;
	int wait_status;
	int channel; /* while it is held */
};

/* Makes the child, which keeps this process's streams, limits and ignored signals. */
MUST_USE struct kiln_error *command_hold(struct command_process *command, const char *const *argv);

/* Lets it go, and returns once the exec has succeeded or failed. `name` is for the message. */
MUST_USE struct kiln_error *command_release(struct command_process *command, const char *name);

/* Updates and returns `ended`. The child stays in /proc until command_wait. */
bool command_poll(struct command_process *command);

/* Sends `signal` unless that is 0, and reaps the child. */
void command_wait(struct command_process *command, int signal);

/* Ends a child that was never released, and reaps one that has ended. */
void command_deinit(struct command_process *command);
