/*
 * A live recording: the recorder, the builder, symbols and, if wanted, a file. Threads of its own
 * drain the kernel's rings; the profile changes only inside these calls, which all come from one
 * thread. It installs no signal handlers.
 *
 *	recording_start(&options, &recording);
 *	while (!recording_ended(recording))
 *		recording_step(recording, 250);
 *	recording_finish(recording);
 *	recording_destroy(recording);
 */
#pragma once

#include "binary/store.h"
#include "model/profile.h"
#include "record/settings.h"

struct recording;

struct recording_options {
	struct record_settings settings;
	/* Flushed twice a second, which empties the profile's samples. NULL keeps them in memory.
	 */
	const char *output;
	struct binary_store *store; /* borrowed until recording_destroy */
};

struct recording_status {
	uint64_t samples, truncated, lost; /* since the start */
	uint64_t elapsed;		   /* nanoseconds */
	uint64_t file_size;
	int32_t command_pid; /* or 0 */
	bool command_ended;
	int wait_status; /* as waitpid gives it, once the command has ended */
};

/* On success sampling is on and the command is running. Only `store` is kept from `options`. */
MUST_USE struct kiln_error *recording_start(const struct recording_options *options,
					    struct recording **recording);

/*
 * Waits for up to `timeout_ms`, then adds what has arrived to the profile. It returns sooner when
 * there is much to add, on a signal, and at the end. Once a step has failed, call only
 * recording_wait_command, recording_status and recording_destroy.
 */
MUST_USE struct kiln_error *recording_step(struct recording *recording, int timeout_ms);

/* Readable when a step would not wait, for a caller with a poll loop of its own. */
int recording_fd(const struct recording *recording);

/* Whether the target is gone, the duration is over, or recording_stop was called. */
bool recording_ended(const struct recording *recording);

/* Asks for the end. Safe in a signal handler and from any thread. */
void recording_stop(struct recording *recording);

/* The growing profile. Between steps the caller may read it, and empty its samples. */
struct profile *recording_profile(struct recording *recording);

/* Gives every location so far a frame, so that views can draw the profile. */
void recording_symbolize(struct recording *recording);

/* Hands over the profile so far, symbolized, and goes on in a new one. Not with an `output`. */
struct profile *recording_rotate(struct recording *recording);

/* Stops sampling, adds what is left, symbolizes, and completes the file. Targets keep running. */
MUST_USE struct kiln_error *recording_finish(struct recording *recording);

/* After recording_finish: the profile, which is then the caller's. */
struct profile *recording_take_profile(struct recording *recording);

/* Sends `signal`, unless that is 0, to a command that still runs, and waits for its end. */
void recording_wait_command(struct recording *recording, int signal);

struct recording_status recording_status(const struct recording *recording);

/* Leaves a command that still runs to the caller. Accepts NULL. */
void recording_destroy(struct recording *recording);
typedef struct recording Recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_destroy)
