#include "binary/search.h"

#include "base/cleanup.h"
#include "binary/dwarf/split.h"

#include <libdeflate.h>

#define ADD_PATH(paths, ...) g_ptr_array_add(paths, g_build_filename(__VA_ARGS__, NULL))

static GPtrArray *new_paths(void)
{
	return g_ptr_array_new_with_free_func(g_free);
}

static char **finish_paths(GPtrArray *paths)
{
	g_ptr_array_add(paths, NULL);
	return (char **)g_ptr_array_free(paths, false);
}

/* Debug files are beside the real file, not beside a link to it. */
static char *real_path(const struct binary *binary)
{
	char *path = binary->foreign ? NULL : realpath(binary->header.path, NULL);
	return path ? path : g_strdup(binary->header.path);
}

static char *real_folder(const struct binary *binary)
{
	g_autofree char *path = real_path(binary);
	return g_path_get_dirname(path);
}

static void add_build_id_paths(GPtrArray *paths, const char *root, const struct build_id *id,
			       const char *suffix)
{
	/* perf pads ids of 8 and 16 bytes with zeros. */
	for (struct build_id cut = *id; cut.size > 1; cut.size = cut.size > 16 ? 16 : 8) {
		char text[BUILD_ID_TEXT_SIZE];
		build_id_to_text(&cut, text);
		if (memcmp(cut.bytes + cut.size, (uint8_t[BUILD_ID_MAX]){0},
			   BUILD_ID_MAX - cut.size) != 0)
			break;
		g_ptr_array_add(paths, g_strdup_printf("%s/.build-id/%.2s/%s%s", root, text,
						       text + 2, suffix));
		if (cut.size <= 8)
			break;
	}
}

static void add_perf_cache_paths(GPtrArray *paths, const struct build_id *id, const char *name)
{
	const char *folder = g_getenv("PERF_BUILDID_DIR"), *home = g_getenv("HOME");
	g_autofree char *usual = home ? g_build_filename(home, ".debug", NULL) : NULL;
	if (folder || usual)
		add_build_id_paths(paths, folder ? folder : usual, id, name);
}

static void add_debug_file_paths(GPtrArray *paths, const struct binary_store *store,
				 const struct build_id *id)
{
	for (char **dir = store->debug_dirs; *dir; dir++)
		add_build_id_paths(paths, *dir, id, ".debug");
	add_perf_cache_paths(paths, id, "/debug");
}

/* DWARF 5 has a section for the identity of a shared file, which dwz then gives no note. */
static struct build_id identity(struct binary *file)
{
	struct cursor sup =
		cursor_over(binary_section(file, ".debug_sup").bytes, file->header.swap);
	cursor_skip(&sup, 2);
	if (!cursor_u8(&sup))
		return file->header.build_id;
	cursor_string(&sup);
	return build_id_from_bytes(cursor_bytes(&sup, cursor_uleb(&sup)));
}

static bool is_under(const char *path, const char *folder, const char *subfolder)
{
	g_autofree char *prefix = g_build_filename(folder, subfolder, "/", NULL);
	return *folder && g_str_has_prefix(path, prefix) &&
	       !strstr(path + strlen(prefix) - 1, "/../");
}

/* Whether a path that was made from what `source` says may be tried in Kiln's own root. */
static bool may_follow(const struct binary *source, const char *path)
{
	const struct binary_store *store = source->store;
	if (!source->foreign || is_under(path, store->symfs, ""))
		return true;
	for (size_t i = 0; store->debug_dirs[i]; i++)
		if (is_under(path, store->debug_dirs[i], i < store->user_dirs ? "" : ".build-id"))
			return true;
	return false;
}

/* `source` is the file that the path comes from, or NULL for one made from a build ID alone. */
static struct binary *try_path(struct binary_store *store, const struct binary *source,
			       const struct file_opener *opener, const char *path)
{
	if (!opener)
		return !source || may_follow(source, path) ? store_try_path(store, path) : NULL;
	AUTO_CLOSE int fd = opener->open(opener->context, path);
	return fd < 0 ? NULL : store_try_file(store, fd, path, false);
}

static struct binary *first_match(struct binary_store *store, const struct binary *source,
				  const struct file_opener *opener, const GPtrArray *paths,
				  const struct build_id *id)
{
	for (size_t i = 0; i < paths->len; i++) {
		struct binary *file = try_path(store, source, opener, paths->pdata[i]);
		struct build_id its = file ? identity(file) : (struct build_id){0};
		if (build_id_equal(id, &its))
			return file;
	}
	return NULL;
}

struct binary *search_by_build_id(struct binary_store *store, const struct build_id *id)
{
	g_autoptr(GPtrArray) paths = new_paths();
	for (char **dir = store->debug_dirs; *dir; dir++)
		add_build_id_paths(paths, *dir, id, "");
	add_perf_cache_paths(paths, id, "/elf");
	add_perf_cache_paths(paths, id, "/vdso");
	add_debug_file_paths(paths, store, id);
	return first_match(store, NULL, NULL, paths, id);
}

