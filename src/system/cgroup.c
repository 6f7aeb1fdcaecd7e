#include "system/cgroup.h"

#include "base/cleanup.h"
#include "base/vec.h"
#include "system/text_file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>

struct hierarchy {
	char *mount; /* NULL if there is none */
	char *root;  /* the cgroup at `mount`; "" for the top */
};

static void hierarchy_deinit(struct hierarchy *hierarchy)
{
	g_free(hierarchy->mount);
	g_free(hierarchy->root);
}

static bool lists_perf_event(const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);
	return g_strv_contains((const char *const *)names, "perf_event");
}

/* A line is: ID PARENT DEVICE ROOT MOUNT OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static struct hierarchy hierarchy_find(void)
{
	struct hierarchy found = {0};
	g_autofree char *text = text_file_read("/proc/self/mountinfo");
	for (char *rest = text, *line; (line = text_next_line(&rest));) {
		bool v1 = strstr(line, " - cgroup ") && lists_perf_event(strrchr(line, ' ') + 1);
		if (!v1 && (found.mount || !strstr(line, " - cgroup2 ")))
			continue;
		g_auto(GStrv) fields = g_strsplit(line, " ", 6);
		if (g_strv_length(fields) < 6)
			continue;
		text_unescape_octal(fields[3], " \t\n\\");
		text_unescape_octal(fields[4], " \t\n\\");
		hierarchy_deinit(&found);
		found.root = g_strdup(strcmp(fields[3], "/") == 0 ? "" : fields[3]);
		found.mount = g_strdup(fields[4]);
		if (v1)
			break;
	}
	return found;
}

/* What follows `folder` in `path`, or NULL if `path` is not it or under it. */
static const char *path_below(const char *path, const char *folder)
{
	size_t size = strlen(folder);
	bool inside = strncmp(path, folder, size) == 0 && (!path[size] || path[size] == '/');
	return inside ? path + size : NULL;
}

static char *folder_of(const struct hierarchy *hierarchy, const char *path)
{
	return g_build_filename(hierarchy->mount, path_below(path, hierarchy->root) ?: path, NULL);
}

static char *path_of(const struct hierarchy *hierarchy, const char *folder)
{
	const char *below = path_below(folder, hierarchy->mount);
	if (!below)
		return NULL;
	return *below || *hierarchy->root ? g_strconcat(hierarchy->root, below, NULL)
					  : g_strdup("/");
}

void cgroup_for_each(void (*visit)(void *context, uint64_t id, const char *path), void *context)
{
	CLEANUP(hierarchy_deinit) struct hierarchy hierarchy = hierarchy_find();
	if (!hierarchy.mount)
		return;
	FTS *walk = fts_open((char *[]){hierarchy.mount, NULL},
			     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, NULL);
	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;
		g_autofree char *path = path_of(&hierarchy, entry->fts_path);
		visit(context, entry->fts_ino, path);
	}
	fts_close(walk);
}

struct search {
	uint64_t id;
	const char *last_part;
	GPtrArray *paths;
};

static void collect(void *context, uint64_t id, const char *path)
{
	struct search *search = context;
	if (id == search->id || g_strcmp0(strrchr(path, '/') + 1, search->last_part) == 0)
		g_ptr_array_add(search->paths, g_strdup(path));
}

static GPtrArray *search_paths(uint64_t id, const char *last_part)
{
	struct search search = {id, last_part, g_ptr_array_new_with_free_func(g_free)};
	cgroup_for_each(collect, &search);
	return search.paths;
}

static struct kiln_error *find_folder(const struct hierarchy *hierarchy, const char *name,
				      char **folder)
{
	g_autofree char *path = g_canonicalize_filename(name, "/");
	*folder = path_below(path, hierarchy->mount) ? g_strdup(path) : folder_of(hierarchy, path);
	if (g_file_test(*folder, G_FILE_TEST_IS_DIR))
		return NULL;
	g_autoptr(GPtrArray) paths = search_paths(0, name);
	if (paths->len == 0)
		return error_advise(error_new(KILN_ERROR_NOT_FOUND, "no cgroup '%s' under %s", name,
					      hierarchy->mount),
				    "/proc/PID/cgroup shows the cgroup of a process.");
	if (paths->len > 1)
		return error_new(
			KILN_ERROR_USAGE,
			"%u cgroups are named '%s', such as %s and %s; give the whole path",
			paths->len, name, (char *)paths->pdata[0], (char *)paths->pdata[1]);
	g_free(*folder);
	*folder = folder_of(hierarchy, paths->pdata[0]);
	return NULL;
}

struct kiln_error *cgroup_open(const char *name, int *fd, char **path)
{
	if (!*name)
		return error_new(KILN_ERROR_USAGE, "the name of the cgroup is empty");
	CLEANUP(hierarchy_deinit) struct hierarchy hierarchy = hierarchy_find();
	if (!hierarchy.mount)
		return error_advise(
			error_new(KILN_ERROR_UNSUPPORTED, "no cgroup hierarchy has perf events"),
			"Mount one with: sudo mount -t cgroup2 none /sys/fs/cgroup");
	g_autofree char *folder = NULL;
	TRY(find_folder(&hierarchy, name, &folder));
	*fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return error_errno(errno, "cannot open %s", folder);
	if (path) {
		g_autofree char *canonical = g_canonicalize_filename(folder, "/");
		*path = path_of(&hierarchy, canonical);
	}
	return NULL;
}

/* A line is NUMBER:CONTROLLERS:PATH, where v2 has no controllers. */
char *cgroup_of_thread(pid_t pid, pid_t tid)
{
	g_autofree char *text = text_file_read("/proc/%d/task/%d/cgroup", pid, tid);
	const char *unified = NULL;
	for (char *rest = text, *line; (line = text_next_line(&rest));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (line && lists_perf_event(controllers))
			return g_strdup(line);
		if (line && !*controllers)
			unified = line;
	}
	return g_strdup(unified);
}

uint64_t cgroup_id(const char *path)
{
	CLEANUP(hierarchy_deinit) struct hierarchy hierarchy = hierarchy_find();
	g_autofree char *folder = hierarchy.mount ? folder_of(&hierarchy, path) : NULL;
	struct stat status;
	return folder && stat(folder, &status) == 0 ? status.st_ino : 0;
}

char *cgroup_path(uint64_t id)
{
	enum { FILEID_KERNFS = 0xfe }; /* such a handle is the id itself */
	CLEANUP(hierarchy_deinit) struct hierarchy hierarchy = hierarchy_find();
	if (!hierarchy.mount)
		return NULL;
	g_autofree struct file_handle *handle = g_malloc(sizeof *handle + sizeof id);
	*handle = (struct file_handle){.handle_bytes = sizeof id, .handle_type = FILEID_KERNFS};
	memcpy(handle->f_handle, &id, sizeof id);
	AUTO_CLOSE int mount = open(hierarchy.mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSE int fd = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	if (fd >= 0) {
		g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
		g_autofree char *folder = g_file_read_link(link, NULL);
		return folder ? path_of(&hierarchy, folder) : NULL;
	}
	if (errno == ESTALE)
		return NULL;
	g_autoptr(GPtrArray) paths = search_paths(id, NULL);
	return paths->len ? g_strdup(paths->pdata[0]) : NULL;
}
