#include "session/checkup.h"

#include "base/cleanup.h"
#include "binary/local_debug.h"
#include "record/bpf/capture.h"
#include "record/events/events.h"
#include "record/events/pmu.h"
#include "record/events/tracepoints.h"
#include "record/settings.h"
#include "symbolize/kernel_files.h"
#include "system/cgroup.h"
#include "system/kernel.h"
#include "system/permissions.h"
#include "system/process_files.h"
#include "system/text_file.h"
#include "system/tracefs.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/utsname.h>

struct doctor {
	struct checkup checkup;
	struct permissions permissions;
};

/* Takes over `detail`. */
static void add(struct doctor *doctor, const char *name, const char *title, bool ok, char *detail,
		const char *remedy)
{
	vec_push(&doctor->checkup.checks,
		 (struct check){name, title, ok, detail, ok ? NULL : g_strdup(remedy)});
}

static void add_access(struct doctor *doctor, const char *name, const char *title, bool ok,
		       enum access access)
{
	g_autofree char *remedy = permission_remedy(&doctor->permissions, access);
	add(doctor, name, title, ok, ok ? NULL : permission_cause(&doctor->permissions, access),
	    remedy);
}

/* Returns 0 or an errno. */
static int try_event(const char *name, bool machine_wide)
{
	CLEANUP(event_list_deinit) struct event_list list = {0};
	kiln_error_free(event_list_parse(&list, name, NULL));
	return list.specs.count ? event_try(list.specs.items, machine_wide) : EINVAL;
}

static void check_targets(struct doctor *doctor)
{
	add_access(doctor, "own_processes", "Your own processes", !try_event("cpu-clock:u", false),
		   ACCESS_OWN_PROCESSES);
	add_access(doctor, "kernel", "Kernel time and stacks", !try_event("cpu-clock", false),
		   ACCESS_KERNEL);
	add_access(doctor, "other_users", "Other users' processes",
		   doctor->permissions.cap_sys_ptrace, ACCESS_OTHER_USERS);
	bool machine = !try_event("cpu-clock", true);
	add_access(doctor, "machine", "The whole machine (-a, -C)", machine, ACCESS_MACHINE);
	static const char cgroups[] = "Services (--cgroup)";
	if (cgroup_id("/"))
		add_access(doctor, "cgroups", cgroups, machine, ACCESS_MACHINE);
	else
		add(doctor, "cgroups", cgroups, false, g_strdup("no cgroup hierarchy is mounted"),
		    "sudo mount -t cgroup2 none /sys/fs/cgroup");

	AUTO_CLOSE int root = process_root_open(getpid());
	AUTO_CLOSE int file = root_open(root, "/");
	bool confined = errno == EINVAL; /* it was found, and is no regular file */
	add(doctor, "containers", "Binaries in containers", confined,
	    confined ? NULL : g_strdup("the openat2 system call is missing or blocked"),
	    "run Linux 5.6 or later, and allow openat2 in the seccomp filter");
}

static void check_events(struct doctor *doctor)
{
	CLEANUP(pmu_list_deinit) struct pmu_list pmus = pmu_list_read(NULL);
	static const char counters[] = "Hardware counters";
	int errnum = pmus.core_count ? try_event("cycles:u", false) : ENOENT;
	if (errnum == EACCES || errnum == EPERM)
		add_access(doctor, "hardware", counters, false, ACCESS_OWN_PROCESSES);
	else
		add(doctor, "hardware", counters, !errnum,
		    g_strdup(errnum ? "this machine has none that can sample, so the default event "
				      "is cpu-clock"
				    : "the default event is cycles"),
		    pmus.core_count ? NULL : "in a virtual machine, turn on its virtual PMU");

	g_auto(GStrv) names = NULL;
	kiln_error_free(tracepoints_match("sched:sched_switch", &names));
	uint64_t id = 0;
	if (names && *names)
		kiln_error_free(tracepoint_id(*names, &id));
	bool readable = id && id != UINT64_MAX;
	add_access(doctor, "tracepoints", "Tracepoints", readable && !try_event(*names, false),
		   readable ? ACCESS_KERNEL : ACCESS_TRACEPOINTS);

	static const char probes[] = "Probes on functions (uprobe:)";
	AUTO_CLOSE int tracefs = tracefs_open();
	bool can_probe = tracefs >= 0 && faccessat(tracefs, "uprobe_events", W_OK, AT_EACCESS) == 0;
	if (!can_probe && (errno == ENOENT || errno == ENODEV))
		add(doctor, "probes", probes, false, g_strdup("this kernel has none"),
		    "boot a kernel built with CONFIG_UPROBE_EVENTS=y");
	else
		add_access(doctor, "probes", probes, can_probe, ACCESS_PROBES);
}

