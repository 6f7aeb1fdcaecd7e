#include "formats/simpleperf/simpleperf.h"

#include "formats/embedded.h"
#include "system/kernel.h"

#include <sys/mman.h>

enum {
	FEATURE_FILES = 128,
	FEATURE_META_INFO = 129,
	FEATURE_FILE_MESSAGES = 132,
	FEATURE_INITIAL_MAPS = 134,
};

/* Marks a map that simpleperf made up for a method that the Java runtime compiled. */
enum { PROT_JIT_METHOD = 0x4000 };

void simpleperf_init(struct simpleperf *state, struct import *import,
		     struct perf_attributes *attributes)
{
	*state = (struct simpleperf){.import = import, .attributes = attributes};
	simpleperf_files_init(&state->files);
}

void simpleperf_deinit(struct simpleperf *state)
{
	simpleperf_files_deinit(&state->files);
	vec_deinit(&state->addresses);
	vec_deinit(&state->sleeps);
	id_map_deinit(&state->sleep_by_tid);
}

/* Lines of "name,type,config". */
static void name_events(struct perf_attributes *attributes, const char *list)
{
	g_auto(GStrv) lines = g_strsplit(list, "\n", (int)attributes->list.count + 1);
	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, ",", 3);
		if (g_strv_length(fields) != 3)
			continue;
		uint64_t type = g_ascii_strtoull(fields[1], NULL, 10);
		uint64_t config = g_ascii_strtoull(fields[2], NULL, 10);
		vec_for_each (attribute, &attributes->list) {
			const struct perf_event_attr *attr = &attribute->attr;
			if (attr->type != type || attr->config != config)
				continue;
			const char *mode = attr->exclude_kernel ? ":u"
					   : attr->exclude_user ? ":k"
								: "";
			g_autofree char *name = g_strconcat(fields[0], mode, NULL);
			perf_attributes_rename(attributes, attribute, name);
		}
	}
}

/* With --trace-offcpu the last event samples each switch away from a thread. */
static void set_up_off_cpu(struct simpleperf *state)
{
	struct profile *profile = state->import->profile;
	const struct perf_attribute *last = vec_last(&state->attributes->list);
	if (last->attr.type != PERF_TYPE_TRACEPOINT)
		return;
	state->traces_off_cpu = true;
	state->off_cpu_event = last->layout.event;
	struct event_type type = {.name = profile_intern_string(profile, "off-cpu"),
				  .flags = EVENT_WALL};
	type.unit = profile_intern_string(profile, "nanoseconds");
	profile->events.items[state->off_cpu_event] = type;
}

static void read_meta_info(struct simpleperf *state, struct cursor cursor)
{
	struct profile *profile = state->import->profile;
	bool traces_off_cpu = false;
	while (cursor_left(&cursor)) {
		const char *key = cursor_string(&cursor), *value = cursor_string(&cursor);
		if (strcmp(key, "event_type_info") == 0) {
			name_events(state->attributes, value);
		} else if (strcmp(key, "trace_offcpu") == 0) {
			traces_off_cpu = strcmp(value, "true") == 0;
		} else if (strcmp(key, "simpleperf_version") == 0) {
			g_autofree char *recorder = g_strconcat("simpleperf ", value, NULL);
			profile->info.recorder = profile_intern_string(profile, recorder);
		} else if (strcmp(key, "product_props") == 0) {
			profile->info.host = profile_intern_string(profile, value);
		} else if (strcmp(key, "kernel_version") == 0) {
			profile->info.kernel_release = profile_intern_string(profile, value);
		} else if (strcmp(key, "timestamp") == 0) {
			state->end_date = g_ascii_strtoull(value, NULL, 10) * 1000000000;
		}
	}
	if (traces_off_cpu)
		set_up_off_cpu(state);
}

static void mark_present(struct simpleperf *state)
{
	struct profile *profile = state->import->profile;
	state->is_present = true;
	if (!profile->info.recorder)
		profile->info.recorder = profile_intern_string(profile, "simpleperf");
}

void simpleperf_read_feature(struct simpleperf *state, uint64_t feature, struct bytes bytes)
{
	struct cursor cursor = cursor_over(bytes, state->attributes->swap);
	if (feature >= FEATURE_FILES)
		mark_present(state);
	if (feature == FEATURE_FILES)
		simpleperf_files_read_table(&state->files, cursor);
	else if (feature == FEATURE_FILE_MESSAGES)
		simpleperf_files_read_messages(&state->files, cursor);
	else if (feature == FEATURE_META_INFO)
		read_meta_info(state, cursor);
	else if (feature == FEATURE_INITIAL_MAPS)
		state->initial_maps = bytes;
}

void simpleperf_read_record(struct simpleperf *state, uint32_t type, struct cursor body)
{
	mark_present(state);
	switch (type) {
	case SIMPLEPERF_FILE:
		simpleperf_files_read_file(&state->files, body);
		break;
	case SIMPLEPERF_SYMBOL:
		simpleperf_files_read_symbol(&state->files, body);
		break;
	case SIMPLEPERF_EVENT_IDS:
		for (cursor_u64(&body); cursor_left(&body) >= 2 * sizeof(uint64_t);) {
			uint64_t index = cursor_u64(&body);
			perf_attributes_add_id(state->attributes, index, cursor_u64(&body));
		}
		break;
	/* These explain how chains were unwound and joined; the samples hold the result. */
	case SIMPLEPERF_CALL_CHAIN:
	case SIMPLEPERF_UNWINDING_RESULT:
	case SIMPLEPERF_DEBUG:
		break;
	default:
		state->import->profile->info.skipped_records++;
	}
}

