#include "model/source_files.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/vec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

struct rule {
	const char *from, *to;
};

struct loaded_file {
	struct source_file file;
	int64_t time;
};

struct source_files {
	VEC(struct rule) rules;
	GHashTable *by_path;
	struct arena arena;
};

static char *keep(struct source_files *files, const char *text)
{
	return arena_copy(&files->arena, text, strlen(text));
}

struct source_files *source_files_create(void)
{
	struct source_files *files = g_new0(struct source_files, 1);
	files->by_path = g_hash_table_new(g_str_hash, g_str_equal);
	return files;
}

void source_files_destroy(struct source_files *files)
{
	if (!files)
		return;
	vec_deinit(&files->rules);
	g_hash_table_unref(files->by_path);
	arena_deinit(&files->arena);
	g_free(files);
}

struct kiln_error *source_files_add_rule(struct source_files *files, const char *rule)
{
	const char *equals = strchr(rule, '=');
	if (!equals)
		return error_new(KILN_ERROR_USAGE, "source mapping '%s' is not FROM=TO", rule);
	size_t size = equals - rule;
	while (size > 1 && rule[size - 1] == '/')
		size--;
	vec_push(&files->rules,
		 (struct rule){arena_copy(&files->arena, rule, size), keep(files, equals + 1)});
	return NULL;
}

/* What follows the folder `from` in `path`, or NULL. */
static const char *below(const char *path, const char *from)
{
	if (!*from)
		return *path == '/' ? NULL : path;
	if (!g_str_has_prefix(path, from))
		return NULL;
	const char *rest = path + strlen(from);
	return !*rest || *rest == '/' || rest[-1] == '/' ? rest : NULL;
}

static const char *remap(struct source_files *files, const char *path)
{
	const char *first = NULL;
	vec_for_each (rule, &files->rules) {
		const char *rest = below(path, rule->from);
		if (!rest)
			continue;
		g_autofree char *mapped = g_build_filename(*rule->to ? rule->to : ".", rest, NULL);
		if (g_file_test(mapped, G_FILE_TEST_EXISTS))
			return keep(files, mapped);
		first = first ?: keep(files, mapped);
	}
	return first && !g_file_test(path, G_FILE_TEST_EXISTS) ? first : path;
}

/* Compilers end a line at LF, CRLF or a lone CR. */
static void split_lines(struct source_files *files, struct source_file *file, char *text)
{
	if (g_str_has_prefix(text, "\xef\xbb\xbf"))
		text += 3;
	VEC(const char *) lines = {0};
	while (*text) {
		vec_push(&lines, text);
		char *end = text + strcspn(text, "\r\n");
		text = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != 0);
		*end = 0;
	}
	if (lines.count)
		file->lines = arena_copy(&files->arena, lines.items, lines.count * sizeof(char *));
	file->line_count = lines.count;
	vec_deinit(&lines);
}

/* Returns the problem, if any. */
static const char *load(struct source_files *files, struct loaded_file *loaded)
{
	/* Opening a device can have effects, so the kind is checked before as well as after. */
	struct stat status;
	if (stat(loaded->file.path, &status) != 0)
		return g_strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	AUTO_CLOSE int fd = open(loaded->file.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 || fstat(fd, &status) != 0)
		return g_strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	if (status.st_size > MAX_SOURCE_SIZE)
		return "larger than 64 MiB";
	char *text = arena_alloc(&files->arena, status.st_size + 1);
	ssize_t size = read(fd, text, status.st_size);
	if (size < 0)
		return g_strerror(errno);
	if (memchr(text, 0, size))
		return "holds NUL bytes, so it is binary or UTF-16";
	loaded->time = status.st_mtime;
	split_lines(files, &loaded->file, text);
	return NULL;
}

const struct source_file *source_files_get(struct source_files *files, const char *path,
					   int64_t binary_time)
{
	struct loaded_file *loaded = g_hash_table_lookup(files->by_path, path);
	if (!loaded) {
		char *key = keep(files, path);
		loaded = arena_new(&files->arena, struct loaded_file, 1);
		loaded->file.path = remap(files, key);
		loaded->file.problem = load(files, loaded);
		g_hash_table_insert(files->by_path, key, loaded);
	}
	loaded->file.is_newer = binary_time && loaded->time > binary_time;
	return &loaded->file;
}
