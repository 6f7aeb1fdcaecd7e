/* Control groups, in the hierarchy that perf events use: v1's perf_event if mounted, else v2. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

/*
 * Opens the folder for PERF_FLAG_PID_CGROUP. `name` is a path in the hierarchy
 * ("system.slice/nginx.service"), a folder under its mount, or a last part that only one cgroup
 * has ("nginx.service"). `path` may be NULL; it gets the path in the hierarchy, to g_free.
 */
MUST_USE struct kiln_error *cgroup_open(const char *name, int *fd, char **path);

/* The path of a thread's cgroup, from "/", or NULL. Free with g_free. */
char *cgroup_of_thread(pid_t pid, pid_t tid);

/* The id that PERF_SAMPLE_CGROUP gives for a path in the hierarchy, or 0. */
uint64_t cgroup_id(const char *path);

/* The path for such an id, or NULL, without a scan if privileged. Free with g_free. */
char *cgroup_path(uint64_t id);

/* Visits every cgroup. The kernel sends PERF_RECORD_CGROUP only for those made later. */
void cgroup_for_each(void (*visit)(void *context, uint64_t id, const char *path), void *context);
