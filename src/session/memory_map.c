#include "session/memory_map.h"

#include "base/cleanup.h"
#include "binary/local_debug.h"
#include "binary/symbols.h"
#include "model/address_space.h"
#include "symbolize/kernel_files.h"
#include "system/kernel.h"
#include "system/permissions.h"
#include "system/process.h"
#include "system/process_files.h"
#include "system/process_maps.h"
#include "system/process_memory.h"

#include <sys/mman.h>
#include <sys/utsname.h>

const char *memory_map_keep(struct memory_map *map, const char *text)
{
	return arena_copy(&map->strings, text, strlen(text));
}

static void describe_symbols(struct region *region)
{
	struct binary *lines = binary_local_dwarf_file(region->binary);
	struct binary *source = lines ?: symbols_source(region->binary);
	region->symbols = lines ? SYMBOLS_LINES : source ? SYMBOLS_NAMES : SYMBOLS_STRIPPED;
	region->symbol_source = binary_header(source ?: region->binary)->path;
}

/* The process's own copy, as a 32-bit process has another than ours. */
static struct binary *open_vdso(pid_t pid, const struct process_map *entry,
				struct binary_store *store)
{
	enum { MAX_SIZE = 1 << 20 };
	size_t size = MIN(entry->end - entry->start, MAX_SIZE);
	g_autofree uint8_t *image = g_malloc(size);
	struct binary *binary = NULL;
	if (process_memory_read(process_live_thread(pid), entry->start, image, size))
		kiln_error_free(binary_store_adopt_image(store, (struct bytes){image, size},
							 entry->path, &binary));
	return binary;
}

static struct binary *open_mapped(pid_t pid, const struct process_map *entry,
				  struct binary_store *store)
{
	if (strcmp(entry->path, "[vdso]") == 0)
		return open_vdso(pid, entry, store);
	struct mapped_file file = {pid,		entry->start,  entry->end,
				   entry->path, entry->device, entry->inode};
	AUTO_CLOSE int fd = mapped_file_open(&file, NULL);
	g_autofree char *path = g_strndup(entry->path, mapped_path_length(entry->path));
	struct binary *binary = NULL;
	if (fd >= 0)
		kiln_error_free(binary_store_adopt(store, fd, path, &binary));
	return binary;
}

struct kiln_error *memory_map_of_process(struct memory_map *map, pid_t pid,
					 struct binary_store *store)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = {0};
	TRY(process_maps_read(pid, &maps));
	if (!maps.maps.count)
		return error_new(KILN_ERROR_NOT_FOUND,
				 "process %d has no memory: it is a kernel thread, or has exited",
				 pid);
	char name[THREAD_NAME_SIZE];
	thread_name(pid, pid, name);
	map->pid = pid;
	map->name = memory_map_keep(map, name);
	vec_for_each (entry, &maps.maps) {
		struct region region = {entry->start, entry->end, entry->file_offset,
					entry->protection, memory_map_keep(map, entry->path)};
		bool code = entry->protection & PROT_EXEC;
		struct binary *binary = code ? open_mapped(pid, entry, store) : NULL;
		if (binary && binary_mapping_bias(binary, entry->start, entry->end - entry->start,
						  entry->file_offset, &region.bias)) {
			region.binary = binary;
			region.build_id = binary_header(binary)->build_id;
			describe_symbols(&region);
		} else if (code && entry->inode) {
			region.symbols = SYMBOLS_NO_FILE;
		}
		vec_push(&map->regions, region);
	}
	return NULL;
}

static void find_kernel_file(struct kernel_files *files, struct region *region, const char *name,
			     enum kernel_search effort)
{
	struct kernel_file file =
		kernel_files_find(files, name, region->path, &region->build_id, effort);
	region->binary = file.binary;
	region->bias = region->start - file.base;
}

