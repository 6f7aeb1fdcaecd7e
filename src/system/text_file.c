#include "system/text_file.h"

#include "base/vec.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define FORMAT_PATH(format) \
	({ \
		va_list arguments; \
		va_start(arguments, format); \
		char *path_ = g_strdup_vprintf(format, arguments); \
		va_end(arguments); \
		path_; \
	})

char *text_file_read_sized(const char *path, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return NULL;
	VEC(char) text = {0};
	ssize_t got;
	do {
		vec_reserve(&text, 4097);
		got = TEMP_FAILURE_RETRY(
			read(fd, text.items + text.count, text.capacity - text.count - 1));
		text.count += MAX(got, 0);
	} while (got > 0);
	int errnum = errno;
	close(fd);
	if (got < 0) {
		g_free(text.items);
		errno = errnum;
		return NULL;
	}
	text.items[text.count] = 0;
	*size = text.count;
	return text.items;
}

char *text_file_read(const char *format, ...)
{
	g_autofree char *path = FORMAT_PATH(format);
	size_t size;
	return text_file_read_sized(path, &size);
}

int64_t text_file_number(int64_t otherwise, const char *format, ...)
{
	g_autofree char *path = FORMAT_PATH(format);
	g_autofree char *text = text_file_read("%s", path);
	if (!text)
		return otherwise;
	char *end;
	int64_t number = strtoll(text, &end, 10);
	return end == text ? otherwise : number;
}

char *text_next_line(char **text)
{
	return *text && **text ? strsep(text, "\n") : NULL;
}

const char *text_field(const char *text, const char *key)
{
	size_t size = strlen(key);
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (strncmp(line, key, size) == 0 && line[size] == ':')
			return line + size + 1 + strspn(line + size + 1, " \t");
	}
	return "";
}

void text_unescape_octal(char *text, const char *escaped)
{
	char *to = strchr(text, '\\');
	if (!to)
		return;
	for (const char *from = to; *from; from++) {
		char value = 0;
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3)
			value = (char)((from[1] & 3) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
		if (value && strchr(escaped, value)) {
			*to++ = value;
			from += 3;
		} else {
			*to++ = *from;
		}
	}
	*to = 0;
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

char **folder_names(const char *format, ...)
{
	g_autofree char *path = FORMAT_PATH(format);
	VEC(char *) names = {0};
	DIR *folder = opendir(path);
	for (const struct dirent *entry; folder && (entry = readdir(folder));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			vec_push(&names, g_strdup(entry->d_name));
	if (folder)
		closedir(folder);
	vec_sort(&names, compare_names);
	vec_push(&names, NULL);
	return names.items;
}
