/* Describes processes that were running before their events were opened, as events. */
#pragma once

#include "base/intern.h"
#include "record/mapped_files.h"

/* Set the first four members and zero the rest. */
struct snapshot {
	struct event_sink *sink;
	struct mapped_files *files;
	uint64_t time;
	bool data_maps; /* maps that are not executable are wanted too */

	VEC(struct snapshot_file) opened;
	struct intern_index index;
	bool refused; /* the maps of some process could not be read */
};

/* Emits the names of its threads and its maps. A process that has exited yields nothing. */
void snapshot_process(struct snapshot *snapshot, pid_t pid);

void snapshot_deinit(struct snapshot *snapshot);