struct binary *search_servers(struct binary_store *store, const struct build_id *id,
			      enum debuginfod_kind kind)
{
	g_autofree char *path = id->size && !id->from_content
					? debuginfod_fetch(store->debuginfod, id, kind)
					: NULL;
	struct binary *file = path ? store_try_path(store, path) : NULL;
	return file && build_id_equal(id, &file->header.build_id) ? file : NULL;
}

static void add_to_crc(void *context, struct bytes piece)
{
	uint32_t *crc = context;
	*crc = libdeflate_crc32(*crc, piece.data, piece.size);
}

/* In gdb's order, and straight in each debug folder. */
static void add_named_paths(GPtrArray *paths, const struct binary *binary, const char *name)
{
	const struct binary_store *store = binary->store;
	g_autofree char *folder = real_folder(binary);
	g_autofree char *root = *store->symfs ? realpath(store->symfs, NULL) : NULL;
	const char *inside =
		root && g_str_has_prefix(folder, root) ? folder + strlen(root) : folder;
	ADD_PATH(paths, folder, name);
	ADD_PATH(paths, folder, ".debug", name);
	for (char **dir = store->debug_dirs; *dir; dir++) {
		ADD_PATH(paths, *dir, inside, name);
		ADD_PATH(paths, *dir, name);
	}
}

static bool has_dwarf(struct binary *binary)
{
	return elf_find_section(binary, ".debug_info", NULL);
}

static struct binary *follow_debug_link(struct binary *binary, const struct file_opener *opener)
{
	struct cursor link =
		cursor_over(binary_section(binary, ".gnu_debuglink").bytes, binary->header.swap);
	const char *name = cursor_string(&link);
	cursor_skip(&link, -cursor_offset(&link) % 4);
	uint32_t wanted_crc = cursor_u32(&link);
	if (link.failed)
		return NULL;
	g_autoptr(GPtrArray) paths = new_paths();
	add_named_paths(paths, binary, name);
	const struct binary *stale = NULL;
	for (size_t i = 0; i < paths->len; i++) {
		struct binary *file = try_path(binary->store, binary, opener, paths->pdata[i]);
		if (!file || file == binary)
			continue;
		const struct build_id *own = &binary->header.build_id,
				      *its = &file->header.build_id;
		if (own->from_content || its->from_content || build_id_equal(own, its)) {
			uint32_t crc = 0;
			image_stream(&file->image, SIZE_MAX, add_to_crc, &crc);
			if (crc == wanted_crc)
				return file;
		}
		stale = file;
	}
	if (stale)
		binary_warn(binary, "not using %s: its build ID or CRC does not match %s",
			    stale->header.path, binary->header.path);
	return NULL;
}

/* A copy from before stripping, or a debug file, that has the binary's name and its build ID. */
static struct binary *find_namesake(struct binary *binary, const struct file_opener *opener)
{
	g_autofree char *name = g_path_get_basename(binary->header.path);
	g_autofree char *debug_name = g_strconcat(name, ".debug", NULL);
	g_autoptr(GPtrArray) paths = new_paths();
	add_named_paths(paths, binary, debug_name);
	add_named_paths(paths, binary, name);
	for (size_t i = 0; i < paths->len; i++) {
		struct binary *file = try_path(binary->store, binary, opener, paths->pdata[i]);
		if (file && file != binary && elf_section_of_type(file, SHT_SYMTAB) &&
		    build_id_equal(&file->header.build_id, &binary->header.build_id))
			return file;
	}
	return NULL;
}

static struct binary *search_debug_file(struct binary *binary, const struct file_opener *opener)
{
	if (!binary->store || has_dwarf(binary))
		return NULL;
	const struct build_id *id = &binary->header.build_id;
	if (id->from_content)
		return follow_debug_link(binary, opener);
	g_autoptr(GPtrArray) paths = new_paths();
	add_debug_file_paths(paths, binary->store, id);
	struct binary *file = first_match(binary->store, NULL, opener, paths, id);
	if (!file || file == binary)
		file = follow_debug_link(binary, opener);
	return file ? file : find_namesake(binary, opener);
}

static void *find_debug_file(struct binary *binary)
{
	struct binary *file = binary->debug_file_in_root;
	file = file ? file : search_debug_file(binary, NULL);
	if (file)
		elf_depend_on(binary, file);
	return file;
}

struct binary *binary_debug_file(struct binary *binary)
{
	return binary_part(binary, PART_DEBUG_FILE, find_debug_file, NULL);
}

static void *find_dwarf_file(struct binary *binary)
{
	struct binary *file = has_dwarf(binary) ? binary : binary_debug_file(binary);
	if (binary->store && (!file || !has_dwarf(file)))
		file = search_servers(binary->store, &binary->header.build_id,
				      DEBUGINFOD_DEBUG_FILE);
	return file && has_dwarf(file) ? file : NULL;
}

struct binary *binary_dwarf_file(struct binary *binary)
{
	return binary_part(binary, PART_DWARF_FILE, find_dwarf_file, NULL);
}

