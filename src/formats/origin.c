#include "formats/origin.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>

enum { SECOND = 1000000000 };

static int64_t nanoseconds(struct timespec time)
{
	return CLAMP(time.tv_sec, 0, INT64_MAX / SECOND - 1) * SECOND + time.tv_nsec;
}

struct origin origin_of(const struct import *import)
{
	struct stat status;
	bool is_file =
		(import->path ? stat(import->path, &status) : fstat(STDIN_FILENO, &status)) == 0 &&
		S_ISREG(status.st_mode);
	return (struct origin){import->profile, is_file ? nanoseconds(status.st_mtim) : 0};
}

static bool names_this_host(const struct profile *profile)
{
	struct utsname here;
	return uname(&here) == 0 &&
	       strcmp(profile_string(profile, profile->info.host), here.nodename) == 0;
}

bool origin_is_this_machine(const struct origin *origin)
{
	const struct profile *profile = origin->profile;
	if (!profile->info.host)
		return origin->has_same_file;
	struct utsname here;
	return names_this_host(profile) && uname(&here) == 0 &&
	       strcmp(profile_string(profile, profile->info.kernel_release), here.release) == 0;
}

/*
 * The samples' clock counts from boot. If that was an earlier boot, this errs on the late side,
 * and so does the allowance for the clock's drift.
 */
static int64_t latest_date_of(uint64_t time)
{
	int64_t boot = (g_get_real_time() - g_get_monotonic_time()) * 1000;
	int64_t since_boot = (int64_t)MIN(time, INT64_MAX / 4);
	return boot + since_boot + since_boot / 1000 + (int64_t)2 * SECOND;
}

/* File systems give a freed inode to the next file, with another generation. */
static bool is_other_generation(const char *path, uint64_t generation)
{
	AUTO_CLOSE int fd = generation ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	union {
		long room;
		uint32_t value;
	} current = {0};
	return fd >= 0 && ioctl(fd, FS_IOC_GETVERSION, &current) == 0 &&
	       current.value != generation;
}

bool origin_has_file(struct origin *origin, const struct map_event *map, uint64_t time)
{
	struct stat status;
	if (!map->inode || map->path[0] != '/' || stat(map->path, &status) < 0 ||
	    !S_ISREG(status.st_mode) || status.st_ino != map->inode)
		return false;
	/* On overlayfs and btrfs the kernel reports another device than stat does. */
	bool same_device = status.st_dev == map->device;
	if (!same_device && origin->profile->info.host && !names_this_host(origin->profile))
		return false;
	int64_t changed = nanoseconds(status.st_mtim);
	if ((origin->saved_at && changed > origin->saved_at) ||
	    (!origin->saved_at && time && changed > latest_date_of(time)) ||
	    is_other_generation(map->path, map->inode_generation))
		return false;
	origin->has_same_file = true;
	return true;
}
