#include "base/cleanup.h"
#include "binary/search.h"

#include <errno.h>
#include <inttypes.h>
#include <link.h>
#include <sys/auxv.h>

/*
 * A mapping shows what is later written over its file, so programs in the making are copied.
 * Small and large ones each have a budget, so that one large program leaves room for the rest.
 */
enum { ALWAYS_COPIED = 64 << 10, LARGEST_SMALL_COPY = 4 << 20, COPY_BUDGET = 32 << 20 };
enum { FRESH_SECONDS = 24 * 60 * 60 };

struct binary_store *binary_store_create(const struct binary_search *search)
{
	const struct binary_search defaults = {0};
	search = search ? search : &defaults;
	struct binary_store *store = g_new0(struct binary_store, 1);
	store->symfs = g_strdup(search->symfs ? search->symfs : "");
	store->reporter = search->reporter;
	GPtrArray *dirs = g_ptr_array_new();
	for (const char *const *dir = search->debug_dirs; dir && *dir; dir++)
		g_ptr_array_add(dirs, g_strdup(*dir));
	store->user_dirs = dirs->len;
	if (*store->symfs)
		g_ptr_array_add(dirs, g_build_filename(store->symfs, "/usr/lib/debug", NULL));
	g_ptr_array_add(dirs, g_strdup("/usr/lib/debug"));
	g_ptr_array_add(dirs, NULL);
	store->debug_dirs = (char **)g_ptr_array_free(dirs, false);
	store->binaries = g_ptr_array_new_with_free_func((GDestroyNotify)elf_destroy);
	store->by_file = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	store->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	store->misses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	store->splits = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	store->debuginfod = debuginfod_create(store->reporter);
	return store;
}

void binary_store_destroy(struct binary_store *store)
{
	if (!store)
		return;
	debuginfod_destroy(store->debuginfod);
	g_hash_table_unref(store->by_file);
	g_hash_table_unref(store->by_id);
	g_hash_table_unref(store->misses);
	g_hash_table_unref(store->splits);
	g_ptr_array_unref(store->binaries);
	g_strfreev(store->debug_dirs);
	g_free(store->symfs);
	g_free(store);
}

void binary_warn(const struct binary *binary, const char *format, ...)
{
	if (!binary->store || !binary->store->reporter.warning)
		return;
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *message = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	binary->store->reporter.warning(binary->store->reporter.context, message);
}

static void *look_up(struct binary_store *store, GHashTable *table, const char *key)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	return g_hash_table_lookup(table, key);
}

static void remember(struct binary_store *store, GHashTable *table, const char *key, void *value)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	g_hash_table_insert(table, g_strdup(key), value);
}

static const char *id_key(struct build_id id, char text[BUILD_ID_TEXT_SIZE])
{
	while (id.size && !id.bytes[id.size - 1])
		id.size--;
	return build_id_to_text(&id, text);
}

static void keep(struct binary_store *store, struct binary *binary)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	binary->store = store;
	g_ptr_array_add(store->binaries, binary);
}

static int completeness(struct binary *binary)
{
	return 4 * !binary->header.debug_only +
	       2 * !!elf_find_section(binary, ".debug_info", NULL) +
	       !!elf_section_of_type(binary, SHT_SYMTAB);
}

/* Makes `binary` the one for its build ID, unless one as good is there. Returns the one that is. */
static struct binary *offer(struct binary_store *store, struct binary *binary)
{
	char key[BUILD_ID_TEXT_SIZE];
	id_key(binary->header.build_id, key);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	struct binary *known = g_hash_table_lookup(store->by_id, key);
	if (known == binary ||
	    (known && completeness(known) >= completeness(binary) && binary_is_intact(known)))
		return known;
	g_hash_table_insert(store->by_id, g_strdup(key), binary);
	return binary;
}

static bool is_fresh_and_writable(const struct stat *status)
{
	return status->st_mtime > g_get_real_time() / G_USEC_PER_SEC - FRESH_SECONDS &&
	       (geteuid() == 0 || geteuid() == status->st_uid ||
		(status->st_mode & (S_IWGRP | S_IWOTH)));
}

