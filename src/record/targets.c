#include "record/targets.h"

#include "record/clock.h"
#include "system/cgroup.h"
#include "system/process.h"
#include "system/text_file.h"

#include <sys/epoll.h>
#include <sys/syscall.h>

/* A process that starts threads all the time never shows the same list twice. */
enum { MOST_SCANS = 6 };

static struct kiln_error *add_named(struct targets *targets, struct id_list ids, bool threads)
{
	for (size_t i = 0; i < ids.count; i++) {
		struct process_status status;
		struct kiln_error *error = process_status(ids.items[i], &status);
		if (error && kiln_error_code(error) == KILN_ERROR_NOT_FOUND) {
			kiln_error_free(error);
			return error_new(KILN_ERROR_NOT_FOUND, "there is no %s %d",
					 threads ? "thread" : "process", ids.items[i]);
		}
		TRY(error);
		vec_push(&targets->named,
			 (struct target_task){status.pid, threads ? ids.items[i] : 0});
	}
	return NULL;
}

struct kiln_error *targets_find(struct targets *targets, const struct record_settings *settings)
{
	bool named = settings->pids.count || settings->tids.count;
	bool has_command = settings->command && *settings->command;
	if (named && (settings->all_cpus || settings->cgroup))
		return error_new(KILN_ERROR_USAGE, "-p and -t do not go with -a or --cgroup");
	targets->machine_wide =
		!named && (settings->all_cpus || settings->cpus || settings->cgroup);
	if (!named && !has_command && !targets->machine_wide)
		return error_new(KILN_ERROR_USAGE,
				 "nothing to profile: give a command, -p PID, --cgroup PATH or -a");
	TRY(add_named(targets, settings->pids, false));
	TRY(add_named(targets, settings->tids, true));
	if (settings->cgroup)
		TRY(cgroup_open(settings->cgroup, &targets->cgroup_fd, &targets->cgroup));
	return has_command ? command_hold(&targets->command, settings->command) : NULL;
}

static void add_new_threads(struct targets *targets, struct target_task task, struct id_map *seen)
{
	struct pid_list list = {0};
	if (task.tid)
		vec_push(&list.pids, task.tid);
	else
		kiln_error_free(process_threads(task.pid, &list));
	vec_for_each (tid, &list.pids)
		if (!(*id_map_at(seen, *tid))++)
			vec_push(&targets->threads, (struct target_task){task.pid, *tid});
	pid_list_deinit(&list);
}

static struct kiln_error *attach_from(struct targets *targets, struct event_set *events,
				      size_t first, size_t *attached)
{
	for (size_t i = first; i < targets->threads.count; i++) {
		struct event_target target = {targets->threads.items[i].tid, -1,
					      .remaining = targets->threads.count - i - 1};
		struct kiln_error *error = event_set_open(events, &target);
		if (error && kiln_error_code(error) != KILN_ERROR_NOT_FOUND)
			return error;
		*attached += !error;
		kiln_error_free(error);
	}
	return NULL;
}

/*
 * A thread that starts meanwhile has inherited events only if its parent had them by then, and
 * nothing tells which. So it gets its own as well, and its doubled samples are dropped later.
 */
static struct kiln_error *attach_named(struct targets *targets, struct event_set *events)
{
	struct id_map seen = {0};
	struct kiln_error *error = NULL;
	size_t attached = 0;
	for (int scan = 0; scan < MOST_SCANS && !error; scan++) {
		size_t first = targets->threads.count;
		vec_for_each (task, &targets->named)
			add_new_threads(targets, *task, &seen);
		if (targets->threads.count == first)
			break;
		targets->doubled = scan > 0 || targets->named.count > 1;
		error = attach_from(targets, events, first, &attached);
		/* A clone that is under way shows in /proc only when it is done. */
		g_usleep(1000);
	}
	id_map_deinit(&seen);
	if (!error && !attached)
		return error_new(KILN_ERROR_NOT_FOUND, "process %d has exited",
				 targets->named.items[0].pid);
	return error;
}

static bool is_in_cgroup(const struct targets *targets, pid_t pid)
{
	if (!targets->cgroup || g_str_equal(targets->cgroup, "/"))
		return true;
	g_autofree char *path = cgroup_of_thread(pid, pid);
	size_t length = strlen(targets->cgroup);
	return path && g_str_has_prefix(path, targets->cgroup) &&
	       (path[length] == '/' || !path[length]);
}

