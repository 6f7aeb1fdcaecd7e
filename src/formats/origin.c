#include "formats/origin.h"

#include "base/cleanup.h"
#include "system/process_files.h"

#include <sys/stat.h>
#include <sys/utsname.h>

enum { SECOND = 1000000000 };

static int64_t nanoseconds(struct timespec time)
{
	return CLAMP(time.tv_sec, 0, INT64_MAX / SECOND - 1) * SECOND + time.tv_nsec;
}

struct origin origin_of(const struct import *import)
{
	return (struct origin){import->profile, nanoseconds(import->saved_at)};
}

bool origin_is_this_machine(const struct origin *origin)
{
	const struct profile *profile = origin->profile;
	if (!profile->info.host)
		return origin->has_same_file;
	struct utsname here;
	return uname(&here) == 0 &&
	       strcmp(profile_string(profile, profile->info.host), here.nodename) == 0 &&
	       strcmp(profile_string(profile, profile->info.kernel_release), here.release) == 0;
}

/*
 * Unless the recording gives a date, the samples' clock is taken to count from boot. If that was an
 * earlier boot, this errs on the late side, and so does the allowance for the clock's drift.
 */
static int64_t latest_date_of(const struct origin *origin, uint64_t time)
{
	int64_t since_boot = (int64_t)MIN(time, INT64_MAX / 4);
	if (origin->date)
		return (int64_t)MIN(origin->date +
					    (MAX(time, origin->date_time) - origin->date_time),
				    INT64_MAX);
	int64_t boot = (g_get_real_time() - g_get_monotonic_time()) * 1000;
	return boot + since_boot + since_boot / 1000 + (int64_t)2 * SECOND;
}

bool origin_has_file(struct origin *origin, const struct map_event *map, uint64_t time)
{
	if (!map->inode || map->path[0] != '/')
		return false;
	struct mapped_file file = {
		.pid = getpid(),
		.path = map->path,
		.device = map->device,
		.inode = map->inode,
		.inode_generation = map->inode_generation,
	};
	AUTO_CLOSE int fd = mapped_file_open(&file, NULL);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return false;
	/* A file that is overwritten in place keeps its inode, and a copy of a recording is newer
	 * than it. */
	int64_t deadline = origin->saved_at ?: INT64_MAX;
	time = time ?: origin->first_time;
	if ((time || origin->date) && !is_jitdump_path(map->path))
		deadline = MIN(deadline, latest_date_of(origin, time));
	if (nanoseconds(status.st_mtim) > deadline)
		return false;
	origin->has_same_file = true;
	return true;
}