void simpleperf_complete_map(struct simpleperf *state, struct event *event)
{
	struct map_event *map = &event->map;
	if (event->pid == PID_KERNEL)
		return;
	struct simpleperf_file *file = simpleperf_files_at(&state->files, map->path);
	file->is_jit |= (map->protection & PROT_JIT_METHOD) || file->type == FILE_SYMBOL_MAP;
	if (file->is_jit)
		map->file_offset = map->start;
	else if (file->code_offset == OFFSET_UNKNOWN && (map->protection & PROT_EXEC))
		file->code_offset = map->file_offset;
	/* An interpreted method's frame has the address of its bytecode, which is data. */
	map->protection &= PROT_READ | PROT_WRITE | PROT_EXEC;
	if (file->is_jit || file->type == FILE_DEX)
		map->protection |= PROT_EXEC;
}

/* simpleperf has moved callers' addresses into the call already, which is the builder's job. */
static void restore_return_addresses(struct simpleperf *state, struct sample_event *sample)
{
	vec_resize(&state->addresses, sample->kernel.count + sample->user.count);
	uint64_t *copy = state->addresses.items;
	struct address_list *const lists[] = {&sample->kernel, &sample->user};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		if (!lists[i]->count)
			continue;
		for (size_t j = 0; j < lists[i]->count; j++)
			copy[j] = lists[i]->items[j] + (j > 0);
		lists[i]->items = copy;
		copy += lists[i]->count;
	}
}

static struct event *find_sleep(struct simpleperf *state, int32_t tid)
{
	const uint64_t *index = id_map_find(&state->sleep_by_tid, (uint32_t)tid);
	return index ? &state->sleeps.items[*index] : NULL;
}

static void end_sleep(struct simpleperf *state, struct event *sleep, uint64_t time)
{
	if (!sleep || !sleep->sample.interned)
		return;
	sleep->sample.weight = time > sleep->time ? time - sleep->time : 0;
	state->import->sink->emit(state->import->sink, sleep);
	sleep->sample.interned = false;
}

bool simpleperf_take_sample(struct simpleperf *state, struct perf_record *record,
			    const struct perf_attribute *attribute)
{
	struct event *event = &record->event;
	restore_return_addresses(state, &event->sample);
	if (!state->traces_off_cpu)
		return false;
	struct event *sleep = find_sleep(state, event->tid);
	end_sleep(state, sleep, event->time);
	if (attribute->layout.event != state->off_cpu_event)
		return false;
	if (!sleep) {
		*id_map_at(&state->sleep_by_tid, (uint32_t)event->tid) =
			vec_push(&state->sleeps, (struct event){0});
		sleep = vec_last(&state->sleeps);
	}
	import_cover_time(state->import->profile, event->time);
	*sleep = *event;
	sleep->sample = (struct sample_event){
		.event = state->off_cpu_event,
		.flags = STATE_BLOCKED,
		.interned = true,
		.stack = state->import->sink->intern_stack(state->import->sink, event),
	};
	return true;
}

void simpleperf_follow_thread(struct simpleperf *state, const struct event *event)
{
	struct event *sleep = find_sleep(state, event->tid);
	if (!sleep)
		return;
	import_cover_time(state->import->profile, event->time);
	if (event->kind == EVENT_EXIT || !event->context_switch.out)
		end_sleep(state, sleep, event->time);
	else if (event->context_switch.preempted)
		sleep->sample.flags = STATE_RUNNABLE;
}

void simpleperf_finish(struct simpleperf *state)
{
	struct profile_info *info = &state->import->profile->info;
	vec_for_each (sleep, &state->sleeps)
		end_sleep(state, sleep, info->end_time);
	if (state->end_date)
		info->start_realtime = state->end_date - (info->end_time - info->start_time);
}

uint64_t simpleperf_first_kernel_address(struct simpleperf *state)
{
	uint64_t first = UINT64_MAX;
	const struct simpleperf_file *kernel =
		simpleperf_files_at(&state->files, KERNEL_IMAGE_NAME);
	vec_for_each (symbol, &kernel->symbols)
		first = MIN(first, symbol->address);
	return first;
}

bool simpleperf_name_location(struct simpleperf *state, uint32_t location, uint64_t kernel_start)
{
	struct profile *profile = state->import->profile;
	uint64_t address = profile->locations.items[location].offset;
	const struct module *module =
		&profile->modules.items[profile->locations.items[location].module];
	struct simpleperf_file *file =
		simpleperf_files_at(&state->files, profile_string(profile, module->path));
	/* A binary that is at hand has lines and inline frames too. */
	if (module->kind == MODULE_FILE && !module->has_file_offsets && !file->is_jit)
		return false;
	uint64_t code_offset = file->code_offset == OFFSET_UNKNOWN ? 0 : file->code_offset;
	const struct simpleperf_symbol *symbol = NULL;
	if (module->kind != MODULE_KERNEL) {
		if (!file->is_jit && file->type != FILE_DEX)
			address += file->code_address - code_offset;
		symbol = simpleperf_file_find(file, address);
	}
	if (!symbol && module_in_kernel(module)) {
		address = kernel_start + profile->locations.items[location].offset;
		symbol = simpleperf_file_find(file, address);
		symbol = symbol
				 ?: simpleperf_file_find(
					    simpleperf_files_at(&state->files, KERNEL_IMAGE_NAME),
					    address);
		file = NULL;
	}
	if (!symbol)
		return false;
	/* Android's linker prefixes its symbols, and a kernel module's can end in " [module]". */
	g_autofree char *name = g_strdup(
		symbol->name + (g_str_has_prefix(symbol->name, "__dl_") ? strlen("__dl_") : 0));
	if (module_in_kernel(module))
		name[strcspn(name, " ")] = '\0';
	embedded_name_location(profile, location, name, address - symbol->address,
			       file && file->is_jit ? FUNCTION_JIT : 0);
	return true;
}
