#include "system/process_files.h"

#include "base/build_id_note.h"
#include "base/cleanup.h"
#include "base/intern.h"
#include "system/process.h"
#include "system/process_image.h"
#include "system/process_maps.h"
#include "system/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

enum { MAX_ROOTS = 16, MAX_ANCESTORS = 32, PROC_PATH_SIZE = 96 };

struct known_root {
	int fd;
	uint64_t serial; /* from 1; its slot is this modulo MAX_ROOTS */
	uint64_t mount, inode;
};

struct process_roots {
	struct id_map parents, serials; /* by pid */
	struct known_root known[MAX_ROOTS];
	uint64_t last_serial;
};

struct process_roots *process_roots_create(void)
{
	return g_new0(struct process_roots, 1);
}

void process_roots_destroy(struct process_roots *roots)
{
	if (!roots)
		return;
	for (size_t i = 0; i < MAX_ROOTS; i++)
		if (roots->known[i].serial)
			close(roots->known[i].fd);
	id_map_deinit(&roots->parents);
	id_map_deinit(&roots->serials);
	g_free(roots);
}

void process_roots_fork(struct process_roots *roots, pid_t pid, pid_t parent)
{
	*id_map_at(&roots->parents, pid) = parent;
}

/* Takes over `fd`, and returns the serial of its root. */
static uint64_t remember_root(struct process_roots *roots, int fd)
{
	struct statx status = {0};
	(void)statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status);
	for (size_t i = 0; i < MAX_ROOTS && (status.stx_mask & STATX_MNT_ID); i++) {
		const struct known_root *root = &roots->known[i];
		if (root->serial && root->mount == status.stx_mnt_id &&
		    root->inode == status.stx_ino) {
			close(fd);
			return root->serial;
		}
	}
	struct known_root *root = &roots->known[++roots->last_serial % MAX_ROOTS];
	if (root->serial)
		close(root->fd);
	*root = (struct known_root){fd, roots->last_serial, status.stx_mnt_id, status.stx_ino};
	return root->serial;
}

/* The root that `pid` has, or had when last seen, or NULL. */
static const struct known_root *root_of(struct process_roots *roots, pid_t pid)
{
	int fd = process_root_open(pid);
	if (fd >= 0)
		*id_map_at(&roots->serials, pid) = remember_root(roots, fd);
	const uint64_t *serial = id_map_find(&roots->serials, pid);
	const struct known_root *root = serial ? &roots->known[*serial % MAX_ROOTS] : NULL;
	return root && root->serial == *serial ? root : NULL;
}

static bool is_own_root(const struct known_root *root)
{
	struct statx own;
	return statx(AT_FDCWD, "/", AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &own) == 0 &&
	       (own.stx_mask & STATX_MNT_ID) && root->mount == own.stx_mnt_id &&
	       root->inode == own.stx_ino;
}

int process_roots_foreign(struct process_roots *roots, pid_t pid)
{
	for (int depth = 0; pid > 0 && depth < MAX_ANCESTORS; depth++) {
		const struct known_root *root = root_of(roots, pid);
		if (root)
			return is_own_root(root) ? -1 : root->fd;
		const uint64_t *parent = id_map_find(&roots->parents, pid);
		pid = parent ? (pid_t)*parent : 0;
	}
	return -1;
}

