#include "analysis/query.h"

#include "analysis/filters.h"
#include "analysis/units.h"

const char *thread_state_name(enum thread_state state)
{
	static const char *const names[] = {"running", "runnable", "blocked"};
	return state < THREAD_STATES ? names[state] : "unknown";
}

bool profile_has_times(const struct profile *profile)
{
	const struct samples *samples = &profile->samples;
	for (size_t i = 1; i < samples->count; i++)
		if (samples->time[i] != samples->time[0])
			return true;
	return profile->info.end_time && !samples->counts && (!samples->count || samples->time[0]);
}

/* A recording of several events may have samples of only some. */
static uint32_t default_event(const struct profile *profile)
{
	const struct samples *samples = &profile->samples;
	uint32_t wanted = profile->info.default_event, first = ID_NONE;
	for (size_t i = 0; i < samples->count; i++) {
		if (samples->event[i] == wanted)
			return wanted;
		first = MIN(first, samples->event[i]);
	}
	return first == ID_NONE && wanted < profile->events.count ? wanted : first;
}

/* "cycles" also finds "cycles:u", if nothing is called just that. */
static struct kiln_error *find_event(const struct profile *profile, const char *wanted,
				     uint32_t *found)
{
	g_autoptr(GString) names = g_string_new(NULL);
	size_t length = strlen(wanted);
	*found = ID_NONE;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const char *name = profile_string(profile, profile->events.items[i].name);
		if (strcmp(name, wanted) == 0) {
			*found = i;
			return NULL;
		}
		if (*found == ID_NONE && strncmp(name, wanted, length) == 0 &&
		    (name[length] == ':' || name[length] == '/'))
			*found = i;
		g_string_append_printf(names, "%s%s", i ? ", " : "", name);
	}
	if (*found != ID_NONE)
		return NULL;
	return error_new(KILN_ERROR_NOT_FOUND, "no event '%s'; the profile has %s", wanted,
			 names->len ? names->str : "none");
}

static uint64_t resolve_time(const struct profile_info *info, struct query_time time, uint64_t open)
{
	if (time.kind == TIME_OPEN || (time.kind == TIME_PERCENT && time.value >= 100 && open))
		return open;
	double offset = time.kind == TIME_PERCENT
				? time.value / 100 * (double)(info->end_time - info->start_time)
				: time.value;
	return offset < (double)(UINT64_MAX - info->start_time)
		       ? info->start_time + (uint64_t)offset
		       : UINT64_MAX;
}

static struct kiln_error *select_times(struct selection *selection, const struct query *query)
{
	const struct profile_info *info = &selection->profile->info;
	selection->timed = query->from.kind != TIME_OPEN || query->to.kind != TIME_OPEN;
	selection->from = resolve_time(info, query->from, 0);
	selection->to = resolve_time(info, query->to, UINT64_MAX);
	if (!selection->timed)
		return NULL;
	if (!profile_has_times(selection->profile))
		return error_new(KILN_ERROR_NOT_FOUND, "the samples have no times to filter by");
	if (selection->from > info->end_time)
		return error_new(KILN_ERROR_NOT_FOUND,
				 "the time range starts after the recording, which lasts %s; times "
				 "count from its start",
				 format_duration((double)(info->end_time - info->start_time)).text);
	if (selection->from >= selection->to)
		return error_new(KILN_ERROR_USAGE, "the time range must end after it starts");
	return NULL;
}

static bool is_wall(const struct profile *profile, uint32_t event)
{
	return event < profile->events.count && profile->events.items[event].flags & EVENT_WALL;
}

bool selection_clip(const struct selection *selection, size_t sample, uint64_t *weight)
{
	const struct samples *samples = &selection->profile->samples;
	uint64_t start = samples->time[sample], end;
	if (!*weight || !is_wall(selection->profile, samples->event[sample]) ||
	    __builtin_add_overflow(start, *weight, &end))
		return start >= selection->from && start < selection->to;
	start = MAX(start, selection->from);
	end = MIN(end, selection->to);
	*weight = end - start;
	return start < end;
}

static void add_up(struct selection *selection)
{
	const struct samples *samples = &selection->profile->samples;
	struct cost selected = {0}, available = {0}, cost;
	for (size_t i = 0; i < samples->count; i++) {
		if (samples->event[i] != selection->event)
			continue;
		cost_add(&available,
			 (struct cost){samples->weight[i], samples_count_at(samples, i)});
		if (selection_get(selection, i, &cost))
			cost_add(&selected, cost);
	}
	selection->cost = selected;
	selection->available = available;
}

void selection_set_event(struct selection *selection, uint32_t event)
{
	selection->event = event;
	selection->all_events = false;
	add_up(selection);
}

void selection_init_default(struct selection *selection, const struct profile *profile)
{
	*selection = (struct selection){.profile = profile, .to = UINT64_MAX};
	selection_set_event(selection, default_event(profile));
}

struct kiln_error *selection_init(struct selection *selection, const struct profile *profile,
				  const struct query *query)
{
	*selection = (struct selection){.profile = profile,
					.event = default_event(profile),
					.all_events = query->all_events && !query->event,
					.states = query->states};
	if (query->event)
		TRY(find_event(profile, query->event, &selection->event));
	if (query->states && !(query->states & 1 << STATE_RUNNING) &&
	    !is_wall(profile, selection->event))
		return error_new(
			KILN_ERROR_NOT_FOUND,
			"the profile has no waiting time; record with `kiln record --wall`");
	struct kiln_error *error = select_times(selection, query)
					   ?: filter_threads(profile, query, &selection->threads)
					   ?: filter_stacks(profile, query, &selection->stacks)
					   ?: filter_cpus(profile, query, &selection->cpus);
	if (error)
		selection_deinit(selection);
	else
		add_up(selection);
	return error;
}

void selection_deinit(struct selection *selection)
{
	g_free(selection->threads);
	g_free(selection->stacks);
	g_free(selection->cpus);
	*selection = (struct selection){0};
}

struct cost *selection_stack_costs(const struct selection *selection)
{
	const struct samples *samples = &selection->profile->samples;
	struct cost *costs = g_new0(struct cost, selection->profile->stacks.count), cost;
	for (size_t i = 0; i < samples->count; i++)
		if (samples->event[i] == selection->event && selection_get(selection, i, &cost))
			cost_add(&costs[samples->stack[i]], cost);
	return costs;
}

void selection_apply(const struct selection *selection, struct profile *profile)
{
	struct samples *samples = &profile->samples;
	size_t kept = 0;
	bool has_record = false;
	for (size_t i = 0; i < samples->count; i++) {
		struct cost cost;
		has_record &= (samples->flags[i] & SAMPLE_EXTRA) != 0;
		if (!selection_get(selection, i, &cost))
			continue;
		if (kept != i || selection->timed) {
			struct sample sample = samples_get(samples, i);
			sample.weight = cost.weight;
			sample.time = MAX(sample.time, selection->from);
			if (!has_record)
				sample.flags &= ~SAMPLE_EXTRA;
			samples_set(samples, kept, &sample);
		}
		has_record = true;
		kept++;
	}
	samples->count = kept;
	if (selection->event != ID_NONE)
		profile->info.default_event = selection->event;
	if (selection->timed) {
		struct profile_info *info = &profile->info;
		uint64_t start = MAX(info->start_time, selection->from);
		if (info->start_realtime)
			info->start_realtime += start - info->start_time;
		info->start_time = start;
		info->end_time = MIN(info->end_time, selection->to);
	}
}
