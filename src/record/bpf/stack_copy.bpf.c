/*
 * Runs in place of the kernel's own sampling. It copies the user stack from the stack pointer to
 * the stack's top, and leaves out pages that are not in memory. It does not unwind.
 */
#include "piece.h"

#include <stdbool.h>

/* The helper declarations need the types above. */
#include <bpf/bpf_helpers.h>

#include <bpf/bpf_core_read.h>

/* The kernel lets only programs with a licence that is compatible with its own read memory. */
char program_license[] SEC("license") = "Dual MIT/GPL";

enum { MAP_TYPE_ARRAY = 2, MAP_TYPE_PERF_EVENT_ARRAY = 4, PF_KTHREAD = 0x00200000 };
#define CURRENT_CPU 0xffffffffULL

/* How much to copy of a stack whose top is not known, such as a coroutine's. */
enum { UNKNOWN_STACK_LIMIT = 128 * 1024 };

/* The signal frame with the largest register state, that of AMX or SME, is within this. */
enum { SIGNAL_FRAME_LIMIT = 16 * 1024 };

/* The members that are read here. libbpf finds their offsets in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct mm_struct {
	unsigned long start_code, start_stack;
};
struct thread_struct {
#ifdef __TARGET_ARCH_arm64
	struct {
		unsigned long tp_value;
	} uw;
#else
	unsigned long fsbase;
#endif
};
struct task_struct {
	unsigned int flags;
	struct mm_struct *mm;
	unsigned long sas_ss_sp, sas_ss_size;
	struct thread_struct thread;
};
struct perf_event {
	struct perf_event *parent;
	__u64 id;
};
#pragma clang attribute pop

/* The user registers as the kernel saves them, and where a signal's ucontext has the old sp. */
#ifdef __TARGET_ARCH_arm64
struct saved_registers {
	__u64 x0_to_x27[28], goroutine, fp, lr, sp, pc, pstate;
};
enum { CONTEXT_SP = 432 };
#define THREAD_POINTER(task) ((task)->thread.uw.tp_value)
#else
struct saved_registers {
	__u64 r15, goroutine, r13_to_orig_ax[14], ip, cs, flags, sp, ss;
};
enum { CONTEXT_SP = 160 };
#define THREAD_POINTER(task) ((task)->thread.fsbase)
#endif

/* struct bpf_perf_event_data. Behind it is the kernel's own, which has the event third. */
struct sample_context {
	struct saved_registers registers;
	__u64 period, data_address;
};
enum { KERNEL_CONTEXT_EVENT = 16 };

/* The page after `bytes` lets the verifier see that no copy passes the end. */
struct piece {
	struct piece_header header;
	__u8 bytes[PIECE_SIZE + COPY_PAGE];
};

const volatile struct copy_settings settings = {DEFAULT_STACK_LIMIT};

/* A piece is too large for a per-CPU map. The recorder sets both sizes to the number of CPUs. */
struct {
	__uint(type, MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct piece);
} pieces SEC(".maps");

