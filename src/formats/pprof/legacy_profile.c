#include "formats/pprof/legacy_profile.h"

#include "formats/embedded.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* The builder keeps maps by pid, and these formats have none. */
enum { MAPS_PID = 0 };

void legacy_profile_init(struct legacy_profile *legacy, struct import *import)
{
	*legacy = (struct legacy_profile){
		.import = import, .values.import = import, .origin = origin_of(import)};
}

void legacy_profile_deinit(struct legacy_profile *legacy)
{
	vec_deinit(&legacy->values.types);
	vec_deinit(&legacy->records);
	vec_deinit(&legacy->addresses);
	vec_deinit(&legacy->named);
	id_map_deinit(&legacy->methods);
	address_space_deinit(&legacy->handlers);
	g_free(legacy->build);
}

static struct kiln_error *check_size(const struct legacy_profile *legacy)
{
	enum { MAX_RECORDS = IMPORT_MAX_ROWS / 5, MAX_ADDRESSES = 2 * IMPORT_MAX_ROWS };
	if (legacy->records.count < MAX_RECORDS && legacy->addresses.count < MAX_ADDRESSES)
		return NULL;
	return error_new(KILN_ERROR_LIMIT, "it has over %d million stacks or %d million addresses",
			 MAX_RECORDS / 1000000, MAX_ADDRESSES / 1000000);
}

struct kiln_error *legacy_profile_add_record(struct legacy_profile *legacy,
					     struct legacy_record record)
{
	record.first = legacy->addresses.count;
	record.first_named = legacy->named.count;
	vec_push(&legacy->records, record);
	return check_size(legacy);
}

struct kiln_error *legacy_profile_add_address(struct legacy_profile *legacy, uint64_t address)
{
	vec_push(&legacy->addresses, address);
	vec_last(&legacy->records)->count++;
	return check_size(legacy);
}

uint32_t legacy_profile_intern_frame(struct legacy_profile *legacy, struct text name,
				     struct text place, uint64_t address)
{
	struct profile *profile = legacy->import->profile;
	struct frame frame = {0};
	if (text_split_line_number(&place, &frame.line))
		frame.file = text_intern(&profile->strings, place);
	struct function function = {.name = text_intern(&profile->strings, name),
				    .file = frame.file};
	frame.function = embedded_intern_named_function(profile, function);
	return embedded_intern_location(profile, 0, address, profile_intern_frame(profile, frame));
}

static bool take_hex(struct text *text, uint64_t *value)
{
	*text = text_trim(*text);
	text_take(text, "0x");
	return text_take_number(text, 16, value);
}

/* "0x1d java.lang.Thread.run (Thread.java:745)" */
static void read_method(struct legacy_profile *legacy, struct text line)
{
	uint64_t key;
	if (!text_starts_with(line, "0x") || !take_hex(&line, &key))
		return;
	const char *open = text_ends_with(line, ")") ? text_find(line, " (") : NULL;
	struct text name = text_trim((struct text){line.at, open ?: line.end});
	struct text place =
		open ? (struct text){open + 2, line.end - 1} : (struct text){line.end, line.end};
	if (text_size(name) && legacy->methods.entries.count < IMPORT_MAX_DEPTH)
		*id_map_at(&legacy->methods, key) =
			legacy_profile_intern_frame(legacy, name, place, 0);
}

/* What follows the range: "r-xp 0 fc:01 787 /bin/ls", or "/bin/ls (@0) BUILD_ID". */
static bool read_map_details(struct text line, struct map_event *map, struct text *path)
{
	struct text rest = line, word = text_take_word(&rest);
	bool has_protection = text_size(word) == 4 && (*word.at == 'r' || *word.at == '-');
	if (has_protection && word.at[2] != 'x')
		return false;
	line = rest = has_protection ? rest : line;
	uint64_t offset, major, minor, inode;
	if (take_hex(&rest, &offset) && take_hex(&rest, &major) && text_take(&rest, ":") &&
	    take_hex(&rest, &minor) && text_take(&rest, " ") &&
	    text_take_number(&rest, 10, &inode)) {
		map->file_offset = offset;
		map->device = makedev((unsigned)major, (unsigned)minor);
		map->inode = inode;
		*path = text_trim(rest);
		return true;
	}
	*path = text_take_word(&line);
	word = text_take_word(&line);
	if (text_take(&word, "(@") && take_hex(&word, &map->file_offset))
		word = text_take_word(&line);
	g_autofree char *id = g_strndup(word.at, text_size(word));
	map->build_id = build_id_from_text(id);
	return true;
}

