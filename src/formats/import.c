#include "formats/import.h"

#include <inttypes.h>

struct kiln_error *import_damaged(uint64_t offset, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return error_new(KILN_ERROR_FORMAT, "damaged at offset %" PRIu64 ": %s", offset, cause);
}

struct kiln_error *import_check_size(const struct profile *profile)
{
	if (profile->samples.count <= IMPORT_MAX_ROWS && profile->stacks.count <= IMPORT_MAX_ROWS &&
	    MAX(profile->locations.count, profile->frames.count) <= IMPORT_MAX_FRAMES)
		return NULL;
	return error_new(KILN_ERROR_LIMIT,
			 "it is past the limit of %d million samples or stack nodes, or %d million "
			 "distinct frames; split it",
			 IMPORT_MAX_ROWS / 1000000, IMPORT_MAX_FRAMES / 1000000);
}

void import_note(struct profile *profile, const char *remedy, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	profile_add_note(profile, message, remedy);
}

void import_emit(struct import *import, const struct sample *sample)
{
	const struct thread *thread = &import->profile->threads.items[sample->thread];
	struct event event = {
		.kind = EVENT_SAMPLE,
		.pid = import->profile->processes.items[thread->process].pid,
		.tid = thread->tid,
		.cpu = sample->cpu,
		.time = sample->time,
		.sample = {.weight = sample->weight,
			   .count = sample->count,
			   .event = sample->event,
			   .flags = sample->flags,
			   .interned = true,
			   .stack = sample->stack,
			   .thread = sample->thread},
	};
	import->sink->emit(import->sink, &event);
}

uint32_t import_intern_process(struct profile *profile, struct id_map *processes, int32_t pid,
			       uint32_t name)
{
	uint64_t *process = id_map_at(processes, (uint64_t)name << 32 | (uint32_t)pid);
	if (!*process)
		*process = profile_add_process(profile, (struct process){.pid = pid, .name = name});
	return (uint32_t)*process;
}

bool event_name_is_of_waits(const char *name)
{
	return g_strv_contains(
		(const char *[]){"delay", "offcpu-time", "off-cpu", "wall-clock", NULL}, name);
}

bool event_name_is_precise(const char *name)
{
	const char *modifiers = strrchr(name, ':');
	return strstr(name, "-faults") ||
	       (modifiers && !strstr(name, "-clock") &&
		!modifiers[1 + strspn(modifiers + 1, "ukhpHG")] && strstr(modifiers, "pp"));
}
