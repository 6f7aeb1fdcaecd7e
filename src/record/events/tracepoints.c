#include "record/events/tracepoints.h"

#include "base/cleanup.h"
#include "system/permissions.h"
#include "system/text_file.h"
#include "system/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

static struct kiln_error *unreadable(int errnum)
{
	return permission_advise(error_errno(errnum, "cannot read the kernel's tracepoints"),
				 ACCESS_TRACEPOINTS);
}

struct kiln_error *tracepoints_match(const char *pattern, char ***names)
{
	AUTO_CLOSE int tracefs = tracefs_open();
	if (tracefs < 0 || faccessat(tracefs, "events", R_OK, AT_EACCESS) != 0)
		return unreadable(errno);
	g_auto(GStrv) parts = g_strsplit(pattern, ":", 2);
	g_autoptr(GStrvBuilder) found = g_strv_builder_new();
	g_auto(GStrv) systems = folder_names("/proc/self/fd/%d/events", tracefs);
	for (char **system = systems; *system && g_strv_length(parts) == 2; system++) {
		/* The ftrace system holds the tracer's own record formats, not tracepoints. */
		if (fnmatch(parts[0], *system, 0) != 0 ||
		    (strcmp(*system, "ftrace") == 0 && strcmp(parts[0], "ftrace") != 0))
			continue;
		g_auto(GStrv) events = folder_names("/proc/self/fd/%d/events/%s", tracefs, *system);
		for (char **event = events; *event; event++) {
			g_autofree char *name = g_strconcat(*system, ":", *event, NULL);
			if (fnmatch(parts[1], *event, 0) == 0 && strcmp(*event, "enable") != 0 &&
			    strcmp(*event, "filter") != 0)
				g_strv_builder_add(found, name);
		}
	}
	*names = g_strv_builder_end(found);
	return NULL;
}

struct kiln_error *tracepoint_id(const char *name, uint64_t *id)
{
	AUTO_CLOSE int tracefs = tracefs_open();
	if (tracefs < 0)
		return unreadable(errno);
	g_autofree char *folder = g_strdelimit(g_strdup(name), ":", '/');
	int64_t number = text_file_number(-1, "/proc/self/fd/%d/events/%s/id", tracefs, folder);
	*id = number;
	return number < 0 ? unreadable(errno) : NULL;
}
