#include "fleet/spool.h"

#include "base/output.h"
#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct spool_file {
	char *path;
	uint64_t size;
};

struct spool {
	char *folder, *suffix;
	int fd;
	uint64_t limit, size;
	int64_t last_time;
	GMutex lock;
	GQueue files; /* of struct spool_file, oldest first */
};

static void free_file(void *file)
{
	g_free(((struct spool_file *)file)->path);
	g_free(file);
}

static void track(struct spool *spool, char *path, uint64_t size)
{
	g_queue_push_tail(&spool->files,
			  g_memdup2(&(struct spool_file){path, size}, sizeof(struct spool_file)));
	spool->size += size;
}

static void remove_oldest(struct spool *spool)
{
	struct spool_file *file = g_queue_pop_head(&spool->files);
	unlink(file->path);
	spool->size -= file->size;
	free_file(file);
}

static int compare_paths(const void *a, const void *b, void *context G_GNUC_UNUSED)
{
	return strcmp(((const struct spool_file *)a)->path, ((const struct spool_file *)b)->path);
}

/* Takes in the files of an earlier run, and removes one that it left half-written. */
static void scan(struct spool *spool)
{
	g_autofree char *suffix = g_regex_escape_string(spool->suffix, -1);
	g_autofree char *pattern =
		g_strdup_printf("^kiln-\\d{8}T\\d{6}\\.\\d{6}Z%s(\\.[A-Z0-9]{6})?$", suffix);
	g_autoptr(GRegex) ours = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	g_autoptr(GDir) listing = g_dir_open(spool->folder, 0, NULL);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		struct stat status;
		if (!g_regex_match(ours, name, 0, NULL) ||
		    fstatat(spool->fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		if (g_str_has_suffix(name, spool->suffix))
			track(spool, g_build_filename(spool->folder, name, NULL), status.st_size);
		else
			unlinkat(spool->fd, name, 0);
	}
	g_queue_sort(&spool->files, compare_paths, NULL);
}

struct kiln_error *spool_open(const char *folder, const char *suffix, uint64_t limit,
			      struct spool **result)
{
	int fd = -1;
	if (g_mkdir_with_parents(folder, 0700) != 0 || access(folder, W_OK) != 0 ||
	    (fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return error_errno(errno, "cannot use the folder %s", folder);
	if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		close(fd);
		return error_new(KILN_ERROR_OTHER,
				 "another agent is using %s; give each a folder of its own",
				 folder);
	}
	struct spool *spool = g_new(struct spool, 1);
	*spool = (struct spool){g_strdup(folder), g_strdup(suffix), fd, limit};
	g_mutex_init(&spool->lock);
	scan(spool);
	*result = spool;
	return NULL;
}

void spool_close(struct spool *spool)
{
	if (!spool)
		return;
	g_queue_clear_full(&spool->files, free_file);
	g_mutex_clear(&spool->lock);
	close(spool->fd);
	g_free(spool->folder);
	g_free(spool->suffix);
	g_free(spool);
}

static char *next_path(struct spool *spool)
{
	int64_t now = g_get_real_time();
	spool->last_time = MAX(now, spool->last_time + 1);
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_utc(spool->last_time / G_USEC_PER_SEC);
	g_autofree char *second = g_date_time_format(time, "%Y%m%dT%H%M%S");
	return g_strdup_printf("%s/kiln-%s.%06dZ%s", spool->folder, second,
			       (int)(spool->last_time % G_USEC_PER_SEC), spool->suffix);
}

struct kiln_error *spool_add(struct spool *spool, struct bytes content, size_t *dropped)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&spool->lock);
	g_autofree char *path = next_path(spool);
	struct output output;
	TRY(output_open(&output, path, 0600));
	output.errnum = write_all(output.fd, content.data, content.size);
	if (!output.errnum && fdatasync(output.fd) != 0)
		output.errnum = errno;
	struct kiln_error *error = output_commit(&output);
	output_deinit(&output);
	if (error)
		return error;
	track(spool, g_steal_pointer(&path), content.size);
	for (; spool->size > spool->limit && spool->files.length > 1; ++*dropped)
		remove_oldest(spool);
	return NULL;
}

char *spool_oldest(struct spool *spool)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&spool->lock);
	const struct spool_file *file = g_queue_peek_head(&spool->files);
	return file ? g_strdup(file->path) : NULL;
}

void spool_remove(struct spool *spool, const char *path)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&spool->lock);
	const struct spool_file *file = g_queue_peek_head(&spool->files);
	if (file && strcmp(file->path, path) == 0)
		remove_oldest(spool);
}

size_t spool_count(struct spool *spool)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&spool->lock);
	return spool->files.length;
}