struct {
	__uint(type, MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} outputs SEC(".maps");

struct copy {
	struct sample_context *context;
	struct piece *piece;
	__u64 at, end;
	bool ends_at_hole, failed;
};

/* The kernel counts a record that does not fit as lost, so a sample is given up at the first. */
static __always_inline void send(struct copy *copy)
{
	struct piece *piece = copy->piece;
	__u64 size = piece->header.size;
	if (size > PIECE_SIZE || bpf_perf_event_output(copy->context, &outputs, CURRENT_CPU, piece,
						       sizeof piece->header + size))
		copy->failed = true;
	piece->header.index++;
	piece->header.size = 0;
}

static long copy_page(__u32 round __attribute__((unused)), struct copy *copy)
{
	struct piece *piece = copy->piece;
	__u64 at = copy->at, used = piece->header.size;
	if (at >= copy->end)
		return 1;
	__u64 size = COPY_PAGE - at % COPY_PAGE;
	if (size > copy->end - at)
		size = copy->end - at;
	copy->at += size;
	if (used && (used + size > PIECE_SIZE || piece->header.address + used != at)) {
		__u8 probe;
		if (bpf_probe_read_user(&probe, 1, (const void *)at))
			return copy->ends_at_hole;
		send(copy);
		used = 0;
	}
	barrier_var(size);
	barrier_var(used);
	if (copy->failed || used > PIECE_SIZE || size > COPY_PAGE)
		return 1;
	if (bpf_probe_read_user(piece->bytes + used, size, (const void *)at))
		return copy->ends_at_hole;
	if (!used)
		piece->header.address = at;
	piece->header.size = used + size;
	return 0;
}

static __always_inline bool holds(__u64 top, __u64 sp)
{
	return top - sp <= settings.stack_limit;
}

/* Go keeps the goroutine in a register, and a goroutine starts with the bounds of its stack. */
static __always_inline __u64 goroutine_top(__u64 goroutine, __u64 sp)
{
	__u64 bounds[2];
	if (goroutine < COPY_PAGE || goroutine % 8 ||
	    bpf_probe_read_user(bounds, sizeof bounds, (const void *)goroutine))
		return 0;
	__u64 size = bounds[1] - bounds[0];
	return sp - bounds[0] < size && !(size & (size - 1)) ? bounds[1] : 0;
}

/* The main stack ends below the arguments, and a C library's thread has its own data on top. */
static __always_inline void aim(struct copy *copy, struct task_struct *task, __u64 sp,
				__u64 goroutine)
{
	__u64 top = task->mm->start_stack + sizeof(long);
	if (!holds(top, sp))
		top = goroutine_top(goroutine, sp);
	if (!holds(top, sp))
		top = THREAD_POINTER(task);
	copy->ends_at_hole = !holds(top, sp);
	if (copy->ends_at_hole)
		top = sp + (settings.stack_limit < UNKNOWN_STACK_LIMIT ? settings.stack_limit
								       : UNKNOWN_STACK_LIMIT);
	copy->at = sp;
	copy->end = top;
}

struct frame_search {
	__u64 base, size; /* of the alternate stack */
	__u64 interrupted_sp;
};

/* A ucontext is 16-byte aligned, and from its third word on describes the alternate stack. */
static long find_signal_frame(__u32 round, struct frame_search *search)
{
	__u64 context =
		((search->base + search->size) & ~15ULL) - 16ULL * round - CONTEXT_SP / 16 * 16;
	__u64 words[5], sp;
	if (context < search->base)
		return 1;
	if (bpf_probe_read_user(words, sizeof words, (const void *)context) ||
	    words[2] != search->base || words[4] != search->size ||
	    bpf_probe_read_user(&sp, sizeof sp, (const void *)context + CONTEXT_SP) ||
	    sp - search->base < search->size)
		return 0;
	search->interrupted_sp = sp;
	return 1;
}

static __always_inline void copy_pages(struct copy *copy)
{
	bpf_loop(LARGEST_STACK_LIMIT / COPY_PAGE + 1, copy_page, copy, 0);
}

static __always_inline void copy_stacks(struct copy *copy, struct task_struct *task)
{
	struct saved_registers *user = (struct saved_registers *)bpf_task_pt_regs(task);
	__u64 sp = 0, goroutine = 0;
	bpf_probe_read_kernel(&sp, sizeof sp, &user->sp);
	bpf_probe_read_kernel(&goroutine, sizeof goroutine, &user->goroutine);
	struct frame_search search = {task->sas_ss_sp, task->sas_ss_size};
	if (sp - search.base < search.size) {
		__u64 top = search.base + search.size;
		copy->at = sp;
		copy->end = holds(top, sp) ? top : sp + settings.stack_limit;
		copy_pages(copy);
		bpf_loop(SIGNAL_FRAME_LIMIT / 16, find_signal_frame, &search, 0);
		sp = search.interrupted_sp;
		if (!sp)
			return;
	}
	aim(copy, task, sp, goroutine);
	/* An alternate stack may lie inside the stack that it serves, and is copied only once. */
	if (search.interrupted_sp && search.base - sp < copy->end - sp) {
		__u64 end = copy->end;
		copy->end = search.base;
		copy_pages(copy);
		copy->at = search.base + search.size;
		copy->end = end;
	}
	copy_pages(copy);
}

static __always_inline __u64 source_of(struct sample_context *context)
{
	struct perf_event *event = NULL;
	bpf_probe_read_kernel(&event, sizeof event, (const char *)context + KERNEL_CONTEXT_EVENT);
	event = BPF_CORE_READ(event, parent) ?: event;
	return BPF_CORE_READ(event, id);
}

SEC("perf_event")
int take_sample(struct sample_context *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct piece *piece = bpf_map_lookup_elem(&pieces, &cpu);
	if (!piece)
		return 0;
	piece->header = (struct piece_header){.period = context->period,
					      .data_address = context->data_address};
	piece->header.source = source_of(context);
	struct copy copy = {context, piece};
	struct task_struct *task = bpf_get_current_task_btf();
	/* exec sets start_code last, when it is about to give the thread its new registers. */
	if (task->flags & PF_KTHREAD || !task->mm || !task->mm->start_code)
		piece->header.flags = PIECE_NO_USER_STACK;
	else
		copy_stacks(&copy, task);
	piece->header.flags |= PIECE_LAST;
	if (!copy.failed)
		send(&copy);
	return 0;
}