static bool should_copy(struct binary_store *store, struct binary *binary,
			const struct stat *status)
{
	size_t size = binary->image.bytes.size;
	bool large = size > LARGEST_SMALL_COPY;
	if (!binary->image.guard || (large && !is_fresh_and_writable(status)) ||
	    binary->header.debug_only ||
	    (size > ALWAYS_COPIED && !elf_section_of_type(binary, SHT_SYMTAB) &&
	     binary->header.type != ET_REL))
		return false;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&store->lock);
	size_t *copied = large ? &store->large_copies : &store->small_copies;
	if (*copied + size > COPY_BUDGET)
		return false;
	*copied += size;
	return true;
}

static void append_piece(void *context, struct bytes piece)
{
	uint8_t **end = context;
	*end = mempcpy(*end, piece.data, piece.size);
}

/* Piece by piece, so that the file and its copy are never both resident. */
static bool copy_file(struct image *copy, const struct image *file)
{
	uint8_t *end = image_allocate(copy, file->bytes.size);
	if (!end)
		return false;
	image_populate(copy, file->bytes.size);
	image_stream(file, SIZE_MAX, append_piece, (void *)&end);
	return true;
}

static struct kiln_error *load(struct binary_store *store, int fd, const char *path,
			       bool may_be_rebuilt, struct binary **binary)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_errno(errno, "cannot read %s", path);
	if (!S_ISREG(status.st_mode))
		return error_new(KILN_ERROR_FORMAT, "%s is not a regular file", path);
	struct file_version version = file_version(&status);
	g_autofree char *key = g_base64_encode((const guchar *)&version, sizeof version);
	if ((*binary = look_up(store, store->by_file, key)))
		return NULL;
	struct image image;
	if (!image_map(&image, fd, (size_t)status.st_size))
		return error_errno(errno, "cannot map %s", path);
	TRY(elf_create(&image, path, binary));
	if (may_be_rebuilt && should_copy(store, *binary, &status) &&
	    copy_file(&image, &(*binary)->image)) {
		bool intact = binary_is_intact(*binary);
		elf_destroy(g_steal_pointer(binary));
		if (!intact) {
			image_deinit(&image);
			return error_new(KILN_ERROR_FORMAT, "%s changed while it was read", path);
		}
		TRY(elf_create(&image, path, binary));
	}
	(*binary)->version = version;
	keep(store, *binary);
	remember(store, store->by_file, key, *binary);
	return NULL;
}

static struct kiln_error *load_path(struct binary_store *store, const char *path,
				    struct binary **binary)
{
	struct stat status;
	AUTO_CLOSE int fd = open_regular_file(path, &status);
	if (fd < 0 && errno == ENODEV)
		return error_new(KILN_ERROR_FORMAT, "%s is not a regular file", path);
	if (fd < 0)
		return error_errno(errno, "cannot open %s", path);
	return load(store, fd, path, false, binary);
}

struct binary *store_try_path(struct binary_store *store, const char *path)
{
	struct binary *binary = NULL;
	if (access(path, F_OK) == 0)
		kiln_error_free(load_path(store, path, &binary));
	return binary;
}

struct binary *store_try_file(struct binary_store *store, int fd, const char *path,
			      bool may_be_rebuilt)
{
	struct binary *binary = NULL;
	kiln_error_free(load(store, fd, path, may_be_rebuilt, &binary));
	return binary;
}

struct kiln_error *binary_store_open(struct binary_store *store, const char *path,
				     struct binary **binary)
{
	g_autofree char *rooted = g_strconcat(store->symfs, path, NULL);
	TRY(load_path(store, *path == '/' && access(rooted, F_OK) == 0 ? rooted : path, binary));
	offer(store, *binary);
	return NULL;
}

struct kiln_error *binary_store_adopt(struct binary_store *store, int fd, const char *path,
				      struct binary **binary)
{
	TRY(load(store, fd, path, true, binary));
	*binary = offer(store, *binary);
	return NULL;
}

