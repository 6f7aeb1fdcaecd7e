/* Tries events, and explains why the kernel refuses one. */
#include "base/cleanup.h"
#include "record/events/events.h"
#include "record/events/pmu.h"
#include "record/ring.h"
#include "system/permissions.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <sched.h>

int event_try(const struct event_spec *spec, bool machine_wide)
{
	struct perf_event_attr attr = spec->attr;
	attr.disabled = 1;
	attr.sample_period = attr.sample_period ?: 1 << 20;
	int cpu = spec->cpus.cpus.count ? spec->cpus.cpus.items[0]
		  : machine_wide	? sched_getcpu()
					: -1;
	AUTO_CLOSE int fd = perf_event_open(&attr, machine_wide ? -1 : 0, cpu, -1, 0);
	return fd < 0 ? errno : 0;
}

/* The first thing that this user lacks, from the least that the event needs. */
static enum access missing_access(const struct event_spec *spec, bool machine_wide)
{
	if (machine_wide)
		return ACCESS_MACHINE;
	struct event_spec plain = {.attr = {.size = sizeof plain.attr,
					    .type = PERF_TYPE_SOFTWARE,
					    .exclude_kernel = 1}};
	bool wants_kernel =
		spec->needs_kernel || (spec->explicit_levels && !spec->attr.exclude_kernel);
	if (event_try(&plain, false))
		return wants_kernel ? ACCESS_KERNEL : ACCESS_OWN_PROCESSES;
	plain = *spec;
	plain.attr.exclude_kernel = !wants_kernel;
	if (event_try(&plain, false) == 0)
		return ACCESS_OTHER_USERS;
	return wants_kernel ? ACCESS_KERNEL : ACCESS_MACHINE;
}

static const char *watchpoint_cause(const struct perf_event_attr *attr, int errnum)
{
	if (errnum == ENOSPC)
		return "The processor has no watchpoint left; most have 4.";
	if (attr->bp_type == HW_BREAKPOINT_R)
		return "This processor cannot watch reads alone; use :rw.";
	if (attr->bp_len && attr->bp_addr % attr->bp_len)
		return "The address must be a multiple of the length, as in mem:ADDRESS/1.";
	return "This processor cannot watch that address.";
}

/* NULL if nothing is known. */
static const char *unsupported_cause(const struct event_spec *spec, int errnum)
{
	if (spec->attr.type == PERF_TYPE_BREAKPOINT)
		return watchpoint_cause(&spec->attr, errnum);
	if (errnum == EBUSY)
		return "Another program has the counters to itself.";
	if (errnum != ENOENT && errnum != EOPNOTSUPP && errnum != EINVAL && errnum != ENODEV)
		return NULL;
	CLEANUP(pmu_list_deinit) struct pmu_list pmus = pmu_list_read(NULL);
	if (!pmus.core_count &&
	    (spec->attr.type == PERF_TYPE_HARDWARE || spec->attr.type == PERF_TYPE_HW_CACHE ||
	     spec->attr.type == PERF_TYPE_RAW))
		return "This machine has no hardware counters, as is usual in a virtual machine. "
		       "Use -e cpu-clock.";
	struct event_spec alone = *spec;
	alone.attr.exclude_kernel |= !spec->explicit_levels && geteuid() != 0;
	if (event_try(&alone, false) == 0)
		return spec->attr.type == PERF_TYPE_SOFTWARE
			       ? NULL
			       : "It opens alone. A group may need more counters than there are.";
	alone.attr.precise_ip = 0;
	if (spec->attr.precise_ip && event_try(&alone, false) == 0)
		return "This processor cannot sample it that precisely. :P takes the best it has.";
	return "This machine cannot sample it. `kiln list` shows what it can.";
}

struct kiln_error *event_open_error(const struct event_spec *spec, int errnum, bool machine_wide)
{
	struct kiln_error *error = error_errno(errnum, "cannot open event '%s'", spec->name);
	if (errnum == EACCES || errnum == EPERM || errnum == ENOSYS)
		return permission_advise(error, missing_access(spec, machine_wide));
	if (errnum == EMFILE)
		return permission_advise(error, ACCESS_OPEN_FILES);
	/* Until a controller has been enabled, the kernel gives new cgroups no perf_event state. */
	if (errnum == ENOENT && machine_wide && event_try(spec, true) == 0)
		return error_advise(error, "The cgroup takes no perf events yet. Fix: echo +pids | "
					   "sudo tee /sys/fs/cgroup/cgroup.subtree_control");
	const char *cause = errnum == ESRCH ? NULL : unsupported_cause(spec, errnum);
	if (!cause)
		return error;
	/* The text of ENOENT and EINVAL would mislead. */
	kiln_error_free(error);
	return error_new(KILN_ERROR_UNSUPPORTED, "cannot open event '%s'\n%s", spec->name, cause);
}