struct kiln_error *memory_map_of_kernel(struct memory_map *map, struct binary_store *store)
{
	CLEANUP(kernel_layout_deinit) struct kernel_layout layout = {0};
	kernel_layout_read(&layout);
	if (layout.restricted)
		return permission_kernel_hidden();
	struct utsname system = {0};
	uname(&system);
	map->is_kernel = true;
	map->name = memory_map_keep(map, system.release);
	CLEANUP(kernel_files_deinit) struct kernel_files files = {store, system.release};
	vec_for_each (range, &layout.ranges) {
		struct region region = {range->start,
					range->end,
					.protection = PROT_READ | PROT_EXEC,
					.path = memory_map_keep(map, range->name),
					.build_id = range->build_id,
					.symbols = SYMBOLS_NAMES,
					.symbol_source = "/proc/kallsyms"};
		find_kernel_file(&files, &region, range->name, KERNEL_SEARCH_DEBUG);
		if (region.binary)
			describe_symbols(&region);
		vec_push(&map->regions, region);
	}
	return NULL;
}

static struct region region_of_module(const struct profile *profile, uint32_t id)
{
	const struct module *module = &profile->modules.items[id];
	return (struct region){
		.protection = PROT_READ | PROT_EXEC,
		.path = profile_string(profile, module->path),
		.build_id = module->build_id,
		.symbols = module->symbol_status,
		.symbol_source = module->symbol_source
					 ? profile_string(profile, module->symbol_source)
					 : NULL,
		.module = id,
	};
}

/* Of the programs that ran under `pid`, or of all, the one with the most samples; 0 if none. */
static uint32_t pick_process(const struct profile *profile, pid_t pid)
{
	g_autofree uint64_t *counts = g_new0(uint64_t, profile->processes.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		counts[profile->threads.items[profile->samples.thread[i]].process]++;
	uint32_t best = 0;
	for (uint32_t i = 1; i < profile->processes.count; i++) {
		pid_t own = profile->processes.items[i].pid;
		/* Pid 0 is the idle task, which maps nothing. */
		if ((pid ? own == pid : own != 0) && (!best || counts[i] >= counts[best]))
			best = i;
	}
	return best;
}

struct kiln_error *memory_map_of_profile(struct memory_map *map, const struct profile *profile,
					 pid_t pid, struct binary_store *store)
{
	uint32_t process = pick_process(profile, pid);
	if (!process && pid)
		return error_new(KILN_ERROR_NOT_FOUND,
				 "it has no process %d; `kiln report --sort pid` lists them", pid);
	CLEANUP(address_space_deinit)
	struct address_space space = address_space_of(profile, process, UINT64_MAX);
	map->profile = profile;
	map->pid = profile->processes.items[process].pid;
	map->name = profile_string(profile, profile->processes.items[process].name);
	for (const struct mapping *mapping = address_space_next(&space, 0); mapping;
	     mapping = address_space_next(&space, mapping->end)) {
		const struct module *module = &profile->modules.items[mapping->module];
		struct region region = region_of_module(profile, mapping->module);
		region.start = mapping->start;
		region.end = mapping->end;
		region.file_offset = mapping->file_offset;
		region.protection = mapping->protection;
		region.bias = mapping->bias;
		if (module->build_id.size && !module->has_file_offsets)
			region.binary = binary_store_find(store, region.path, &module->build_id);
		if (region.binary && region.symbols == SYMBOLS_NOT_TRIED)
			describe_symbols(&region);
		vec_push(&map->regions, region);
	}
	return map->regions.count ? NULL
				  : error_new(KILN_ERROR_NOT_FOUND,
					      "it does not say what the process had mapped");
}

void memory_map_of_profile_kernel(struct memory_map *map, const struct profile *profile,
				  struct binary_store *store)
{
	map->profile = profile;
	map->is_kernel = true;
	map->name = profile_string(profile, profile->info.kernel_release);
	CLEANUP(kernel_files_deinit) struct kernel_files files = {store, map->name};
	for (uint32_t id = 0; id < profile->modules.count; id++) {
		const struct module *module = &profile->modules.items[id];
		if (!module_in_kernel(module))
			continue;
		struct region region = region_of_module(profile, id);
		find_kernel_file(&files, &region, profile_string(profile, module->name),
				 KERNEL_SEARCH_DEBUG);
		vec_push(&map->regions, region);
	}
}

void memory_map_deinit(struct memory_map *map)
{
	vec_deinit(&map->regions);
	kallsyms_deinit(&map->kernel_symbols);
	arena_deinit(&map->strings);
}
