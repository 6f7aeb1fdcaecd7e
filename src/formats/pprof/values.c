#include "formats/pprof/values.h"

#include <fnmatch.h>

enum { MAX_TYPES = 1000 };

void pprof_values_add_type(struct pprof_values *values, const char *name, const char *unit)
{
	struct pprof_type type = {.name = profile_intern_string(values->import->profile, name)};
	type.unit = profile_intern_string(values->import->profile, unit);
	vec_push(&values->types, type);
}

static bool is_named(const struct pprof_values *values, int index, const char *pattern)
{
	uint32_t name = values->types.items[index].name;
	return fnmatch(pattern, profile_string(values->import->profile, name), 0) == 0;
}

/* Heap and lock profiles come as pairs: how many, then how much. */
static bool starts_pair(const struct pprof_values *values, int index)
{
	return is_named(values, index, "*objects") || is_named(values, index, "contentions");
}

struct kiln_error *pprof_values_start(struct pprof_values *values)
{
	struct profile *profile = values->import->profile;
	if (values->types.count > MAX_TYPES)
		return error_new(KILN_ERROR_LIMIT, "it has more than %d sample types", MAX_TYPES);
	int count = (int)values->types.count, samples = -1, kept = 0;
	for (int i = count - 1; i >= 0; i--) {
		kept += !values->types.items[i].is_left_out;
		if (!values->types.items[i].is_left_out &&
		    (is_named(values, i, "samples") || is_named(values, i, "sample")))
			samples = i;
	}
	for (int i = 0; i < count; i++) {
		struct pprof_type *type = &values->types.items[i];
		type->is_event = !type->is_left_out && (i != samples || kept == 1);
		if (!type->is_event)
			continue;
		type->counted_by = samples;
		if (starts_pair(values, i))
			type->counted_by = i;
		else if (i && starts_pair(values, i - 1) && !type[-1].is_left_out)
			type->counted_by = i - 1;
		bool has_period = type->unit == values->period_unit &&
				  (type->name == values->period_type || kept <= 2);
		bool is_precise = event_name_is_precise(profile_string(profile, type->name));
		type->event = (uint16_t)profile_add_event_type(
			profile, (struct event_type){.name = type->name,
						     .unit = type->unit,
						     .flags = is_precise ? EVENT_PRECISE : 0,
						     .period = has_period ? values->period : 0});
	}
	profile->info.recorder = profile_intern_string(profile, "pprof");
	return NULL;
}

/* With nothing else to go by, a unit of weight is a sample: that keeps the proportions. */
static uint64_t count_of(const struct pprof_values *values, const struct pprof_type *type,
			 const uint64_t *numbers, uint64_t weight)
{
	if (type->counted_by >= 0)
		return numbers[type->counted_by];
	const struct profile *profile = values->import->profile;
	uint64_t period = profile->events.items[type->event].period;
	bool is_time = g_str_has_suffix(profile_string(profile, type->unit), "seconds");
	return is_time && period ? (weight + period / 2) / period : weight;
}

void pprof_values_emit(struct pprof_values *values, const uint64_t *numbers, uint32_t thread,
		       uint32_t stack)
{
	struct sample sample = {.thread = thread, .stack = stack, .cpu = CPU_UNKNOWN};
	const struct pprof_type *first = NULL;
	for (size_t i = 0; i < values->types.count; i++) {
		const struct pprof_type *type = &values->types.items[i];
		if (type->is_event && !first)
			first = type;
		if (!type->is_event || !numbers[i])
			continue;
		sample.event = type->event;
		sample.weight = numbers[i];
		sample.count = count_of(values, type, numbers, numbers[i]);
		import_emit(values->import, &sample);
		sample.flags = SAMPLE_EXTRA;
	}
	/* A record without weight is a record all the same. */
	if (!sample.flags && first) {
		sample.event = first->event;
		sample.count = count_of(values, first, numbers, 0);
		import_emit(values->import, &sample);
	}
}

void pprof_values_finish(struct pprof_values *values)
{
	struct profile *profile = values->import->profile;
	g_autofree bool *has_samples = g_new0(bool, profile->events.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		has_samples[profile->samples.event[i]] = true;
	for (uint32_t event = 0; event < profile->events.count; event++) {
		if (!has_samples[event])
			continue;
		profile->info.default_event = event;
		if (profile->events.items[event].name == values->default_type)
			break;
	}
}
