#include "formats/perf_data/maps.h"

#include "base/cleanup.h"
#include "model/map_names.h"
#include "system/kernel.h"

#include <sys/mman.h>

enum { BUILD_ID_FIELD_SIZE = 20, MISC_BUILD_ID_SIZE = 1 << 15 };
enum verdict { UNCHECKED, HERE, NOT_HERE };

void perf_maps_init(struct perf_maps *maps, const struct import *import)
{
	*maps = (struct perf_maps){.origin = origin_of(import)};
	string_table_init(&maps->paths);
}

void perf_maps_deinit(struct perf_maps *maps)
{
	string_table_deinit(&maps->paths);
	vec_deinit(&maps->build_ids);
	id_map_deinit(&maps->verdicts);
	id_map_deinit(&maps->kernel_starts);
}

static uint32_t intern_path(struct perf_maps *maps, const char *path)
{
	uint32_t id = string_table_intern(&maps->paths, path, strlen(path));
	vec_resize(&maps->build_ids, maps->paths.strings.count);
	return id;
}

void perf_maps_add_build_id(struct perf_maps *maps, struct cursor record)
{
	cursor_u32(&record);
	uint16_t misc = cursor_u16(&record);
	cursor_skip(&record, 6); /* the record's size, and the pid of a virtual machine */
	struct bytes field = cursor_bytes(&record, BUILD_ID_FIELD_SIZE);
	uint8_t size = cursor_u8(&record);
	cursor_skip(&record, 3);
	const char *path = cursor_string(&record);
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (record.failed || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
	    mode == PERF_RECORD_MISC_GUEST_USER)
		return;
	if (misc & MISC_BUILD_ID_SIZE)
		field.size = MIN(field.size, size);
	if (!memcmp(field.data, (const uint8_t[BUILD_ID_FIELD_SIZE]){0}, field.size))
		return;
	/* The image goes by the path of vmlinux if perf found one. */
	if (mode == PERF_RECORD_MISC_KERNEL && path[0] != '[' && strstr(path, "vmlinu"))
		path = KERNEL_IMAGE_NAME;
	uint32_t id = intern_path(maps, path);
	maps->build_ids.items[id] = build_id_from_bytes(field);
}

/*
 * The image's name ends in a symbol, and the file offset is that symbol's address. Old versions
 * of perf give a start that means nothing.
 */
static void normalize_image(struct map_event *map, const char *symbol)
{
	uint64_t end = map->size ? map->start + map->size : UINT64_MAX;
	if (map->file_offset > map->start && map->file_offset < end)
		map->start = map->file_offset;
	map->size = end - map->start;
	/* _stext is _text only if no header lies between them, and then it is aligned to 2 MB. */
	bool starts_at_text =
		map->start && (!strcmp(symbol, "_text") || map->start % (2 << 20) == 0);
	if (!starts_at_text)
		map->build_id = (struct build_id){0};
}

static bool complete_kernel_map(struct perf_maps *maps, struct profile *profile,
				struct map_event *map)
{
	bool is_image = g_str_has_prefix(map->path, KERNEL_IMAGE_NAME);
	const char *symbol = is_image ? map->path + strlen(KERNEL_IMAGE_NAME) : "";
	if (is_image)
		map->path = KERNEL_IMAGE_NAME;
	uint32_t path = intern_path(maps, map->path);
	if (!map->build_id.size)
		map->build_id = maps->build_ids.items[path];
	if (is_image)
		normalize_image(map, symbol);
	else if (!map->start) /* kptr_restrict hid the module's address */
		return false;
	else if (map->path[0] != '[' && !strstr(map->path, ".ko"))
		map->generated = true;
	map->file_offset = 0;
	*id_map_at(&maps->kernel_starts, profile_intern_string(profile, map->path)) = map->start;
	return true;
}

static bool is_here(struct perf_maps *maps, uint32_t path, const struct perf_record *record)
{
	const struct map_event *map = &record->event.map;
	uint64_t identity[] = {map->inode, map->inode_generation};
	uint64_t key = (uint64_t)path << 32 | intern_hash(identity, sizeof identity);
	uint64_t *verdict = id_map_at(&maps->verdicts, key);
	if (*verdict == UNCHECKED)
		*verdict =
			origin_has_file(&maps->origin, map, record->event.time) ? HERE : NOT_HERE;
	return *verdict == HERE;
}

bool perf_maps_complete(struct perf_maps *maps, struct profile *profile, struct perf_record *record)
{
	struct map_event *map = &record->event.map;
	if (record->event.pid == PID_KERNEL)
		return complete_kernel_map(maps, profile, map);
	uint32_t path = intern_path(maps, map->path);
	if (!map->build_id.size)
		map->build_id = maps->build_ids.items[path];
	if (map->build_id.size)
		return true;
	if (map_is_anonymous(map->path) || strcmp(map->path, "[vdso]") == 0)
		map->trust_path =
			(map->protection & PROT_EXEC) && origin_is_this_machine(&maps->origin);
	else
		map->trust_path = is_here(maps, path, record);
	return true;
}

bool perf_maps_kernel_start(struct perf_maps *maps, const struct module *module, uint64_t *start)
{
	const uint64_t *found = id_map_find(&maps->kernel_starts, module->path);
	if (found)
		*start = *found;
	return found && module_in_kernel(module);
}

void perf_maps_identify_kernel(struct perf_maps *maps, struct profile *profile)
{
	CLEANUP(kernel_layout_deinit) struct kernel_layout layout = {0};
	bool is_read = false;
	vec_for_each (module, &profile->modules) {
		uint64_t start;
		if (module->build_id.size || module->kind == MODULE_BPF ||
		    !perf_maps_kernel_start(maps, module, &start))
			continue;
		if (!is_read && origin_is_this_machine(&maps->origin))
			kernel_layout_read(&layout);
		is_read = true;
		const struct kernel_range *range = kernel_layout_find(&layout, start);
		if (range && range->start == start &&
		    strcmp(range->name, profile_string(profile, module->name)) == 0)
			module->build_id = range->build_id;
	}
}
