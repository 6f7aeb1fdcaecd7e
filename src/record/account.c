/* What a profile says about its own recording: where and how it was made, and what it misses. */
#include "config.h"
#include "record/bpf/capture.h"
#include "record/clock.h"
#include "record/state.h"
#include "system/permissions.h"

#include <sys/utsname.h>

static char *describe_capture(const struct recorder *recorder)
{
	const struct sampler *first = recorder->plan.samplers.items;
	size_t limit = first->uses_bpf ? bpf_capture_stack_limit(recorder->bpf)
				       : first->attr.sample_stack_user;
	return g_strdup_printf("%s, up to %zu KB", first->uses_bpf ? "BPF" : "kernel copy",
			       (limit + 1023) / 1024);
}

void recorder_describe(struct recorder *recorder, const struct record_settings *settings)
{
	struct profile *profile = recorder->profile;
	struct profile_info *info = &profile->info;
	struct utsname system;
	uname(&system);
	g_autofree char *title = targets_title(&recorder->targets, settings);
	g_autofree char *capture = describe_capture(recorder);
	info->command = profile_intern_string(profile, title);
	info->host = profile_intern_string(profile, system.nodename);
	info->kernel_release = profile_intern_string(profile, system.release);
	info->machine = profile_intern_string(profile, system.machine);
	info->recorder = profile_intern_string(profile, "kiln " KILN_VERSION);
	info->capture = profile_intern_string(profile, capture);
	info->cpu_count = recorder->online.cpus.count;
	info->start_time = info->end_time = clock_now();
	info->start_realtime = (uint64_t)g_get_real_time() * 1000;
	recorder->kernel_time = targets_kernel_time(&recorder->targets);
}

void recorder_continue(struct profile *profile, const struct profile *last)
{
	struct profile_info *info = &profile->info;
	*info = last->info;
	uint32_t *strings[] = {&info->command, &info->host,	&info->kernel_release,
			       &info->machine, &info->recorder, &info->capture};
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		*strings[i] = profile_intern_string(profile, profile_string(last, *strings[i]));
	info->start_time = info->end_time;
	info->start_realtime =
		(uint64_t)g_get_real_time() * 1000 - (clock_now() - info->start_time);
	info->lost = info->unsampled_time = 0;
	vec_for_each (last_type, &last->events) {
		struct event_type type = *last_type;
		type.name = profile_intern_string(profile, profile_string(last, type.name));
		type.unit = profile_intern_string(profile, profile_string(last, type.unit));
		profile_add_event_type(profile, type);
	}
}

/*
 * A thread's clock starts at a full period, so what it runs after its last sample is never seen.
 * That adds up only when many threads are short-lived.
 */
static void note_short_lives(struct profile *profile, uint64_t missed, uint64_t on_cpu)
{
	if (missed < 10 * MILLISECOND || missed < on_cpu / 20)
		return;
	g_autofree char *message = g_strdup_printf(
		"%.0f%% of the CPU time was not sampled: it was in processes and threads that "
		"ended before their next sample.",
		100 * (double)missed / (double)on_cpu);
	profile_add_note(profile, message,
			 "Record with a higher -F, or with --cgroup or -a, which sample by CPU.");
}

/* Returns the kernel time since the start that this user could not sample. */
static uint64_t find_unsampled_time(const struct recorder *recorder)
{
	const struct sampler *first = recorder->plan.samplers.items;
	const struct dispatch *dispatch = &recorder->dispatch;
	bool user_only = first->attr.exclude_kernel && !first->spec->attr.exclude_kernel;
	if (recorder->targets.machine_wide || recorder->wall)
		return 0;
	uint64_t ticked = user_only ? targets_kernel_time(&recorder->targets) : 0;
	ticked -= MIN(ticked, recorder->kernel_time);
	if (!sampler_is_clock(first) || recorder->targets.doubled || first->spec->explicit_levels ||
	    (!user_only && !dispatch->exits))
		return ticked;

	/* A clock's weights are time, so what they do not cover is known exactly. */
	uint64_t period =
		first->attr.freq ? SECOND / first->attr.sample_freq : first->attr.sample_period;
	uint64_t on_cpu = event_set_running_times(&recorder->events, false, NULL);
	uint64_t covered = dispatch->first_event_weight + (dispatch->lost + 2) * period;
	uint64_t missed = on_cpu - MIN(covered, on_cpu);
	uint64_t at_exits = MIN(missed - MIN(ticked, missed), dispatch->exits * period);
	note_short_lives(recorder->profile, at_exits, on_cpu);
	return user_only ? missed - at_exits : 0;
}

/* As when a script starts a daemon. A command that fails or is interrupted has other worries. */
static bool left_children_running(const struct recorder *recorder)
{
	const struct targets *targets = &recorder->targets;
	const struct dispatch *dispatch = &recorder->dispatch;
	return targets->command.ended && !targets->command.wait_status && !targets->named.count &&
	       !targets->machine_wide && !dispatch->tracking_lost && dispatch->exits &&
	       dispatch->forks >= dispatch->exits;
}

static void note_access(struct profile *profile, const char *message, enum access access)
{
	g_autofree char *remedy = permission_advice(access);
	profile_add_note(profile, message, remedy);
}

void recorder_account(struct recorder *recorder)
{
	struct profile *profile = recorder->profile;
	const struct dispatch *dispatch = &recorder->dispatch;
	uint64_t unsampled = MAX(find_unsampled_time(recorder), recorder->unsampled_time);
	profile->info.unsampled_time = unsampled - recorder->unsampled_time;
	recorder->unsampled_time = unsampled;

	if (recorder->bpf_error && kiln_error_code(recorder->bpf_error) != KILN_ERROR_PERMISSION) {
		g_autofree char *message =
			g_strdup_printf("Stacks are cut at 64 KB, without BPF: %s.",
					kiln_error_message(recorder->bpf_error));
		profile_add_note(profile, message, "`kiln doctor` says what is missing.");
	}
	if (profile->info.lost && recorder->events.small_rings)
		note_access(profile,
			    "Samples were lost from ring buffers that were smaller than wanted.",
			    ACCESS_LOCKED_MEMORY);
	if (dispatch->tracking_lost)
		profile_add_note(
			profile,
			"Some records of new processes and maps were lost, so some samples "
			"may lack names.",
			"Do not stop the recorder, and leave it some CPU time.");
	if (left_children_running(recorder))
		profile_add_note(
			profile,
			"The recording ended with the command, which left processes running.",
			"Run those in the foreground, or attach to them with -p.");
	if (dispatch->snapshot.refused)
		note_access(profile, "The maps of some processes could not be read.",
			    ACCESS_OTHER_USERS);
	if (dispatch->weights.throttled)
		profile_add_note(
			profile,
			"The kernel throttled sampling, and weights are scaled to make up for it.",
			"Record with a lower -F or a higher -c.");
	if (dispatch->weights.multiplexed)
		profile_add_note(
			profile,
			"Events took turns on the processor's counters, and weights are scaled "
			"to make up for it.",
			"Record fewer hardware events at once.");
	if (recorder->waits && wait_reader_was_refused(recorder->waits))
		profile_add_note(profile, "The stacks of blocked threads could not be read.",
				 "Start the program under Kiln, or record as root.");
}