static struct kiln_error *attach_machine(struct targets *targets, struct event_set *events)
{
	struct event_target target = targets_machine(targets);
	TRY(event_set_open(events, &target));
	struct pid_list processes = {0};
	struct id_map seen = {0};
	struct kiln_error *error = process_list(&processes);
	vec_for_each (pid, &processes.pids)
		if (is_in_cgroup(targets, *pid))
			add_new_threads(targets, (struct target_task){*pid}, &seen);
	id_map_deinit(&seen);
	pid_list_deinit(&processes);
	return error;
}

struct kiln_error *targets_attach(struct targets *targets, struct event_set *events)
{
	if (targets->named.count)
		return attach_named(targets, events);
	if (targets->machine_wide)
		return attach_machine(targets, events);
	return event_set_open(events, &(struct event_target){targets->command.pid, -1, true});
}

struct event_target targets_machine(const struct targets *targets)
{
	return (struct event_target){-1, targets->cgroup ? targets->cgroup_fd : -1};
}

/* A process that cannot be watched is still found gone at the next tick. */
static void watch(struct targets *targets, int epoll_fd, pid_t pid)
{
	int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (fd < 0)
		return;
	vec_push(&targets->pidfds, fd);
	epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLONESHOT});
}

void targets_watch(struct targets *targets, int epoll_fd)
{
	if (targets->command.pid)
		watch(targets, epoll_fd, targets->command.pid);
	if (targets->named.count)
		watch(targets, epoll_fd, targets->named.items[0].pid);
}

bool targets_task_is_gone(struct target_task task)
{
	struct process_status status;
	struct kiln_error *error = process_status(task.tid ?: task.pid, &status);
	bool gone = error && kiln_error_code(error) == KILN_ERROR_NOT_FOUND;
	kiln_error_free(error);
	if (error || status.state != 'Z')
		return gone;
	/* A main thread that has exited is a zombie while the others go on. */
	struct pid_list threads = {0};
	kiln_error_free(process_threads(task.pid, &threads));
	gone = task.tid || threads.pids.count <= 1;
	pid_list_deinit(&threads);
	return gone;
}

bool targets_gone(struct targets *targets)
{
	if (command_poll(&targets->command))
		return true;
	vec_for_each (task, &targets->named)
		if (!targets_task_is_gone(*task))
			return false;
	return targets->named.count;
}

char *targets_program(const struct record_settings *settings)
{
	struct id_list ids = settings->pids.count ? settings->pids : settings->tids;
	if (ids.count)
		return g_strdup_printf("/proc/%d/exe", ids.items[0]);
	return settings->command && *settings->command ? g_find_program_in_path(*settings->command)
						       : NULL;
}

char *targets_title(const struct targets *targets, const struct record_settings *settings)
{
	if (targets->named.count)
		return process_command_line(targets->named.items[0].pid);
	if (targets->cgroup)
		return g_strdup_printf("cgroup %s", targets->cgroup);
	if (targets->machine_wide)
		return settings->cpus ? g_strdup_printf("CPUs %s", settings->cpus)
				      : g_strdup("the whole machine");
	return g_strjoinv(" ", (char **)settings->command);
}

static uint64_t kernel_time_of(struct target_task task)
{
	/* Positions in /proc/PID/stat, counted from the state that follows the name. */
	enum { STIME = 12, CSTIME = 14 };
	g_autofree char *text =
		task.tid ? text_file_read("/proc/%d/task/%d/stat", task.pid, task.tid)
			 : text_file_read("/proc/%d/stat", task.pid);
	const char *rest = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(rest && rest[1] ? rest + 2 : "", " ", -1);
	if (g_strv_length(fields) <= CSTIME)
		return 0;
	uint64_t ticks = g_ascii_strtoull(fields[STIME], NULL, 10) +
			 (task.tid ? 0 : g_ascii_strtoull(fields[CSTIME], NULL, 10));
	return ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

uint64_t targets_kernel_time(const struct targets *targets)
{
	if (!targets->named.count)
		return targets->machine_wide
			       ? 0
			       : kernel_time_of((struct target_task){targets->command.pid});
	uint64_t time = 0;
	vec_for_each (task, &targets->named)
		time += kernel_time_of(*task);
	return time;
}

void targets_deinit(struct targets *targets)
{
	command_deinit(&targets->command);
	vec_for_each (fd, &targets->pidfds)
		close(*fd);
	if (targets->cgroup)
		close(targets->cgroup_fd);
	g_free(targets->cgroup);
	vec_deinit(&targets->named);
	vec_deinit(&targets->threads);
	vec_deinit(&targets->pidfds);
}
