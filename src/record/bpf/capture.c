#include "record/bpf/capture.h"

#include "base/cleanup.h"
#include "base/dynlib.h"
#include "config.h"
#include "record/bpf/btf.h"
#include "record/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct bpf_capture {
	int program, outputs;
	struct perf_event_attr output;
	struct perf_layout layout;
	uint32_t stack_limit;
};

#if HAVE_BPF
#include <src/record/stack_copy.bpf.h>

#include <bpf/libbpf.h>
#include <fcntl.h>

#define LIBBPF_FUNCTIONS(X) \
	X(libbpf_set_print) \
	X(bpf_object__open_mem) \
	X(bpf_object__load) \
	X(bpf_object__close) \
	X(bpf_object__find_map_by_name) \
	X(bpf_object__next_program) \
	X(bpf_map__set_max_entries) \
	X(bpf_map__set_initial_value) \
	X(bpf_map__fd) \
	X(bpf_program__fd)

struct libbpf {
	LIBBPF_FUNCTIONS(DYNLIB_MEMBER)
};

#ifdef __aarch64__
#define THREAD_POINTER "thread.uw.tp_value"
#else
#define THREAD_POINTER "thread.fsbase"
#endif

static struct kiln_error *find_members(struct copy_settings *settings)
{
	const struct member_query queries[] = {
		{"task_struct", "flags", &settings->task.flags},
		{"task_struct", "mm", &settings->task.mm},
		{"task_struct", "sas_ss_sp", &settings->task.altstack},
		{"task_struct", "sas_ss_size", &settings->task.altstack_size},
		{"task_struct", THREAD_POINTER, &settings->task.thread_pointer},
		{"mm_struct", "start_code", &settings->mm.start_code},
		{"mm_struct", "start_stack", &settings->mm.start_stack},
		{"perf_event", "parent", &settings->event.parent},
		{"perf_event", "id", &settings->event.id},
		{"bpf_perf_event_data_kern", "event", &settings->context_event},
	};
	return btf_find_kernel_members(queries, G_N_ELEMENTS(queries));
}

/* Returns 0 or a negative errno, as libbpf does. */
static int load_object(struct bpf_capture *capture, const struct libbpf *lib,
		       struct bpf_object *object, uint32_t cpu_count,
		       const struct copy_settings *settings)
{
	struct bpf_map *outputs = lib->bpf_object__find_map_by_name(object, "outputs");
	int status =
		lib->bpf_map__set_max_entries(outputs, cpu_count * OUTPUT_KINDS) ?:
		lib->bpf_map__set_max_entries(lib->bpf_object__find_map_by_name(object, "works"), cpu_count) ?:
		lib->bpf_map__set_initial_value(lib->bpf_object__find_map_by_name(object, ".rodata"), settings, sizeof *settings) ?:
		lib->bpf_object__load(object);
	if (status)
		return status;
	int program = lib->bpf_program__fd(lib->bpf_object__next_program(object, NULL));
	capture->program = fcntl(program, F_DUPFD_CLOEXEC, 0);
	capture->outputs = fcntl(lib->bpf_map__fd(outputs), F_DUPFD_CLOEXEC, 0);
	return capture->program < 0 || capture->outputs < 0 ? -errno : 0;
}

static struct kiln_error *load(struct bpf_capture *capture, uint32_t cpu_count)
{
	static const char *const names[] = {LIBBPF_FUNCTIONS(DYNLIB_NAME) NULL};
	struct copy_settings settings = {capture->stack_limit};
	TRY(find_members(&settings));
	struct libbpf lib;
	TRY(dynlib_load("libbpf.so.1", names, &lib));
	libbpf_print_fn_t printer = lib.libbpf_set_print(NULL);
	struct bpf_object *object =
		lib.bpf_object__open_mem(stack_copy_bpf, sizeof stack_copy_bpf, NULL);
	int status = object ? load_object(capture, &lib, object, cpu_count, &settings) : -errno;
	lib.bpf_object__close(object);
	lib.libbpf_set_print(printer);
	return status ? error_errno(-status, "cannot load the BPF program") : NULL;
}
#else
static struct kiln_error *load(struct bpf_capture *capture G_GNUC_UNUSED,
			       uint32_t cpu_count G_GNUC_UNUSED)
{
	return error_new(KILN_ERROR_UNSUPPORTED, "this build of Kiln has no BPF support");
}
#endif

struct kiln_error *bpf_capture_create(const struct plan *plan, uint32_t cpu_count,
				      uint32_t stack_limit, struct bpf_capture **created)
{
	struct bpf_capture *capture = g_new(struct bpf_capture, 1);
	*capture = (struct bpf_capture){
		.program = -1,
		.outputs = -1,
		.output = perf_dummy_attr(),
		.stack_limit = stack_limit,
	};
	struct perf_event_attr *attr = &capture->output;
	attr->config = PERF_COUNT_SW_BPF_OUTPUT;
	attr->exclude_kernel = false;
	attr->sample_id_all = true;
	attr->sample_period = 1;
	attr->sample_type = plan->sample_fields | PERF_SAMPLE_RAW;
	attr->read_format = plan->tracking.read_format;
	capture->layout = perf_layout_of(attr, 0, false);

	/* The output belongs to a CPU, which takes more privilege than sampling a thread does. */
	int probe = perf_event_open(attr, -1, sched_getcpu(), -1, 0);
	struct kiln_error *error = probe < 0 ? error_errno(errno, "cannot open a BPF output event")
					     : load(capture, cpu_count);
	close_if_open(&probe);
	if (error)
		bpf_capture_destroy(capture);
	else
		*created = capture;
	return error;
}

void bpf_capture_destroy(struct bpf_capture *capture)
{
	if (!capture)
		return;
	close_if_open(&capture->program);
	close_if_open(&capture->outputs);
	g_free(capture);
}

int bpf_capture_open_output(struct bpf_capture *capture, int cpu, enum output_kind kind)
{
	capture->output.exclude_callchain_user = kind == OUTPUT_PLAIN;
	int fd = perf_event_open(&capture->output, -1, cpu, -1, 0),
	    index = cpu * OUTPUT_KINDS + (int)kind;
	union bpf_attr update;
	memset(&update, 0, sizeof update);
	update.map_fd = capture->outputs;
	update.key = (uintptr_t)&index;
	update.value = (uintptr_t)&fd;
	if (fd < 0 || !syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof update))
		return fd;
	int errnum = errno;
	close(fd);
	errno = errnum;
	return -1;
}

int bpf_capture_attach(struct bpf_capture *capture, int event_fd)
{
	return ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, capture->program) ? errno : 0;
}

const struct perf_layout *bpf_capture_layout(const struct bpf_capture *capture)
{
	return &capture->layout;
}

uint32_t bpf_capture_stack_limit(const struct bpf_capture *capture)
{
	return capture->stack_limit;
}
