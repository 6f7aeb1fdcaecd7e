#include "record/snapshot.h"

#include "system/process.h"
#include "system/process_maps.h"

#include <sys/mman.h>

/* A mapped file keeps its inode, so within one snapshot that stands for its build ID. */
struct snapshot_file {
	uint64_t device, inode;
	struct build_id build_id;
};

enum { FILE_KEY_SIZE = offsetof(struct snapshot_file, build_id) };

static void emit_names(struct snapshot *snapshot, pid_t pid)
{
	struct pid_list threads = {0};
	kiln_error_free(process_threads(pid, &threads));
	vec_for_each (tid, &threads.pids) {
		char name[THREAD_NAME_SIZE];
		struct event event = {EVENT_NAME,     pid,	   *tid, CPU_UNKNOWN,
				      snapshot->time, .name = name};
		if (thread_name(pid, *tid, name))
			snapshot->sink->emit(snapshot->sink, &event);
	}
	pid_list_deinit(&threads);
}

static struct event event_of(const struct snapshot *snapshot, pid_t pid,
			     const struct process_map *map)
{
	struct event event = {EVENT_MAP, pid, pid, CPU_UNKNOWN, snapshot->time};
	event.map = (struct map_event){
		.start = map->start,
		.size = map->end - map->start,
		.file_offset = map->file_offset,
		.path = *map->path ? map->path : "//anon",
		.device = map->device,
		.inode = map->inode,
		.protection = map->protection,
	};
	return event;
}

static struct snapshot_file *find_file(struct snapshot *snapshot, const struct process_map *map)
{
	struct snapshot_file key = {map->device, map->inode};
	uint32_t id = vec_find(&snapshot->opened, &snapshot->index, &key, FILE_KEY_SIZE);
	return id == ID_NONE ? NULL : &snapshot->opened.items[id];
}

static void open_file(struct snapshot *snapshot, pid_t pid, const struct process_map *map)
{
	if (!map->inode || !(map->protection & PROT_EXEC) || find_file(snapshot, map))
		return;
	struct event event = event_of(snapshot, pid, map);
	mapped_files_complete(snapshot->files, mapped_files_request(snapshot->files, &event),
			      &event.map);
	if (event.map.build_id.size)
		vec_push(&snapshot->opened,
			 (struct snapshot_file){map->device, map->inode, event.map.build_id});
}

static void emit_maps(struct snapshot *snapshot, pid_t pid)
{
	struct process_maps maps = {0};
	struct kiln_error *error = process_maps_read(pid, &maps);
	snapshot->refused |= error && kiln_error_code(error) == KILN_ERROR_PERMISSION;
	kiln_error_free(error);
	vec_for_each (map, &maps.maps)
		open_file(snapshot, pid, map);
	vec_for_each (map, &maps.maps) {
		if (!snapshot->data_maps && !(map->protection & PROT_EXEC))
			continue;
		struct event event = event_of(snapshot, pid, map);
		const struct snapshot_file *file = find_file(snapshot, map);
		if (file)
			event.map.build_id = file->build_id;
		mapped_files_complete(snapshot->files, 0, &event.map);
		snapshot->sink->emit(snapshot->sink, &event);
	}
	process_maps_deinit(&maps);
}

void snapshot_process(struct snapshot *snapshot, pid_t pid)
{
	emit_names(snapshot, pid);
	emit_maps(snapshot, pid);
}

void snapshot_deinit(struct snapshot *snapshot)
{
	vec_deinit(&snapshot->opened);
	intern_index_deinit(&snapshot->index);
}