struct kiln_error *binary_store_adopt_foreign(struct binary_store *store, int fd, const char *path,
					      struct file_opener opener, struct binary **binary)
{
	TRY(load(store, fd, path, true, binary));
	char key[BUILD_ID_TEXT_SIZE];
	/* A file that has already run in Kiln's own root belongs there too. */
	if (look_up(store, store->by_id, id_key((*binary)->header.build_id, key)) != *binary)
		(*binary)->foreign = true;
	*binary = offer(store, *binary);
	search_root(*binary, opener);
	return NULL;
}

static char *split_key(const struct binary *binary, uint64_t unit_id)
{
	return g_strdup_printf("%p %" PRIx64, (const void *)binary, unit_id);
}

void store_keep_split(struct binary *binary, uint64_t unit_id, struct binary *file)
{
	g_autofree char *key = split_key(binary, unit_id);
	remember(binary->store, binary->store->splits, key, file);
}

struct binary *store_kept_split(struct binary *binary, uint64_t unit_id)
{
	g_autofree char *key = split_key(binary, unit_id);
	return look_up(binary->store, binary->store->splits, key);
}

struct kiln_error *binary_store_adopt_image(struct binary_store *store, struct bytes image,
					    const char *name, struct binary **binary)
{
	struct image copy;
	if (!image_copy(&copy, image))
		return error_errno(ENOMEM, "cannot copy %s", name);
	TRY(elf_create(&copy, name, binary));
	keep(store, *binary);
	*binary = offer(store, *binary);
	return NULL;
}

static struct binary *own_vdso(struct binary_store *store)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	struct binary *binary = NULL;
	if (header) {
		/* The section headers are the last thing in it. */
		struct bytes image = {(const uint8_t *)header,
				      header->e_shoff + header->e_shnum * header->e_shentsize};
		kiln_error_free(binary_store_adopt_image(store, image, "[vdso]", &binary));
	}
	return binary;
}

static struct binary *at_path(struct binary_store *store, const char *root, const char *path,
			      const struct build_id *id)
{
	struct binary *binary = NULL;
	if (strcmp(path, "[vdso]") == 0) {
		/* Without an id, nothing says that it was this kernel's. */
		binary = id->size ? own_vdso(store) : NULL;
	} else if (*path && *path != '[') {
		g_autofree char *rooted = g_build_filename(root, path, NULL);
		binary = store_try_path(store, rooted);
	}
	return binary && (!id->size || build_id_equal(id, &binary->header.build_id)) ? binary
										     : NULL;
}

struct binary *binary_store_find(struct binary_store *store, const char *path,
				 const struct build_id *id)
{
	const struct build_id unknown = {0};
	char key[BUILD_ID_TEXT_SIZE];
	id = id && *id_key(*id, key) ? id : &unknown;
	path = path ? path : "";
	struct binary *binary = id->size ? look_up(store, store->by_id, key) : NULL;
	if (binary && binary_is_intact(binary))
		return binary;
	g_autofree char *miss = g_strconcat(id_key(*id, key), " ", path, NULL);
	if (look_up(store, store->misses, miss))
		return NULL;

	binary = at_path(store, store->symfs, path, id);
	if (!binary && id->size && *store->symfs)
		binary = at_path(store, "", path, id);
	g_autofree char *name = g_path_get_basename(path);
	for (char **dir = store->debug_dirs; !binary && id->size && *dir; dir++)
		binary = at_path(store, *dir, name, id);
	if (!binary && id->size)
		binary = search_by_build_id(store, id);
	if (binary && binary_is_intact(binary))
		return offer(store, binary);
	remember(store, store->misses, miss, store);
	return NULL;
}

struct binary *binary_store_fetch(struct binary_store *store, const char *path,
				  const struct build_id *id)
{
	struct binary *binary = binary_store_find(store, path, id);
	if (!binary && id)
		binary = search_servers(store, id, DEBUGINFOD_EXECUTABLE);
	if (!binary && id)
		binary = search_servers(store, id, DEBUGINFOD_DEBUG_FILE);
	return binary ? offer(store, binary) : NULL;
}

int binary_store_probe(const struct binary_store *store, const char *path)
{
	g_autofree char *rooted = g_build_filename(store->symfs, path, NULL);
	struct stat status;
	AUTO_CLOSE int fd = open_regular_file(rooted, &status);
	return fd < 0 ? errno : 0;
}
