/*
 * Keeps a command off the terminal while a full-screen view has it. The command reads /dev/null in
 * place of the terminal, and the end of what it would have written there is printed afterwards.
 * Streams that are not the terminal stay as they are.
 */
#pragma once

#include "base/error.h"

struct command_output;

/* Changes this process's standard streams. Start the command, then call command_output_restore. */
MUST_USE struct kiln_error *command_output_divert(struct command_output **output);
void command_output_restore(struct command_output *output);

/* Readable when there is something to drain; -1 once the command has closed its end. */
int command_output_fd(const struct command_output *output);
void command_output_drain(struct command_output *output);

/* Prints what was kept and frees `output`. Accepts NULL. */
void command_output_finish(struct command_output *output);
