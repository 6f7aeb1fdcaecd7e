/*
 * Opens files for a profiled process, which may be hostile and may have another root. A path
 * never leads out of that root, and only regular files are opened, so nothing blocks and no
 * device is touched. Functions that open return a read-only descriptor, or -1 and set errno.
 */
#pragma once

#include "base/build_id.h"

#include <sys/types.h>

/* What a map record or /proc/PID/maps says. Any member but `pid` and `path` may be zero. */
struct mapped_file {
	pid_t pid;
	uint64_t start, end;
	const char *path; /* as the kernel gives it, with any " (deleted)" */
	uint64_t device, inode;
	uint64_t inode_generation; /* tells a new file from a deleted one with the same inode */
	struct build_id build_id;
};

/*
 * Remembers the roots of processes seen alive, a few descriptors in all, for the files of
 * processes that have exited. For one thread at a time.
 */
struct process_roots;
struct process_roots *process_roots_create(void);
void process_roots_destroy(struct process_roots *roots);

/* Notes a new process, which starts with its parent's root. It makes no system call. */
void process_roots_fork(struct process_roots *roots, pid_t pid, pid_t parent);

/*
 * The root of a process, or of its nearest ancestor that is known, or -1 if that is Kiln's own.
 * The descriptor belongs to `roots`, and lasts until the next call with it.
 */
int process_roots_foreign(struct process_roots *roots, pid_t pid);

/*
 * The very file that was mapped, even if it is deleted, replaced or a memfd. It is checked by
 * build ID if that is given, else by inode. Without privilege, a deleted library is what
 * process_image_open rebuilds. `roots` may be NULL.
 */
int mapped_file_open(const struct mapped_file *file, struct process_roots *roots);

/* The root folder of a live process, for root_open. It stays usable after the process exits. */
int process_root_open(pid_t pid);

/* Its mount namespace. While this is open, what is mounted under that root stays there too. */
int process_mounts_open(pid_t pid);

/* A regular file by its path under `root`. Callers check its owner with fstat if that matters. */
int root_open(int root, const char *path);

/* /proc/PID/maps spells paths in a chroot from the reader's root. The part inside, or NULL. */
const char *path_in_chroot(int root, const char *path);

/* The length of `path` without the " (deleted)" that the kernel may add. */
size_t mapped_path_length(const char *path);
