/* Recording a command, running processes, a cgroup or the machine. */
#ifndef KILN_RECORDING_H
#define KILN_RECORDING_H

#include <kiln/profile.h>

KILN_BEGIN_DECLARATIONS

struct kiln_recording;

/* Set `size` to the struct's size and choose a target. Zero gives `kiln record`'s defaults. */
struct kiln_recording_options {
	size_t size;
	const char *const *command; /* NULL-terminated; its end ends the recording */
	const int32_t *pids;
	size_t pid_count;
	const char *cgroup;
	const char *cpus;   /* a list such as "0,2-3" */
	const char *events; /* a list in perf's spelling */
	uint64_t duration;  /* nanoseconds */
	uint32_t frequency;
	bool all_cpus, wall;
	const char *output; /* a .kiln file to write as it goes, in place of keeping the samples */
	struct kiln_symbolizer *symbolizer; /* borrowed until the recording is destroyed */
};

/* Sampling runs on threads of the library's own. */
KILN_API struct kiln_error *kiln_recording_start(const struct kiln_recording_options *options,
						 struct kiln_recording **recording);

/*
 * Builds the profile until the target ends, the duration is over or kiln_recording_stop is called.
 * Call it once, soon after the start. `*profile` is NULL if there is an `output`.
 */
KILN_API struct kiln_error *kiln_recording_run(struct kiln_recording *recording,
					       struct kiln_profile **profile);

/* Safe from any thread and in a signal handler. Targets keep running. */
KILN_API void kiln_recording_stop(struct kiln_recording *recording);

/* Sends `signal`, unless 0, to the command, waits for it, and returns its status as waitpid does.
 */
KILN_API int kiln_recording_wait(struct kiln_recording *recording, int signal);

KILN_API void kiln_recording_destroy(struct kiln_recording *recording);

KILN_END_DECLARATIONS

#endif
