#include "session/recording.h"
#include "api/handles.h"

enum { STEP_MS = 250 };

struct kiln_recording {
	struct recording *recording;
	struct binary_store *own_store;
	bool to_file;
};

struct kiln_error *kiln_recording_start(const struct kiln_recording_options *given,
					struct kiln_recording **result)
{
	struct kiln_recording_options wanted = {0};
	COPY_OPTIONS(&wanted, given);
	if (!(wanted.command && *wanted.command) && !wanted.pid_count && !wanted.cgroup &&
	    !wanted.cpus && !wanted.all_cpus)
		return error_new(KILN_ERROR_USAGE, "the options name no target, or have no size");
	g_autoptr(BinaryStore) own_store = wanted.symbolizer ? NULL : binary_store_create(NULL);
	const char *const events[] = {wanted.events, NULL};
	struct recording_options options = {
		.settings = {.command = wanted.command,
			     .pids = {wanted.pids, wanted.pid_count},
			     .all_cpus = wanted.all_cpus,
			     .cpus = wanted.cpus,
			     .cgroup = wanted.cgroup,
			     .duration = wanted.duration,
			     .events = wanted.events ? events : NULL,
			     .frequency = wanted.frequency,
			     .wall = wanted.wall},
		.output = wanted.output,
		.store = wanted.symbolizer ? wanted.symbolizer->store : own_store,
	};
	struct recording *recording;
	TRY(recording_start(&options, &recording));
	*result = g_new(struct kiln_recording, 1);
	**result = (struct kiln_recording){recording, g_steal_pointer(&own_store),
					   wanted.output != NULL};
	return NULL;
}

struct kiln_error *kiln_recording_run(struct kiln_recording *handle, struct kiln_profile **profile)
{
	while (!recording_ended(handle->recording))
		TRY(recording_step(handle->recording, STEP_MS));
	TRY(recording_finish(handle->recording));
	*profile = handle->to_file
			   ? NULL
			   : (struct kiln_profile *)recording_take_profile(handle->recording);
	return NULL;
}

void kiln_recording_stop(struct kiln_recording *handle)
{
	recording_stop(handle->recording);
}

int kiln_recording_wait(struct kiln_recording *handle, int signal)
{
	recording_wait_command(handle->recording, signal);
	return recording_status(handle->recording).wait_status;
}

void kiln_recording_destroy(struct kiln_recording *handle)
{
	if (!handle)
		return;
	recording_destroy(handle->recording);
	g_clear_pointer(&handle->own_store, binary_store_destroy);
	g_free(handle);
}
