/* What runs on this machine now. */
#ifndef KILN_SNAPSHOT_H
#define KILN_SNAPSHOT_H

#include <kiln/maps.h>

KILN_BEGIN_DECLARATIONS

struct kiln_snapshot;

struct kiln_thread {
	int32_t pid, tid;
	const char *name;
};

/* Lists the online CPUs, and the threads of these processes, or of all if `pids` is NULL. */
KILN_API struct kiln_error *kiln_snapshot_take(const int32_t *pids, size_t pid_count,
					       struct kiln_snapshot **snapshot);
KILN_API void kiln_snapshot_destroy(struct kiln_snapshot *snapshot);

KILN_API const int *kiln_snapshot_cpus(const struct kiln_snapshot *snapshot, size_t *count);
KILN_API const struct kiln_thread *kiln_snapshot_threads(const struct kiln_snapshot *snapshot,
							 size_t *count);

/*
 * A running process's maps, with build IDs. `symbolizer` takes in the mapped files, so it can
 * name them even if they are deleted or in a container.
 */
KILN_API struct kiln_error *kiln_process_maps(int32_t pid, struct kiln_symbolizer *symbolizer,
					      struct kiln_maps **maps);

/* The kernel's image, modules and BPF programs, with build IDs. */
KILN_API struct kiln_error *kiln_kernel_maps(struct kiln_maps **maps);

/* Visits the kernel's symbols by address. `module` is "[ext4]", or NULL in the image. */
KILN_API struct kiln_error *kiln_kernel_for_each_symbol(
	struct kiln_symbolizer *symbolizer,
	void (*visit)(void *context, const struct kiln_symbol *symbol, const char *module),
	void *context);

KILN_END_DECLARATIONS

#endif
