#include "formats/perf_data/file.h"

enum { UPDATE_NAME = 2 };

/* A length, then a padded string. */
static const char *read_string(struct cursor *cursor)
{
	struct cursor field = cursor_sub(cursor, cursor_u32(cursor));
	return cursor_string(&field);
}

static void read_build_ids(struct perf_file *file, struct cursor table)
{
	while (cursor_left(&table) >= sizeof(struct perf_event_header)) {
		struct cursor header = table;
		cursor_skip(&header, offsetof(struct perf_event_header, size));
		uint16_t size = cursor_u16(&header);
		perf_maps_add_build_id(
			&file->maps,
			cursor_sub(&table, MAX(size, sizeof(struct perf_event_header))));
	}
}

static void read_command_line(struct profile *profile, struct cursor cursor)
{
	g_autoptr(GString) command = g_string_new(NULL);
	for (uint32_t count = cursor_u32(&cursor); count && !cursor.failed; count--)
		g_string_append_printf(command, command->len ? " %s" : "%s", read_string(&cursor));
	profile->info.command = profile_intern_string(profile, command->str);
}

static void read_event_descriptions(struct perf_attributes *attributes, struct cursor cursor)
{
	uint32_t count = cursor_u32(&cursor), attr_size = cursor_u32(&cursor);
	for (uint32_t i = 0; i < count && !cursor.failed; i++) {
		cursor_skip(&cursor, attr_size);
		uint64_t id_count = cursor_u32(&cursor);
		const char *name = read_string(&cursor);
		struct cursor ids = cursor_sub(&cursor, id_count * sizeof(uint64_t));
		struct perf_attribute *attribute =
			id_count ? perf_attributes_find(attributes, cursor_u64(&ids)) : NULL;
		if (!attribute && i < attributes->list.count)
			attribute = &attributes->list.items[i];
		perf_attributes_rename(attributes, attribute, name);
	}
}

static void read_capabilities(struct perf_file *file, struct cursor cursor)
{
	for (uint32_t count = cursor_u32(&cursor); count && !cursor.failed; count--) {
		const char *name = read_string(&cursor), *value = read_string(&cursor);
		if (strcmp(name, "branches") == 0)
			file->samples.branch_depth = g_ascii_strtoull(value, NULL, 10);
	}
}

void perf_file_set_machine(struct perf_file *file, const char *machine)
{
	if (strcmp(machine, "arm64") == 0)
		machine = "aarch64";
	file->profile->info.machine = profile_intern_string(file->profile, machine);
	file->sp_register = perf_sp_register(machine);
}

void perf_file_read_feature(struct perf_file *file, uint64_t feature, struct bytes bytes)
{
	struct profile *profile = file->profile;
	struct cursor cursor = cursor_over(bytes, file->swap);
	switch (feature) {
	case FEATURE_TRACING_DATA:
		perf_attributes_read_tracing_data(&file->attributes, bytes);
		break;
	case FEATURE_BUILD_ID:
		read_build_ids(file, cursor);
		break;
	case FEATURE_HOSTNAME:
		profile->info.host = profile_intern_string(profile, read_string(&cursor));
		break;
	case FEATURE_OS_RELEASE:
		profile->info.kernel_release = profile_intern_string(profile, read_string(&cursor));
		break;
	case FEATURE_VERSION: {
		g_autofree char *recorder = g_strconcat("perf ", read_string(&cursor), NULL);
		profile->info.recorder = profile_intern_string(profile, g_strchomp(recorder));
		break;
	}
	case FEATURE_ARCH:
		perf_file_set_machine(file, read_string(&cursor));
		file->is_machine_assumed = false;
		break;
	case FEATURE_CPU_COUNT:
		cursor_u32(&cursor); /* those that are present, ahead of those that are online */
		profile->info.cpu_count = cursor_u32(&cursor);
		break;
	case FEATURE_COMMAND_LINE:
		read_command_line(profile, cursor);
		break;
	case FEATURE_EVENT_DESCRIPTIONS:
		read_event_descriptions(&file->attributes, cursor);
		break;
	case FEATURE_STAT:
		file->has_counts_only = true;
		break;
	case FEATURE_DIRECTORY:
		file->is_directory = !file->is_pipe;
		break;
	case FEATURE_PMU_CAPABILITIES:
		read_capabilities(file, cursor);
		break;
	case FEATURE_CLOCK_DATA:
		cursor_skip(&cursor, 8); /* version and clock */
		file->maps.origin.date = cursor_u64(&cursor);
		file->maps.origin.date_time = cursor_u64(&cursor);
		break;
	default:
		/* Its symbols are used in place, which a pipe's records do not allow. */
		if (!file->is_pipe)
			simpleperf_read_feature(&file->simpleperf, feature, bytes);
	}
}

static bool read_attribute(struct perf_file *file, struct cursor body)
{
	struct cursor peek = body;
	cursor_u32(&peek);
	struct bytes attr = cursor_bytes(&body, cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0);
	return perf_attributes_add(&file->attributes, attr,
				   cursor_bytes(&body, cursor_left(&body)));
}

struct kiln_error *perf_file_read_description(struct perf_file *file, struct bytes record,
					      uint64_t offset)
{
	struct cursor whole = cursor_over(record, file->swap), body = whole;
	uint32_t type = cursor_u32(&body);
	cursor_u32(&body);
	if (type == RECORD_ATTR) {
		if (!read_attribute(file, body))
			return import_damaged(offset,
					      "an event's attributes do not fit their record");
	} else if (type == RECORD_EVENT_TYPE) {
		uint64_t id = cursor_u64(&body);
		perf_attributes_name_tracepoint(&file->attributes, id, cursor_string(&body));
	} else if (type == RECORD_TRACING_DATA || type == SIMPLEPERF_TRACING_DATA) {
		/* The data is the end of the record, but for padding. */
		const uint8_t *start = memmem(body.at, cursor_left(&body), "\x17\x08\x44", 3);
		if (start)
			perf_attributes_read_tracing_data(
				&file->attributes,
				(struct bytes){start, (size_t)(body.end - start)});
	} else if (type == RECORD_BUILD_ID) {
		perf_maps_add_build_id(&file->maps, whole);
	} else if (type == RECORD_EVENT_UPDATE) {
		uint64_t what = cursor_u64(&body), id = cursor_u64(&body);
		if (what == UPDATE_NAME)
			perf_attributes_rename(&file->attributes,
					       perf_attributes_find(&file->attributes, id),
					       cursor_string(&body));
	} else if (type == RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&body);
		perf_file_read_feature(file, feature, cursor_bytes(&body, cursor_left(&body)));
	} else if (type == SIMPLEPERF_KERNEL_SYMBOLS) {
		kallsyms_deinit(&file->kallsyms);
		kallsyms_parse(cursor_bytes(&body, cursor_u32(&body)), &file->kallsyms);
	} else if (type > SIMPLEPERF_FIRST_RECORD) {
		simpleperf_read_record(&file->simpleperf, type, body);
	} else if (type > RECORD_LAST_KNOWN) {
		file->profile->info.skipped_records++;
	}
	return NULL;
}
