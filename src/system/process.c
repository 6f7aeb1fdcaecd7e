#include "system/process.h"

#include "base/cleanup.h"
#include "system/text_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

static int compare_pids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

/* Returns 0 or an errno. */
static int read_pids(const char *path, struct pid_list *list)
{
	list->pids.count = 0;
	DIR *folder = opendir(path);
	if (!folder)
		return errno;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (g_ascii_isdigit(entry->d_name[0]))
			vec_push(&list->pids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
	vec_sort(&list->pids, compare_pids);
	return list->pids.count ? 0 : ESRCH;
}

static struct kiln_error *process_error(int errnum, pid_t pid)
{
	return error_errno(errnum == ENOENT ? ESRCH : errnum, "process %d", pid);
}

struct kiln_error *process_list(struct pid_list *list)
{
	int errnum = read_pids("/proc", list);
	return errnum ? error_errno(errnum, "cannot list the processes in /proc") : NULL;
}

struct kiln_error *process_threads(pid_t pid, struct pid_list *list)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/task", pid);
	int errnum = read_pids(path, list);
	return errnum ? process_error(errnum, pid) : NULL;
}

void pid_list_deinit(struct pid_list *list)
{
	vec_deinit(&list->pids);
}

bool thread_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE])
{
	char path[48];
	snprintf(path, sizeof path, "/proc/%d/task/%d/comm", pid, tid);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, name, THREAD_NAME_SIZE);
	name[MAX(size - 1, 0)] = 0; /* in place of the newline */
	return size > 0;
}

/* The number at `index` in a field of numbers, or the last one if there are fewer. */
static long field_number(const char *status, const char *key, int index)
{
	char *at = (char *)text_field(status, key);
	long number = 0;
	for (; index >= 0 && g_ascii_isdigit(*at); index--, at += *at == '\t')
		number = strtol(at, &at, 10);
	return number;
}

struct kiln_error *process_status(pid_t pid_or_tid, struct process_status *status)
{
	enum { REAL = 0, FILE_SYSTEM = 3 };
	g_autofree char *text = text_file_read("/proc/%d/status", pid_or_tid);
	if (!text)
		return process_error(errno, pid_or_tid);
	*status = (struct process_status){
		.pid = field_number(text, "Tgid", 0),
		.parent = field_number(text, "PPid", 0),
		.user = field_number(text, "Uid", FILE_SYSTEM),
		.real_user = field_number(text, "Uid", REAL),
		.group = field_number(text, "Gid", FILE_SYSTEM),
		.state = *text_field(text, "State"),
	};
	status->namespace_pid = field_number(text, "NStgid", INT_MAX) ?: status->pid;
	return NULL;
}

char *process_command_line(pid_t pid)
{
	char path[32];
	snprintf(path, sizeof path, "/proc/%d/cmdline", pid);
	size_t size = 0;
	g_autofree char *text = text_file_read_sized(path, &size);
	for (size_t i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	return size && *g_strchomp(text) ? g_steal_pointer(&text) : NULL;
}

static bool has_executable(pid_t tid)
{
	char path[32], target;
	snprintf(path, sizeof path, "/proc/%d/exe", tid);
	return readlink(path, &target, 1) >= 0;
}

pid_t process_live_thread(pid_t pid)
{
	if (has_executable(pid))
		return pid;
	CLEANUP(pid_list_deinit) struct pid_list threads = {0};
	kiln_error_free(process_threads(pid, &threads));
	vec_for_each (tid, &threads.pids)
		if (*tid != pid && has_executable(*tid))
			return *tid;
	return pid;
}
