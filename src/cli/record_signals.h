/*
 * Signals during a recording. Those that ask for an end stop it in good order. Handlers are used
 * throughout, because a command would inherit a signal that is ignored.
 */
#pragma once

#include "session/recording.h"

/* Call before recording_start. A signal that this process was told to ignore stays so. */
void record_signals_catch(void);

/* Whether a signal has asked for the end. It also interrupts recording_step. */
bool record_signals_want_end(void);

/*
 * After the recording: waits for the command, passing on the signal that asked for the end, and
 * returns the exit status for it. If `terminate`, the command is ended, and that is no failure.
 */
int record_signals_wait_command(struct recording *recording, bool terminate);
