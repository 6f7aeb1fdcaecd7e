#include "system/process_memory.h"

#include "base/cleanup.h"
#include "system/process.h"

#include <fcntl.h>

static bool read_through(pid_t thread, uint64_t address, void *buffer, size_t size)
{
	char path[32];
	g_snprintf(path, sizeof path, "/proc/%d/mem", thread);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, buffer, size, (off_t)address) == (ssize_t)size;
}

bool process_memory_read(pid_t pid, uint64_t address, void *buffer, size_t size)
{
	if (read_through(pid, address, buffer, size))
		return true;
	pid_t thread = process_live_thread(pid);
	return thread != pid && read_through(thread, address, buffer, size);
}