int process_root_open(pid_t pid)
{
	char path[PROC_PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/root", process_live_thread(pid));
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

int process_mounts_open(pid_t pid)
{
	char path[PROC_PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/ns/mnt", process_live_thread(pid));
	return open(path, O_RDONLY | O_CLOEXEC);
}

static int fail(int errnum)
{
	errno = errnum;
	return -1;
}

/* Files such as /proc/kmsg and trace_pipe pass for regular, but reading them blocks or consumes. */
static bool is_plain_file(int handle)
{
	struct stat status;
	struct statfs system;
	return fstat(handle, &status) == 0 && S_ISREG(status.st_mode) &&
	       fstatfs(handle, &system) == 0 && system.f_type != PROC_SUPER_MAGIC &&
	       system.f_type != SYSFS_MAGIC && system.f_type != TRACEFS_MAGIC &&
	       system.f_type != DEBUGFS_MAGIC;
}

/* Opens for reading what an O_PATH descriptor names, and closes that. Passes -1 on. */
static int open_handle(int handle)
{
	if (handle < 0)
		return -1;
	char path[PROC_PATH_SIZE];
	snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
	/* Without O_NONBLOCK, a lease on the file would hold up the open. */
	int fd = is_plain_file(handle) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
				       : fail(EINVAL);
	close(handle);
	return fd;
}

int root_open(int root, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
			       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	int handle, tries = 8; /* a rename anywhere during the walk of ".." gives EAGAIN */
	do
		handle = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
	while (handle < 0 && errno == EAGAIN && --tries);
	return open_handle(handle);
}

size_t mapped_path_length(const char *path)
{
	static const char mark[] = " (deleted)";
	return strlen(path) - (g_str_has_suffix(path, mark) ? sizeof mark - 1 : 0);
}

/* On overlayfs and btrfs, fstat and a mapping give different numbers for one file. */
static bool maps_as(int fd, const struct mapped_file *file)
{
	void *address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	if (address == MAP_FAILED)
		return false;
	CLEANUP(process_maps_deinit) struct process_maps maps = {0};
	kiln_error_free(process_maps_read(getpid(), &maps));
	munmap(address, 1);
	vec_for_each (map, &maps.maps)
		if (map->start <= (uintptr_t)address && (uintptr_t)address < map->end)
			return map->inode == file->inode && map->device == file->device;
	return false;
}

static bool is_same_file(int fd, const struct mapped_file *file)
{
	if (file->build_id.size) {
		struct build_id id = build_id_from_file(fd);
		return build_id_equal(&id, &file->build_id);
	}
	if (!file->inode)
		return true;
	long generation = 0;
	if (file->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
	    (uint32_t)generation != (uint32_t)file->inode_generation)
		return false;
	struct stat status;
	return (fstat(fd, &status) == 0 && status.st_ino == file->inode &&
		(!file->device || status.st_dev == file->device)) ||
	       maps_as(fd, file);
}

static int verified(int fd, const struct mapped_file *file)
{
	if (fd < 0 || is_same_file(fd, file))
		return fd;
	close(fd);
	return fail(ESTALE);
}

/* Through one of the links in /proc/TID that lead to a file whatever its name. */
static int open_link(pid_t tid, const char *link, const struct mapped_file *file)
{
	char path[PROC_PATH_SIZE];
	snprintf(path, sizeof path, "/proc/%d/%s", tid, link);
	return verified(open_handle(open(path, O_PATH | O_CLOEXEC)), file);
}

/* map_files takes privilege. Without it, the executable and open descriptors are the way in. */
static int open_nameless(pid_t tid, const struct mapped_file *file)
{
	int fd = open_link(tid, "exe", file);
	if (fd >= 0)
		return fd;
	g_auto(GStrv) numbers = folder_names("/proc/%d/fd", tid);
	for (char **number = numbers; fd < 0 && *number; number++) {
		g_autofree char *path = g_strdup_printf("/proc/%d/fd/%s", tid, *number);
		g_autofree char *target = g_file_read_link(path, NULL);
		if (target && strncmp(target, file->path, mapped_path_length(file->path)) == 0)
			fd = open_link(tid, strstr(path, "fd/"), file);
	}
	return fd;
}

static int open_by_path(int root, const char *path, const struct mapped_file *file)
{
	int fd = verified(root_open(root, path), file);
	if (fd >= 0 || !path[mapped_path_length(path)])
		return fd;
	/* An upgrade may have put the same build in its place. */
	g_autofree char *name = g_strndup(path, mapped_path_length(path));
	return verified(root_open(root, name), file);
}

const char *path_in_chroot(int root, const char *path)
{
	char link[PROC_PATH_SIZE];
	snprintf(link, sizeof link, "/proc/self/fd/%d", root);
	g_autofree char *prefix = g_file_read_link(link, NULL);
	return prefix && g_str_has_prefix(path, prefix) && path[strlen(prefix)] == '/'
		       ? path + strlen(prefix)
		       : NULL;
}

static int open_in_chroot(int root, const struct mapped_file *file)
{
	const char *path = path_in_chroot(root, file->path);
	return path ? open_by_path(root, path, file) : fail(ENOENT);
}

/* The file was mapped under a root that the process has left, or the process is gone. */
static int open_in_inherited_root(const struct mapped_file *file, struct process_roots *roots)
{
	pid_t pid = file->pid;
	uint64_t tried = 0;
	for (int depth = 0; roots && pid > 0 && depth < MAX_ANCESTORS; depth++) {
		const struct known_root *root = root_of(roots, pid);
		if (root && root->serial != tried) {
			tried = root->serial;
			int fd = open_by_path(root->fd, file->path, file);
			if (fd >= 0)
				return fd;
		}
		const uint64_t *parent = id_map_find(&roots->parents, pid);
		pid = parent ? (pid_t)*parent : 0;
	}
	AUTO_CLOSE int own = open("/", O_PATH | O_CLOEXEC);
	return open_by_path(own, file->path, file);
}

int mapped_file_open(const struct mapped_file *file, struct process_roots *roots)
{
	if (file->path[0] != '/')
		return fail(ENOENT);
	if (roots)
		(void)root_of(roots, file->pid);
	pid_t tid = process_live_thread(file->pid);
	char link[48];
	snprintf(link, sizeof link, "map_files/%" PRIx64 "-%" PRIx64, file->start, file->end);
	int fd = open_link(tid, link, file);
	if (fd >= 0)
		return fd;
	AUTO_CLOSE int root = process_root_open(tid);
	if (root >= 0 && (fd = open_by_path(root, file->path, file)) < 0)
		fd = open_in_chroot(root, file);
	/* The other ways can lead to any file, so they need something to check it by. */
	if (fd >= 0 || (!file->build_id.size && !file->inode))
		return fd;
	if (root >= 0 && (fd = open_nameless(tid, file)) >= 0)
		return fd;
	fd = open_in_inherited_root(file, roots);
	if (fd >= 0 || root < 0 || geteuid() == 0 || !file->path[mapped_path_length(file->path)])
		return fd;
	/* A library that was replaced under a running process, as an upgrade does. */
	fd = process_image_open(tid, file->start);
	return file->build_id.size ? verified(fd, file) : fd;
}
