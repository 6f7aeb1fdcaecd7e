#include "symbolize/kernel_files.h"

#include "binary/search.h"
#include "system/kernel.h"

#include <fts.h>

/* Takes over `path`. */
static struct binary *try_path(const struct kernel_files *files, char *path,
			       const struct build_id *id)
{
	struct binary *binary = store_try_path(files->store, path);
	g_free(path);
	return binary && build_id_equal(id, &binary_header(binary)->build_id) ? binary : NULL;
}

static struct binary *find_image(const struct kernel_files *files, const struct build_id *id)
{
	/* Each is a text before and a text after the release. */
	static const char *const places[][2] = {
		{"boot/vmlinux-", ""},
		{"boot/vmlinux-", ".debug"},
		{"lib/modules/", "/vmlinux"},
		{"lib/modules/", "/build/vmlinux"},
		{"vmlinux-", ""},
	};
	for (char **dir = files->store->debug_dirs;; dir++) {
		const char *root = *dir ?: files->store->symfs;
		struct binary *binary = try_path(files, g_strconcat(root, "/vmlinux", NULL), id);
		for (size_t i = 0; !binary && i < G_N_ELEMENTS(places); i++)
			binary = try_path(files,
					  g_strconcat(root, "/", places[i][0], files->release,
						      places[i][1], NULL),
					  id);
		if (binary || !*dir)
			return binary;
	}
}

/* Takes over `folder`. */
static void list_modules(GPtrArray *paths, char *folder, int depth)
{
	FTS *walk = fts_open((char *[]){folder, NULL},
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_level >= depth)
			fts_set(walk, entry, FTS_SKIP);
		if (strstr(entry->fts_name, ".ko"))
			g_ptr_array_add(paths, g_strdup(entry->fts_path));
	}
	if (walk)
		fts_close(walk);
	g_free(folder);
}

static GPtrArray *list_modules_under(const struct kernel_files *files, char *const *roots)
{
	enum { MAX_DEPTH = 16 };
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	for (; *roots; roots++) {
		list_modules(paths, g_strconcat(*roots, "/", NULL), 1);
		if (*files->release)
			list_modules(paths,
				     g_strconcat(*roots, "/lib/modules/", files->release, NULL),
				     MAX_DEPTH);
	}
	return paths;
}

/* The kernel knows "snd-hda.ko.xz" as "[snd_hda]". */
static bool is_file_of(const char *path, const char *name)
{
	const char *file = strrchr(path, '/') + 1;
	for (name += *name == '['; *name && (*name == *file || (*name == '_' && *file == '-'));
	     name++)
		file++;
	return *name == ']' && g_str_has_prefix(file, ".ko");
}

static struct binary *find_among(const struct kernel_files *files, const GPtrArray *paths,
				 const char *name, const struct build_id *id)
{
	struct binary *binary = NULL;
	for (size_t i = 0; !binary && i < paths->len; i++)
		if (is_file_of(paths->pdata[i], name))
			binary = try_path(files, g_strdup(paths->pdata[i]), id);
	return binary;
}

static struct binary *find_module(struct kernel_files *files, const char *name, const char *path,
				  const struct build_id *id, enum kernel_search effort)
{
	if (!files->debug_modules)
		files->debug_modules = list_modules_under(files, files->store->debug_dirs);
	struct binary *binary = find_among(files, files->debug_modules, name, id);
	if (!binary && path[0] == '/')
		binary = binary_store_find(files->store, path, id);
	if (binary || effort < KERNEL_SEARCH_INSTALLED)
		return binary;
	if (!files->installed_modules)
		files->installed_modules =
			list_modules_under(files, (char *[]){files->store->symfs, NULL});
	return find_among(files, files->installed_modules, name, id);
}

/* A vmlinux starts with _text. A module's start-up code is loaded apart from the rest. */
static void find_code(struct kernel_file *file, bool is_image)
{
	uint64_t start = UINT64_MAX, end = 0;
	vec_for_each (section, &file->binary->sections) {
		if (!elf_section_is_code(section) || g_str_has_prefix(section->name, ".init"))
			continue;
		if (strcmp(section->name, ".head.text") == 0 || strcmp(section->name, ".text") == 0)
			start = MIN(start, section->address);
		end = MAX(end, section->address + section->size);
	}
	file->base = is_image ? start : 0;
	file->size = end > file->base ? end - file->base : 0;
}

struct kernel_file kernel_files_find(struct kernel_files *files, const char *name, const char *path,
				     const struct build_id *id, enum kernel_search effort)
{
	struct kernel_file file = {0};
	if (!id->size)
		return file;
	bool is_image = strcmp(name, KERNEL_IMAGE_NAME) == 0;
	file.binary = is_image ? find_image(files, id) : find_module(files, name, path, id, effort);
	if (!file.binary)
		file.binary = search_by_build_id(files->store, id);
	if (!file.binary && effort == KERNEL_SEARCH_SERVERS)
		file.binary = search_servers(files->store, id, DEBUGINFOD_DEBUG_FILE);
	if (file.binary)
		find_code(&file, is_image);
	return file;
}

void kernel_files_deinit(struct kernel_files *files)
{
	g_clear_pointer(&files->debug_modules, g_ptr_array_unref);
	g_clear_pointer(&files->installed_modules, g_ptr_array_unref);
}