static void read_map(struct legacy_profile *legacy, struct text line)
{
	struct event event = {.kind = EVENT_MAP, .pid = MAPS_PID, .cpu = CPU_UNKNOWN};
	struct map_event *map = &event.map;
	uint64_t end;
	struct text path;
	if (!take_hex(&line, &map->start) || !text_take(&line, "-") || !take_hex(&line, &end) ||
	    end <= map->start)
		return;
	text_take(&line, ":");
	if (!read_map_details(line, map, &path))
		return;
	bool in_build = legacy->build && text_take(&path, "$build");
	g_autofree char *full = g_strdup_printf("%s%.*s", in_build ? legacy->build : "",
						(int)text_size(path), path.at);
	map->path = full;
	map->size = end - map->start;
	map->protection = PROT_READ | PROT_EXEC;
	map->trust_path = origin_has_file(&legacy->origin, map, 0);
	legacy->import->sink->emit(legacy->import->sink, &event);

	g_autofree char *name = g_path_get_basename(full);
	if (!legacy->program && *full && *full != '[' && !strstr(name, ".so"))
		legacy->program = profile_intern_string(legacy->import->profile, name);
	if (g_str_has_prefix(name, "libpthread") || g_str_has_prefix(name, "libprofiler"))
		address_space_insert(&legacy->handlers,
				     &(struct mapping){.start = map->start, .end = end});
}

void legacy_profile_read_trailer(struct legacy_profile *legacy, struct text line)
{
	line = text_trim(line);
	if (legacy->is_java) {
		read_method(legacy, line);
	} else if (text_take(&line, "build=")) {
		g_free(legacy->build);
		legacy->build = g_strndup(line.at, MIN(text_size(line), PATH_MAX));
	} else {
		read_map(legacy, line);
	}
}

static uint32_t intern_stack(struct legacy_profile *legacy, const struct legacy_record *record)
{
	struct profile *profile = legacy->import->profile;
	uint32_t stack = 0;
	for (size_t i = record->named_count; i-- > 0;)
		stack = profile_intern_stack(profile, stack,
					     legacy->named.items[record->first_named + i]);
	if (record->named_count || !record->count)
		return stack;
	uint64_t *addresses = &legacy->addresses.items[record->first];
	if (!legacy->is_java) {
		addresses[0] -= legacy->leaf_is_call && addresses[0];
		struct event event = {.pid = MAPS_PID, .sample.user = {addresses, record->count}};
		return legacy->import->sink->intern_stack(legacy->import->sink, &event);
	}
	for (size_t i = record->count; i-- > 0;) {
		const uint64_t *method = id_map_find(&legacy->methods, addresses[i]);
		stack = profile_intern_stack(profile, stack,
					     method ? (uint32_t)*method
						    : embedded_intern_location(profile, 0, 0, 0));
	}
	return stack;
}

static uint32_t block_label(struct profile *profile, uint64_t size)
{
	char digits[24];
	g_snprintf(digits, sizeof digits, "%" PRIu64, size);
	uint32_t bytes = profile_intern_string(profile, "bytes");
	return profile_intern_label(
		profile, (struct label){0, bytes, profile_intern_string(profile, digits), bytes});
}

struct kiln_error *legacy_profile_emit(struct legacy_profile *legacy)
{
	struct profile *profile = legacy->import->profile;
	TRY(pprof_values_start(&legacy->values));
	uint32_t name = legacy->program ?: profile_intern_string(profile, "program");
	uint32_t process = profile_add_process(profile, (struct process){.pid = -1, .name = name});
	vec_for_each (record, &legacy->records) {
		struct thread thread = {
			.process = process, .tid = -1, .name = record->name ?: name};
		if (record->block_size)
			thread.labels = block_label(profile, record->block_size);
		pprof_values_emit(&legacy->values, record->values,
				  profile_intern_thread(profile, thread),
				  intern_stack(legacy, record));
		TRY(import_check_size(profile));
	}
	pprof_values_finish(&legacy->values);
	return NULL;
}