/* Returns the path by which `file` knows dwz's shared file, or NULL if it has none. */
static const char *read_supplement_link(struct binary *file, struct build_id *id)
{
	bool swap = file->header.swap;
	struct cursor link = cursor_over(binary_section(file, ".gnu_debugaltlink").bytes, swap);
	bool standard = !cursor_left(&link);
	if (standard) {
		link = cursor_over(binary_section(file, ".debug_sup").bytes, swap);
		cursor_skip(&link, 3);
	}
	const char *path = cursor_string(&link);
	*id = build_id_from_bytes(
		cursor_bytes(&link, standard ? cursor_uleb(&link) : cursor_left(&link)));
	return link.failed || !id->size ? NULL : path;
}

static struct binary *find_supplement(struct binary *file, const char *path,
				      const struct build_id *id, const struct file_opener *opener)
{
	struct binary_store *store = file->store;
	g_autofree char *folder = real_folder(file), *name = g_path_get_basename(path);
	g_autoptr(GPtrArray) paths = new_paths();
	ADD_PATH(paths, *path == '/' ? store->symfs : folder, path);
	const char *shared = strstr(path, "/.dwz/");
	for (char **dir = store->debug_dirs; shared && *dir; dir++)
		ADD_PATH(paths, *dir, shared);
	add_debug_file_paths(paths, store, id);
	add_named_paths(paths, file, name);
	return first_match(store, file, opener, paths, id);
}

struct binary *search_supplement(struct binary *file)
{
	struct build_id id;
	const char *path = read_supplement_link(file, &id);
	struct binary *found = file->supplement_in_root;
	if (found || !path)
		return found;
	found = find_supplement(file, path, &id, NULL)
			?: search_servers(file->store, &id, DEBUGINFOD_DEBUG_FILE);
	if (!found)
		binary_warn(file,
			    "%s shares debug data with %s, which is missing or does not match; "
			    "--debug-dir says where else to look",
			    file->header.path, path);
	return found;
}

char **search_split_paths(struct binary *binary, const char *folder, const char *name)
{
	GPtrArray *paths = new_paths();
	g_autofree char *built = g_build_filename(*name == '/' ? "" : folder, name, NULL);
	g_autofree char *beside = real_folder(binary), *last = g_path_get_basename(name);
	if (*binary->store->symfs)
		ADD_PATH(paths, binary->store->symfs, built);
	ADD_PATH(paths, built);
	ADD_PATH(paths, beside, name);
	for (char **dir = binary->store->debug_dirs; *dir; dir++)
		ADD_PATH(paths, *dir, name);
	add_named_paths(paths, binary, last);
	return finish_paths(paths);
}

struct binary *search_split_file(struct binary *binary, const struct file_opener *opener,
				 const char *path)
{
	if (!opener && !may_follow(binary, path))
		return NULL;
	struct stat status;
	AUTO_CLOSE int fd =
		opener ? opener->open(opener->context, path) : open_regular_file(path, &status);
	return fd < 0 ? NULL : store_try_file(binary->store, fd, path, true);
}

static struct binary *find_package(struct binary *binary, struct binary *debug_file,
				   const struct file_opener *opener)
{
	g_autoptr(GPtrArray) paths = new_paths();
	struct binary *files[] = {binary, debug_file};
	for (size_t i = 0; i < G_N_ELEMENTS(files) && files[i]; i++) {
		g_autofree char *path = real_path(files[i]), *name = g_path_get_basename(path);
		if (g_str_has_suffix(name, ".debug"))
			name[strlen(name) - strlen(".debug")] = 0;
		g_autofree char *package = g_strconcat(name, ".dwp", NULL);
		g_ptr_array_add(paths, g_strconcat(files[i]->header.path, ".dwp", NULL));
		add_named_paths(paths, files[i], package);
	}
	for (size_t i = 0; i < paths->len; i++) {
		struct binary *file = try_path(binary->store, binary, opener, paths->pdata[i]);
		if (file && elf_find_section(file, ".debug_cu_index", NULL))
			return file;
	}
	return NULL;
}

struct binary *search_package(struct binary *binary)
{
	struct binary *found = binary->package_in_root;
	return found ? found : find_package(binary, binary_debug_file(binary), NULL);
}

void search_root(struct binary *binary, struct file_opener opener)
{
	if (!binary->debug_file_in_root && !once_done(&binary->parts[PART_DEBUG_FILE].made)) {
		struct binary *found = search_debug_file(binary, &opener);
		/* What it names belongs to that root too, even if the binary has also run here. */
		if (found)
			found->foreign = binary->foreign = true;
		binary->debug_file_in_root = found;
	}
	struct binary *debug_file = binary->debug_file_in_root;
	struct binary *file = debug_file ? debug_file : binary;
	if (!has_dwarf(file))
		return;
	struct build_id id;
	const char *path = read_supplement_link(file, &id);
	if (path && !file->supplement_in_root)
		file->supplement_in_root = find_supplement(file, path, &id, &opener);
	if (binary->package_in_root || !elf_find_section(file, ".debug_addr", NULL))
		return;
	binary->package_in_root = find_package(binary, debug_file, &opener);
	if (!binary->package_in_root)
		dwarf_keep_split_files(binary, file, &opener);
}
