/* What this user may record, and the command that would allow more. All advice comes from here. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum access {
	ACCESS_OWN_PROCESSES,  /* user time of one's own processes */
	ACCESS_KERNEL,	       /* kernel time and kernel stacks */
	ACCESS_MACHINE,	       /* -a, -C and --cgroup */
	ACCESS_OTHER_USERS,    /* processes of other users */
	ACCESS_KERNEL_SYMBOLS, /* addresses in /proc/kallsyms */
	ACCESS_TRACEPOINTS,
	ACCESS_PROBES,
	ACCESS_BPF,
	ACCESS_LOCKED_MEMORY, /* larger ring buffers */
	ACCESS_OPEN_FILES,    /* more descriptors */
	ACCESSES,
};

/* The facts that advice is made from. */
struct permissions {
	bool has_perf_events;
	int paranoid, kptr_restrict;
	bool root, cap_perfmon, cap_sys_admin, cap_sys_ptrace, cap_syslog, cap_bpf, cap_ipc_lock;
	bool seccomp;	     /* a filter is in force, as in most containers */
	bool user_namespace; /* not the first one, so capabilities do not count for perf events */
	bool lockdown;	     /* the kernel is locked down for confidentiality */
	bool tracefs_mounted;
};

struct permissions permissions_read(void);

/* Why `access` is refused, and the exact command that grants it. Free with g_free. */
char *permission_cause(const struct permissions *permissions, enum access access);
char *permission_remedy(const struct permissions *permissions, enum access access);

/* The same two for this process, as one line, to use as the remedy of a note. */
char *permission_advice(enum access access);

/* Adds that advice to `error` and returns it. NULL stays NULL. */
MUST_USE struct kiln_error *permission_advise(struct kiln_error *error, enum access access);

/* The error, with advice, for a user from whom the kernel hides its addresses. */
MUST_USE struct kiln_error *permission_kernel_hidden(void);
