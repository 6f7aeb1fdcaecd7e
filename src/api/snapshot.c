#include "api/handles.h"
#include "base/cleanup.h"
#include "session/memory_map.h"
#include "system/cpus.h"
#include "system/kernel.h"
#include "system/permissions.h"
#include "system/process.h"

#include <sys/mman.h>

struct kiln_snapshot {
	struct cpu_list online;
	VEC(struct kiln_thread) threads;
	struct arena names;
};

static struct kiln_error *add_threads(struct kiln_snapshot *snapshot, pid_t pid)
{
	CLEANUP(pid_list_deinit) struct pid_list threads = {0};
	TRY(process_threads(pid, &threads));
	vec_for_each (tid, &threads.pids) {
		char name[THREAD_NAME_SIZE];
		if (thread_name(pid, *tid, name))
			vec_push(&snapshot->threads,
				 (struct kiln_thread){
					 pid, *tid,
					 arena_copy(&snapshot->names, name, strlen(name))});
	}
	return NULL;
}

static struct kiln_error *fill(struct kiln_snapshot *snapshot, const int32_t *pids, size_t count)
{
	TRY(cpu_list_online(&snapshot->online));
	for (size_t i = 0; pids && i < count; i++)
		TRY(add_threads(snapshot, pids[i]));
	CLEANUP(pid_list_deinit) struct pid_list all = {0};
	if (!pids)
		TRY(process_list(&all));
	/* A process that exits during the scan is left out. */
	vec_for_each (pid, &all.pids)
		kiln_error_free(add_threads(snapshot, *pid));
	return NULL;
}

struct kiln_error *kiln_snapshot_take(const int32_t *pids, size_t pid_count,
				      struct kiln_snapshot **result)
{
	struct kiln_snapshot *snapshot = g_new0(struct kiln_snapshot, 1);
	struct kiln_error *error = fill(snapshot, pids, pid_count);
	if (error)
		kiln_snapshot_destroy(snapshot);
	else
		*result = snapshot;
	return error;
}

void kiln_snapshot_destroy(struct kiln_snapshot *snapshot)
{
	if (!snapshot)
		return;
	cpu_list_deinit(&snapshot->online);
	vec_deinit(&snapshot->threads);
	arena_deinit(&snapshot->names);
	g_free(snapshot);
}

const int *kiln_snapshot_cpus(const struct kiln_snapshot *snapshot, size_t *count)
{
	*count = snapshot->online.cpus.count;
	return snapshot->online.cpus.items;
}

const struct kiln_thread *kiln_snapshot_threads(const struct kiln_snapshot *snapshot, size_t *count)
{
	*count = snapshot->threads.count;
	return snapshot->threads.items;
}

struct kiln_error *kiln_process_maps(int32_t pid, struct kiln_symbolizer *symbolizer,
				     struct kiln_maps **maps)
{
	CLEANUP(memory_map_deinit) struct memory_map found = {0};
	TRY(memory_map_of_process(&found, pid, symbolizer->store));
	*maps = kiln_maps_create();
	vec_for_each (region, &found.regions) {
		struct kiln_map map = {region->start, region->end, region->file_offset,
				       region->path, .protection = region->protection};
		build_id_to_text(&region->build_id, map.build_id);
		kiln_maps_insert(*maps, &map);
	}
	return NULL;
}

struct kiln_error *kiln_kernel_maps(struct kiln_maps **maps)
{
	static const enum kiln_map_kind kinds[] = {
		[KERNEL_RANGE_IMAGE] = KILN_MAP_KERNEL,
		[KERNEL_RANGE_MODULE] = KILN_MAP_KERNEL_MODULE,
		[KERNEL_RANGE_GENERATED] = KILN_MAP_KERNEL_GENERATED,
	};
	CLEANUP(kernel_layout_deinit) struct kernel_layout layout = {0};
	kernel_layout_read(&layout);
	if (layout.restricted)
		return permission_kernel_hidden();
	*maps = kiln_maps_create();
	vec_for_each (range, &layout.ranges) {
		struct kiln_map map = {range->start, range->end, .path = range->name,
				       .protection = PROT_READ | PROT_EXEC,
				       .kind = kinds[range->kind]};
		build_id_to_text(&range->build_id, map.build_id);
		kiln_maps_insert(*maps, &map);
	}
	return NULL;
}

struct kiln_error *kiln_kernel_for_each_symbol(struct kiln_symbolizer *symbolizer,
					       void (*visit)(void *context,
							     const struct kiln_symbol *symbol,
							     const char *module),
					       void *context)
{
	const struct kallsyms *table = symbolizer_kallsyms(symbolizer);
	vec_for_each (entry, &table->symbols) {
		struct kiln_symbol symbol = public_kernel_symbol(entry);
		visit(context, &symbol, entry->module);
	}
	return table->symbols.count ? NULL : permission_kernel_hidden();
}
