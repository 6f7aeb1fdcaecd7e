#include "system/permissions.h"

#include "system/text_file.h"
#include "system/tracefs.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define AS_ROOT "run Kiln as root: sudo kiln ..."

struct permissions permissions_read(void)
{
	g_autofree char *status = text_file_read("/proc/self/status");
	g_autofree char *users = text_file_read("/proc/self/uid_map");
	g_autofree char *lockdown = text_file_read("/sys/kernel/security/lockdown");
	bool user_namespace = users && !strstr(users, " 4294967295\n");
	uint64_t held = user_namespace ? 0 : strtoull(text_field(status, "CapEff"), NULL, 16);
	int paranoid = (int)text_file_number(INT_MAX, "/proc/sys/kernel/perf_event_paranoid");
	return (struct permissions){
		.has_perf_events = paranoid != INT_MAX,
		.paranoid = paranoid,
		.kptr_restrict = (int)text_file_number(0, "/proc/sys/kernel/kptr_restrict"),
		.root = geteuid() == 0,
		.cap_perfmon = held >> CAP_PERFMON & 1,
		.cap_sys_admin = held >> CAP_SYS_ADMIN & 1,
		.cap_sys_ptrace = held >> CAP_SYS_PTRACE & 1,
		.cap_syslog = held >> CAP_SYSLOG & 1,
		.cap_bpf = held >> CAP_BPF & 1,
		.cap_ipc_lock = held >> CAP_IPC_LOCK & 1,
		.seccomp = *text_field(status, "Seccomp") == '2',
		.user_namespace = user_namespace,
		.lockdown = lockdown && strstr(lockdown, "[confidentiality]"),
		.tracefs_mounted = tracefs_mount() != NULL,
	};
}

struct advice {
	char *cause, *remedy;
};

static struct advice advice_of(const char *cause, const char *remedy)
{
	return (struct advice){g_strdup(cause), g_strdup(remedy)};
}

/* Root that lacks a capability is in a container, where sudo would change nothing. */
static struct advice lacks(const struct permissions *facts, const char *what,
			   const char *capability)
{
	char *cause = g_strdup_printf("%s takes CAP_%s", what, capability);
	if (facts->user_namespace)
		return (struct advice){cause, g_strdup("run Kiln as root outside this user "
						       "namespace: sudo kiln ...")};
	if (facts->root)
		return (struct advice){cause, g_strdup_printf("start the container with it: docker "
							      "run --cap-add %s ...",
							      capability)};
	return (struct advice){cause, g_strdup(AS_ROOT)};
}

/* No setting explains the refusal. */
static struct advice blocked(const struct permissions *facts, const char *call)
{
	if (facts->seccomp)
		return (struct advice){
			g_strdup_printf("a seccomp filter, as containers have, blocks %s", call),
			g_strdup("start the container with: docker run --cap-add SYS_ADMIN ...")};
	return (struct advice){
		g_strdup_printf("a security policy such as SELinux refuses %s", call),
		g_strdup("find the denial with: sudo dmesg | grep -i denied")};
}

/* `level` is the highest perf_event_paranoid that allows `what`. */
static struct advice paranoid_advice(const struct permissions *facts, const char *what, int level)
{
	if (!facts->has_perf_events)
		return advice_of("this kernel has no perf events",
				 "boot a kernel built with CONFIG_PERF_EVENTS=y");
	/* Levels above 2 are Debian's and Ubuntu's, and may ignore CAP_PERFMON. */
	bool exempt = facts->cap_sys_admin || (facts->cap_perfmon && facts->paranoid <= 2);
	if (facts->paranoid > level && !exempt)
		return (struct advice){
			g_strdup_printf("kernel.perf_event_paranoid is %d, and %s takes %d or less",
					facts->paranoid, what, level),
			g_strdup_printf("%ssudo sysctl kernel.perf_event_paranoid=%d",
					facts->root || facts->seccomp ? "on the host, " : "",
					level)};
	if (facts->lockdown && level < 2)
		return advice_of("the kernel is locked down for confidentiality",
				 "boot with lockdown=integrity");
	return blocked(facts, "perf_event_open");
}

