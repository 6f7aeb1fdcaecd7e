/*
 * Running processes and threads, as /proc shows them. One that has exited gives
 * KILN_ERROR_NOT_FOUND or false, which is normal in a scan.
 */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdbool.h>
#include <sys/types.h>

/* Kernel threads have longer names in /proc than the 16 bytes of other threads. */
enum { THREAD_NAME_SIZE = 64 };

/* Ascending. Zero is empty. */
struct pid_list {
	VEC(pid_t) pids;
};

struct process_status {
	pid_t pid;	     /* of the process, if a thread was asked for */
	pid_t parent;	     /* 0 if none */
	pid_t namespace_pid; /* what getpid() gives it */
	uid_t user;	     /* who owns the files that it makes */
	uid_t real_user;
	gid_t group;
	char state; /* 'R', 'S', 'Z' and so on */
};

/* Each replaces the contents of `list`. */
MUST_USE struct kiln_error *process_list(struct pid_list *list);
MUST_USE struct kiln_error *process_threads(pid_t pid, struct pid_list *list);
void pid_list_deinit(struct pid_list *list);

bool thread_name(pid_t pid, pid_t tid, char name[THREAD_NAME_SIZE]);

MUST_USE struct kiln_error *process_status(pid_t pid_or_tid, struct process_status *status);

/* The arguments joined by spaces, or NULL for none. Free with g_free. */
char *process_command_line(pid_t pid);

/*
 * The id under /proc that shows the process's memory and files: `pid` itself unless its main
 * thread has exited before the others.
 */
pid_t process_live_thread(pid_t pid);
