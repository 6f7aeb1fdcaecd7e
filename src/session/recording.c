#include "session/recording.h"

#include "formats/kiln/kiln_file.h"
#include "ingest/builder.h"
#include "record/clock.h"
#include "record/recorder.h"
#include "symbolize/symbolize.h"

#include <signal.h>

#define FLUSH_INTERVAL (500 * MILLISECOND)

struct recording {
	struct binary_store *store;
	struct profile *profile;
	struct builder *builder;
	struct recorder *recorder;
	struct kiln_writer *writer; /* or NULL */
	uint64_t start_time, end_time, next_flush;
	uint64_t samples, truncated;
	VEC(bool) stack_truncated;
};

/* Counts the samples from `first` on. */
static void count_samples(struct recording *recording, size_t first)
{
	const struct profile *profile = recording->profile;
	__auto_type known = &recording->stack_truncated;
	while (known->count < profile->stacks.count) {
		struct stack stack = profile->stacks.items[known->count];
		bool truncated = stack.parent ? known->items[stack.parent]
					      : stack.location == LOCATION_TRUNCATED;
		vec_push(known, truncated);
	}
	for (size_t i = first; i < profile->samples.count; i++)
		recording->truncated += known->items[profile->samples.stack[i]];
	recording->samples += profile->samples.count - first;
}

static struct kiln_error *start(struct recording *recording,
				const struct recording_options *options)
{
	if (options->output)
		TRY(kiln_writer_create(options->output, &recording->writer));
	recording->builder = builder_create(recording->profile, recording->store, true);
	TRY(recorder_start(&options->settings, recording->store, recording->profile,
			   builder_sink(recording->builder), &recording->recorder));
	recording->start_time = recording->profile->info.start_time;
	struct kiln_error *error =
		recording->writer ? kiln_writer_publish(recording->writer) : NULL;
	if (error)
		recording_wait_command(recording, SIGTERM);
	return error;
}

struct kiln_error *recording_start(const struct recording_options *options,
				   struct recording **started)
{
	g_autoptr(Recording) recording = g_new0(struct recording, 1);
	recording->store = options->store;
	recording->profile = profile_create();
	TRY(start(recording, options));
	*started = g_steal_pointer(&recording);
	return NULL;
}

struct kiln_error *recording_step(struct recording *recording, int timeout_ms)
{
	size_t first = recording->profile->samples.count;
	recorder_step(recording->recorder, timeout_ms);
	count_samples(recording, first);
	uint64_t now = clock_now();
	if (!recording->writer || now < recording->next_flush)
		return NULL;
	recording->next_flush = now + FLUSH_INTERVAL;
	struct kiln_error *error = kiln_writer_flush(recording->writer, recording->profile);
	if (error)
		recorder_finish(recording->recorder);
	return error;
}

int recording_fd(const struct recording *recording)
{
	return recorder_fd(recording->recorder);
}

bool recording_ended(const struct recording *recording)
{
	return recorder_ended(recording->recorder);
}

void recording_stop(struct recording *recording)
{
	recorder_stop(recording->recorder);
}

struct profile *recording_profile(struct recording *recording)
{
	return recording->profile;
}

void recording_symbolize(struct recording *recording)
{
	builder_finish(recording->builder);
	symbolize_profile(recording->profile, recording->store, false);
	profile_name_unresolved(recording->profile);
}

struct profile *recording_rotate(struct recording *recording)
{
	struct profile *closed = recording->profile;
	size_t first = closed->samples.count;
	recorder_close_profile(recording->recorder);
	count_samples(recording, first);
	recording_symbolize(recording);

	recording->profile = profile_create();
	recording->stack_truncated.count = 0;
	recorder_switch_profile(recording->recorder, recording->profile);
	builder_switch_profile(recording->builder, recording->profile);
	return closed;
}

struct kiln_error *recording_finish(struct recording *recording)
{
	size_t first = recording->profile->samples.count;
	recorder_finish(recording->recorder);
	count_samples(recording, first);
	recording->end_time = recording->profile->info.end_time;
	/* Symbols can take long to fetch, and the samples are safe meanwhile. */
	if (recording->writer)
		TRY(kiln_writer_flush(recording->writer, recording->profile));
	recording_symbolize(recording);
	return recording->writer ? kiln_writer_finish(recording->writer, recording->profile) : NULL;
}

struct profile *recording_take_profile(struct recording *recording)
{
	return g_steal_pointer(&recording->profile);
}

void recording_wait_command(struct recording *recording, int signal)
{
	command_wait(recorder_command(recording->recorder), signal);
}

struct recording_status recording_status(const struct recording *recording)
{
	struct command_process *command = recorder_command(recording->recorder);
	command_poll(command);
	return (struct recording_status){
		.samples = recording->samples,
		.truncated = recording->truncated,
		.lost = recorder_lost(recording->recorder),
		.elapsed = (recording->end_time ?: clock_now()) - recording->start_time,
		.file_size = recording->writer ? kiln_writer_size(recording->writer) : 0,
		.command_pid = command->pid,
		.command_ended = command->ended,
		.wait_status = command->wait_status,
	};
}

void recording_destroy(struct recording *recording)
{
	if (!recording)
		return;
	recorder_destroy(recording->recorder);
	if (recording->builder)
		builder_destroy(recording->builder);
	kiln_writer_destroy(recording->writer);
	if (recording->profile)
		profile_destroy(recording->profile);
	vec_deinit(&recording->stack_truncated);
	g_free(recording);
}