static struct advice kernel_symbols_advice(const struct permissions *facts)
{
	bool lower_paranoid = !facts->cap_syslog && facts->paranoid > 1;
	int level = facts->cap_syslog;
	if (facts->kptr_restrict > level)
		return (struct advice){
			g_strdup_printf("kernel.kptr_restrict is %d, which hides kernel addresses",
					facts->kptr_restrict),
			g_strdup_printf("sudo sysctl kernel.kptr_restrict=%d%s", level,
					lower_paranoid ? " kernel.perf_event_paranoid=1" : "")};
	if (lower_paranoid)
		return (struct advice){g_strdup_printf("kernel.perf_event_paranoid is %d, which "
						       "hides kernel addresses",
						       facts->paranoid),
				       g_strdup("sudo sysctl kernel.perf_event_paranoid=1")};
	return advice_of("/proc/kallsyms is missing or masked",
			 "run Kiln outside the container, on a kernel with CONFIG_KALLSYMS=y");
}

static struct advice tracepoints_advice(const struct permissions *facts)
{
	if (facts->cap_sys_admin)
		return advice_of("this kernel has no tracefs, or is locked down",
				 "boot a kernel built with CONFIG_EVENT_TRACING=y");
	if (facts->root || facts->user_namespace)
		return lacks(facts, "mounting tracefs", "SYS_ADMIN");
	return advice_of(facts->tracefs_mounted ? "only root may read tracefs"
						: "tracefs is not mounted",
			 AS_ROOT);
}

static struct advice limit_advice(int resource, const char *what, char flag, unsigned unit)
{
	struct rlimit limit = {0};
	getrlimit(resource, &limit);
	unsigned long now = limit.rlim_cur / unit;
	return (struct advice){
		g_strdup_printf("the limit on %s (ulimit -%c) is %lu", what, flag, now),
		g_strdup_printf("sudo prlimit --pid $$ --%s", resource == RLIMIT_NOFILE
								      ? "nofile=1048576"
								      : "memlock=unlimited")};
}

static struct advice advise(const struct permissions *facts, enum access access)
{
	switch (access) {
	case ACCESS_KERNEL:
		return paranoid_advice(facts, "sampling the kernel", 1);
	case ACCESS_MACHINE:
		return paranoid_advice(facts, "sampling whole CPUs", 0);
	case ACCESS_OTHER_USERS:
		return facts->cap_sys_ptrace ? blocked(facts, "access to the process")
					     : lacks(facts,
						     "reading a process that is another user's or "
						     "is not dumpable",
						     "SYS_PTRACE");
	case ACCESS_KERNEL_SYMBOLS:
		return kernel_symbols_advice(facts);
	case ACCESS_TRACEPOINTS:
		return tracepoints_advice(facts);
	case ACCESS_PROBES:
		return facts->cap_sys_admin ? blocked(facts, "probes")
					    : lacks(facts, "setting a probe", "SYS_ADMIN");
	case ACCESS_BPF:
		if (facts->cap_sys_admin || (facts->cap_bpf && facts->cap_perfmon))
			return blocked(facts, "bpf");
		return lacks(facts, "loading a BPF program", facts->cap_bpf ? "PERFMON" : "BPF");
	case ACCESS_LOCKED_MEMORY:
		return limit_advice(RLIMIT_MEMLOCK, "locked memory", 'l', 1024);
	case ACCESS_OPEN_FILES:
		return limit_advice(RLIMIT_NOFILE, "open files", 'n', 1);
	default:
		return paranoid_advice(facts, "sampling without privilege", 2);
	}
}

char *permission_cause(const struct permissions *permissions, enum access access)
{
	struct advice advice = advise(permissions, access);
	g_free(advice.remedy);
	return advice.cause;
}

char *permission_remedy(const struct permissions *permissions, enum access access)
{
	struct advice advice = advise(permissions, access);
	g_free(advice.cause);
	return advice.remedy;
}

char *permission_advice(enum access access)
{
	struct permissions permissions = permissions_read();
	g_autofree char *cause = permission_cause(&permissions, access);
	g_autofree char *remedy = permission_remedy(&permissions, access);
	return g_strdup_printf("%s. Fix: %s", cause, remedy);
}

struct kiln_error *permission_advise(struct kiln_error *error, enum access access)
{
	g_autofree char *advice = error ? permission_advice(access) : NULL;
	return error_advise(error, "%s", advice);
}

struct kiln_error *permission_kernel_hidden(void)
{
	return permission_advise(
		error_new(KILN_ERROR_PERMISSION, "cannot read the kernel's addresses"),
		ACCESS_KERNEL_SYMBOLS);
}
