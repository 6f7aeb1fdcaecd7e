#include "system/tracefs.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

const char *tracefs_mount(void)
{
	static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};
	struct statfs system;
	for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
		if (statfs(places[i], &system) == 0 && system.f_type == TRACEFS_MAGIC)
			return places[i];
	return NULL;
}

int tracefs_open(void)
{
	const char *mount = tracefs_mount();
	if (mount)
		return open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}
