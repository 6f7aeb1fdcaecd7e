#include "fleet/agent.h"

#include "fleet/uploader.h"
#include "formats/kiln/kiln_file.h"
#include "system/text_file.h"

#include <malloc.h>
#include <signal.h>

enum {
	GRACE_SECONDS = 5,
	/* A recording keeps each binary that it has met, so it is renewed now and then. */
	SETTLE_SECONDS = 120,
	RENEW_GROWTH = 32 << 20,
};

struct agent {
	const struct agent_options *options;
	struct spool *spool;
	struct uploader *uploader;
	struct binary_store *store;
	struct recording *recording;
	int64_t end, renewed_at; /* microseconds */
	int64_t settled_memory;	 /* once this recording has met the usual binaries */
	uint64_t covered_until;	 /* on the samples' clock */
	size_t dropped;
};

static struct kiln_error *keep(void *context, struct bytes content)
{
	struct agent *agent = context;
	return spool_add(agent->spool, content, &agent->dropped);
}

/* A new recording starts before the old one stops, so its first samples are the old one's too. */
static void drop_overlap(struct agent *agent, struct profile *profile)
{
	struct samples *samples = &profile->samples;
	if (profile->info.start_time < agent->covered_until) {
		size_t kept = 0;
		for (size_t i = 0; i < samples->count; i++) {
			struct sample sample = samples_get(samples, i);
			if (sample.time >= agent->covered_until)
				samples_set(samples, kept++, &sample);
		}
		samples->count = kept;
		profile->info.start_realtime += agent->covered_until - profile->info.start_time;
		profile->info.start_time = agent->covered_until;
	}
}

/* Takes the profile. A full disk costs this interval, and the agent goes on. */
static void deliver(struct agent *agent, struct profile *profile)
{
	const struct agent_options *options = agent->options;
	const struct reporter *reporter = &options->search.reporter;
	drop_overlap(agent, profile);
	struct kiln_error *error;
	if (agent->uploader) {
		size_t dropped = agent->dropped;
		error = series_encode(profile, &options->labels, keep, agent);
		uploader_wake(agent->uploader);
		if (agent->dropped > dropped)
			reporter_warn(reporter, "the spool is full; %zu uploads are lost so far",
				      agent->dropped);
	} else {
		struct output file;
		output_init(&file, -1);
		error = kiln_file_write(profile, &file)
				?: keep(agent,
					(struct bytes){(uint8_t *)file.text->str, file.text->len});
		output_deinit(&file);
	}
	if (error)
		reporter_warn(reporter, "an interval is lost: %s", kiln_error_message(error));
	if (profile->info.lost)
		reporter_warn(reporter, "%" G_GUINT64_FORMAT " samples were lost in an interval",
			      profile->info.lost);
	kiln_error_free(error);
	profile_destroy(profile);
}

static struct kiln_error *start(struct agent *agent)
{
	g_autoptr(BinaryStore) store = binary_store_create(&agent->options->search);
	struct recording_options options = {agent->options->settings, .store = store};
	options.settings.duration = 0;
	struct recording *recording;
	TRY(recording_start(&options, &recording));
	agent->recording = recording;
	agent->store = g_steal_pointer(&store);
	agent->renewed_at = g_get_monotonic_time();
	agent->settled_memory = 0;
	return NULL;
}

static struct kiln_error *finish(struct agent *agent, struct recording *recording,
				 struct binary_store *store)
{
	struct kiln_error *error = recording_finish(recording);
	if (!error) {
		struct profile *profile = recording_take_profile(recording);
		uint64_t end_time = profile->info.end_time;
		deliver(agent, profile);
		agent->covered_until = end_time;
	}
	recording_wait_command(recording, SIGTERM);
	recording_destroy(recording);
	binary_store_destroy(store);
	return error;
}

static bool should_renew(struct agent *agent)
{
	const struct record_settings *settings = &agent->options->settings;
	/* These targets include their children, which a new recording would not find again. */
	if (settings->command || settings->pids.count || settings->tids.count)
		return false;
	g_autofree char *status = text_file_read("/proc/self/status");
	int64_t memory = status ? g_ascii_strtoll(text_field(status, "VmRSS"), NULL, 10) * 1024 : 0;
	int64_t age = g_get_monotonic_time() - agent->renewed_at;
	if (!agent->settled_memory || age < (int64_t)SETTLE_SECONDS * G_USEC_PER_SEC)
		agent->settled_memory = memory;
	return memory > agent->settled_memory + RENEW_GROWTH ||
	       (uint64_t)age * 1000 > agent->options->renewal;
}

static struct kiln_error *end_interval(struct agent *agent)
{
	struct recording *old = agent->recording;
	struct binary_store *old_store = agent->store;
	struct kiln_error *error = should_renew(agent) ? start(agent) : NULL;
	if (error)
		reporter_warn(&agent->options->search.reporter, "cannot renew the recording: %s",
			      kiln_error_message(error));
	kiln_error_free(error);
	if (agent->recording == old)
		deliver(agent, recording_rotate(old));
	else
		TRY(finish(agent, old, old_store));
	malloc_trim(0);
	return NULL;
}

static struct kiln_error *record(struct agent *agent)
{
	int64_t interval = (int64_t)(agent->options->interval / 1000);
	int64_t next = g_get_monotonic_time() + interval;
	while (!recording_ended(agent->recording) && !agent->options->want_end()) {
		int64_t wait = MIN(next, agent->end) - g_get_monotonic_time();
		TRY(recording_step(agent->recording, (int)CLAMP(wait / 1000 + 1, 0, 1000)));
		int64_t now = g_get_monotonic_time();
		if (now >= agent->end)
			break;
		if (now >= next) {
			TRY(end_interval(agent));
			next = next + interval > now ? next + interval : now + interval;
		}
	}
	return NULL;
}

struct kiln_error *agent_run(const struct agent_options *options)
{
	struct agent agent = {options, .end = INT64_MAX};
	TRY(spool_open(options->folder, options->client ? ".push" : ".kiln", options->folder_limit,
		       &agent.spool));
	struct kiln_error *error = start(&agent);
	if (error) {
		spool_close(agent.spool);
		return error;
	}
	if (options->client)
		agent.uploader =
			uploader_start(options->client, agent.spool, options->search.reporter);
	if (options->settings.duration)
		agent.end = g_get_monotonic_time() + (int64_t)(options->settings.duration / 1000);
	error = record(&agent);
	if (error) {
		recording_wait_command(agent.recording, SIGTERM);
		recording_destroy(agent.recording);
		binary_store_destroy(agent.store);
	} else {
		error = finish(&agent, agent.recording, agent.store);
	}
	if (agent.uploader) {
		uploader_stop(agent.uploader, GRACE_SECONDS);
		if (spool_count(agent.spool))
			reporter_warn(&options->search.reporter,
				      "%zu uploads wait in %s for the next run",
				      spool_count(agent.spool), options->folder);
	}
	spool_close(agent.spool);
	return error;
}