static void check_deep_stacks(struct doctor *doctor)
{
	static const char title[] = "Stacks deeper than 64 KB (BPF)";
	g_autoptr(Profile) profile = profile_create();
	CLEANUP(plan_deinit) struct plan plan = {0};
	struct bpf_capture *capture = NULL;
	struct kiln_error *error = plan_make(&plan, &(struct record_settings){0}, NULL, profile)
					   ?: bpf_capture_create(&plan, 1, 0, &capture);
	const struct permissions *held = &doctor->permissions;
	if (!error || !(held->cap_sys_admin || (held->cap_bpf && held->cap_perfmon)))
		add_access(doctor, "deep_stacks", title, !error, ACCESS_BPF);
	else
		add(doctor, "deep_stacks", title, false, g_strdup(kiln_error_message(error)), NULL);
	if (capture)
		bpf_capture_destroy(capture);
	kiln_error_free(error);
}

static void check_limits(struct doctor *doctor)
{
	enum { RING_KB = 4096, FILES_PER_CPU = 1000 };
	CLEANUP(cpu_list_deinit) struct cpu_list online = {0};
	kiln_error_free(cpu_list_online(&online));
	uint64_t cpus = MAX(online.cpus.count, 1);

	/* The kernel charges ring buffers to an allowance for each CPU, then to RLIMIT_MEMLOCK. */
	struct rlimit limit = {0};
	getrlimit(RLIMIT_MEMLOCK, &limit);
	uint64_t ring = text_file_number(0, "/proc/sys/kernel/perf_event_mlock_kb") +
			limit.rlim_max / 1024 / cpus;
	bool unlimited = doctor->permissions.cap_ipc_lock || doctor->permissions.paranoid < 0;
	add_access(doctor, "locked_memory", "Buffers for high rates", unlimited || ring >= RING_KB,
		   ACCESS_LOCKED_MEMORY);

	getrlimit(RLIMIT_NOFILE, &limit);
	add_access(doctor, "open_files", "Attaching to 1,000 threads",
		   limit.rlim_max > cpus * FILES_PER_CPU + 100, ACCESS_OPEN_FILES);

	int64_t rate = text_file_number(0, "/proc/sys/kernel/perf_event_max_sample_rate");
	add(doctor, "sample_rate", "Sampling rate", rate >= DEFAULT_FREQUENCY,
	    g_strdup_printf("up to %" G_GINT64_FORMAT " Hz", rate),
	    "sudo sysctl kernel.perf_event_max_sample_rate=10000");
}

/* A distribution's kernel says so in its version or release. */
static const char *kernel_debug_remedy(const struct utsname *system)
{
	if (strstr(system->version, "Debian"))
		return "sudo apt install linux-image-$(uname -r)-dbg";
	if (strstr(system->version, "Ubuntu"))
		return "enable ddebs.ubuntu.com, then: sudo apt install linux-image-$(uname "
		       "-r)-dbgsym";
	if (g_regex_match_simple("\\.(fc|el|amzn)[0-9]", system->release, 0, 0))
		return "sudo dnf debuginfo-install kernel-$(uname -r)";
	return "from this kernel's build: sudo install -D vmlinux "
	       "/usr/lib/debug/boot/vmlinux-$(uname -r)";
}

static void add_debug_data(struct doctor *doctor, const char *name, const char *title,
			   struct binary *binary, const char *remedy)
{
	struct binary *file = binary ? binary_local_dwarf_file(binary) : NULL;
	add(doctor, name, title, file,
	    g_strdup(file ? binary_header(file)->path : "its debug file is not installed"), remedy);
}

static void check_symbols(struct doctor *doctor)
{
	CLEANUP(kernel_layout_deinit) struct kernel_layout layout = {0};
	kernel_layout_read(&layout);
	add_access(doctor, "kernel_symbols", "Kernel function names", !layout.restricted,
		   ACCESS_KERNEL_SYMBOLS);

	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	struct utsname system = {0};
	uname(&system);
	CLEANUP(kernel_files_deinit) struct kernel_files files = {store, system.release};
	struct build_id id = kernel_build_id();
	add_debug_data(
		doctor, "kernel_lines", "Kernel lines and inline frames",
		kernel_files_find(&files, KERNEL_IMAGE_NAME, "", &id, KERNEL_SEARCH_DEBUG).binary,
		kernel_debug_remedy(&system));

	Dl_info libc = {0};
	dladdr(stdout, &libc);
	add_debug_data(doctor, "libc_lines", "C library lines and inline frames",
		       binary_store_find(store, libc.dli_fname ?: "", NULL),
		       g_file_test("/usr/bin/dnf", G_FILE_TEST_EXISTS)
			       ? "sudo dnf debuginfo-install glibc"
			       : "sudo apt install libc6-dbg");
}

struct checkup checkup_run(void)
{
	struct doctor doctor = {.permissions = permissions_read()};
	check_targets(&doctor);
	check_events(&doctor);
	check_deep_stacks(&doctor);
	check_limits(&doctor);
	check_symbols(&doctor);
	return doctor.checkup;
}

void checkup_deinit(struct checkup *checkup)
{
	vec_for_each (check, &checkup->checks) {
		g_free(check->detail);
		g_free(check->remedy);
	}
	vec_deinit(&checkup->checks);
}
