#include "analysis/call_tree.h"
#include "api/handles.h"
#include "base/cleanup.h"
#include "formats/format_table.h"
#include "formats/writers.h"
#include "session/load.h"

struct kiln_error *kiln_profile_read(const char *path, struct kiln_symbolizer *symbolizer,
				     struct kiln_profile **handle)
{
	g_autoptr(BinaryStore) own_store = symbolizer ? NULL : binary_store_create(NULL);
	struct profile *profile;
	TRY(session_load(path, symbolizer ? symbolizer->store : own_store, &profile));
	*handle = (struct kiln_profile *)profile;
	return NULL;
}

struct kiln_error *kiln_profile_write(const struct kiln_profile *handle, const char *name,
				      const char *path)
{
	const struct format *format = format_named(name);
	if (!format)
		return error_new(KILN_ERROR_USAGE, "there is no format '%s'", name);
	CLEANUP(output_deinit) struct output output = {0};
	TRY(output_open(&output, path, format->flags & FORMAT_PRIVATE ? 0600 : 0666));
	TRY(format->write(profile_of(handle), &output));
	return output_commit(&output);
}

void kiln_profile_destroy(struct kiln_profile *handle)
{
	profile_destroy((struct profile *)handle);
}

struct kiln_profile_info kiln_profile_get_info(const struct kiln_profile *handle)
{
	const struct profile *profile = profile_of(handle);
	const struct profile_info *info = &profile->info;
	return (struct kiln_profile_info){
		.command = profile_string(profile, info->command),
		.host = profile_string(profile, info->host),
		.sample_count = profile->samples.count,
		.event_count = profile->events.count,
		.default_event = info->default_event,
		.lost = info->lost,
		.start_time = info->start_time,
		.end_time = info->end_time,
		.cut_short = info->cut_short,
	};
}

bool kiln_profile_event(const struct kiln_profile *handle, size_t index, struct kiln_event *result)
{
	const struct profile *profile = profile_of(handle);
	if (index >= profile->events.count)
		return false;
	const struct event_type *event = &profile->events.items[index];
	*result = (struct kiln_event){profile_string(profile, event->name),
				      profile_string(profile, event->unit)};
	return true;
}

bool kiln_profile_sample(const struct kiln_profile *handle, size_t index,
			 struct kiln_sample *result)
{
	const struct profile *profile = profile_of(handle);
	if (index >= profile->samples.count)
		return false;
	struct sample sample = samples_get(&profile->samples, index);
	const struct thread *thread = &profile->threads.items[sample.thread];
	*result = (struct kiln_sample){
		.time = sample.time,
		.weight = sample.weight,
		.count = sample.count,
		.event = sample.event,
		.pid = profile->processes.items[thread->process].pid,
		.tid = thread->tid,
		.cpu = sample.cpu == CPU_UNKNOWN ? -1 : sample.cpu,
		.thread_name = profile_string(profile, thread->name),
		.state = (enum kiln_state)(sample.flags & SAMPLE_STATE_MASK),
		.stack = sample.stack,
	};
	return true;
}

bool kiln_profile_function(const struct kiln_profile *handle, uint64_t key,
			   struct kiln_function *result)
{
	const struct profile *profile = profile_of(handle);
	if (key >= profile->functions.count)
		return false;
	const struct function *function = &profile->functions.items[key];
	*result = (struct kiln_function){
		profile_string(profile, function->name),
		profile_string(profile, profile->modules.items[function->module].name)};
	return true;
}

size_t kiln_profile_frames(const struct kiln_profile *handle, uint32_t stack,
			   struct kiln_profile_frame *frames, size_t capacity)
{
	const struct profile *profile = profile_of(handle);
	size_t count = 0;
	if (!stack || stack >= profile->stacks.count)
		return 0;
	for (struct stack_walk walk = stack_walk_start(profile, stack); walk.frame;
	     stack_walk_step(&walk), count++) {
		const struct frame *frame = &profile->frames.items[walk.frame];
		const struct location *location = &profile->locations.items[walk.location];
		const struct module *module = &profile->modules.items[location->module];
		if (count < capacity)
			frames[count] = (struct kiln_profile_frame){
				{profile_string(profile,
						profile->functions.items[frame->function].name),
				 profile_string(profile, frame->file), frame->line},
				profile_string(profile, module->path),
				location->offset,
				.is_inlined = frame->caller != 0,
				.is_kernel = module_in_kernel(module),
			};
	}
	return count;
}

struct kiln_tree *kiln_profile_tree(const struct kiln_profile *handle, size_t event)
{
	if (event >= profile_of(handle)->events.count)
		return kiln_tree_create();
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile_of(handle));
	selection_set_event(&selection, (uint32_t)event);
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(&calls, &selection, NULL);
	return tree_handle(&calls.tree);
}
