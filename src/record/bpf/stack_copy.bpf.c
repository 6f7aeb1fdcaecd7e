/*
 * Runs in place of the kernel's own sampling. It copies the user stack from the stack pointer to
 * the stack's top, and leaves out pages that are not in memory. It does not unwind.
 */
#include "piece.h"

#include <stdbool.h>

/* The helper declarations need the types above. */
#include <bpf/bpf_helpers.h>

/* The kernel lets only programs with a licence that is compatible with its own read memory. */
char program_license[] SEC("license") = "Dual MIT/GPL";

enum { MAP_TYPE_ARRAY = 2, MAP_TYPE_PERF_EVENT_ARRAY = 4, PF_KTHREAD = 0x00200000 };

/* How much to copy of a stack whose top is not known, such as a coroutine's. */
enum { UNKNOWN_STACK_LIMIT = 128 * 1024 };

/* And how much of the thread's own stack with it, in case the walk leads back there. */
enum { HOME_STACK_LIMIT = 32 * 1024 };

/* The signal frame with the largest register state, that of AMX or SME, is within this. */
enum { SIGNAL_FRAME_LIMIT = 16 * 1024 };

/* Where a signal's ucontext has the old sp, and where Go keeps its g by the thread pointer. */
#ifdef __TARGET_ARCH_arm64
/* Frame pointers are the rule here, and Go without cgo has no thread-local storage to tell by. */
enum { CONTEXT_SP = 432, GO_TLS_OFFSET = 16, ALWAYS_CHAIN = true };
#else
enum { CONTEXT_SP = 160, GO_TLS_OFFSET = -8, ALWAYS_CHAIN = false };
#endif

/* struct bpf_perf_event_data. */
struct sample_context {
	__u64 registers[SAVED_REGISTERS];
	__u64 period, data_address;
};

struct range {
	__u64 start, end;
};

/* The verifier follows no values in a map, so that here they cost it no paths. */
struct work {
	struct range ranges[3]; /* the first is being copied; one that ends at 0 is the last */
	__u64 guessed_end;	/* the range that ends here ends sooner if a page is missing */
	__u64 failed, needs_chain;
	struct piece_header header;
	__u8 bytes[PIECE_SIZE + COPY_PAGE]; /* the spare page shows that no copy passes the end */
};

const volatile struct copy_settings settings = {};

/* The work is too large for a per-CPU map. The recorder sizes both by the number of CPUs. */
struct {
	__uint(type, MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct work);
} works SEC(".maps");

struct {
	__uint(type, MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} outputs SEC(".maps");

struct copy {
	struct sample_context *context;
	struct work *work;
};

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;
	bpf_probe_read_kernel(&word, sizeof word, (const void *)address);
	return word;
}

/* The kernel counts a record that does not fit as lost, so a sample is given up at the first. */
static __always_inline void send(struct copy *copy, __u32 kind)
{
	struct work *work = copy->work;
	__u64 size = work->header.size, output = bpf_get_smp_processor_id() * OUTPUT_KINDS + kind;
	if (size > PIECE_SIZE || bpf_perf_event_output(copy->context, &outputs, output,
						       &work->header, sizeof work->header + size))
		work->failed = true;
	work->header.index++;
	work->header.size = 0;
}

static __always_inline void copy_page(struct copy *copy, __u64 at, __u64 size)
{
	struct work *work = copy->work;
	__u64 used = work->header.size;
	__u8 probe;
	if (used && (used + size > PIECE_SIZE || work->header.address + used != at) &&
	    !bpf_probe_read_user(&probe, 1, (const void *)at)) {
		send(copy, OUTPUT_PLAIN);
		used = 0;
	}
	barrier_var(size);
	barrier_var(used);
	if (used > PIECE_SIZE || size > COPY_PAGE)
		return;
	if (!bpf_probe_read_user(work->bytes + used, size, (const void *)at)) {
		work->header.address = at - used;
		work->header.size = used + size;
	} else if (work->ranges[0].end == work->guessed_end) {
		work->ranges[0].start = work->guessed_end;
	}
}

static long copy_step(__u32 round __attribute__((unused)), struct copy *copy)
{
	struct work *work = copy->work;
	struct range range = work->ranges[0];
	if (work->failed || !range.end)
		return 1;
	if (range.start >= range.end) {
		work->ranges[0] = work->ranges[1];
		work->ranges[1] = work->ranges[2];
		work->ranges[2].end = 0;
		return 0;
	}
	__u64 size = COPY_PAGE - range.start % COPY_PAGE;
	if (size > range.end - range.start)
		size = range.end - range.start;
	work->ranges[0].start += size;
	copy_page(copy, range.start, size);
	return 0;
}

/* Most stacks are one range that fits a piece and has no page missing. */
static __always_inline bool copy_at_once(struct work *work)
{
	__u64 start = work->ranges[0].start, size = work->ranges[0].end - start;
	barrier_var(size);
	if (work->ranges[1].end || size > PIECE_SIZE ||
	    bpf_probe_read_user(work->bytes, size, (const void *)start))
		return false;
	work->header.address = start;
	work->header.size = size;
	return true;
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
static __always_inline __u64 stack_top(struct work *work, __u64 task, __u64 mm, __u64 sp,
				       __u64 goroutine)
{
	__u64 top = kernel_word(mm + settings.mm.start_stack) + sizeof(long);
	if (holds(top, sp))
		return top;
	top = goroutine_top(goroutine, sp);
	work->needs_chain |= top;
	if (!holds(top, sp))
		top = kernel_word(task + settings.task.thread_pointer);
	if (holds(top, sp))
		return top;
	work->guessed_end = sp + (settings.stack_limit < UNKNOWN_STACK_LIMIT ? settings.stack_limit
									     : UNKNOWN_STACK_LIMIT);
	return work->guessed_end;
}

/* The outermost part of the stack that the thread began on, if `current` is another. */
static __always_inline struct range home_stack(__u64 task, __u64 mm, struct range current)
{
	__u64 ids = bpf_get_current_pid_tgid();
	__u64 top = (__u32)ids == ids >> 32
			    ? kernel_word(mm + settings.mm.start_stack) + sizeof(long)
			    : kernel_word(task + settings.task.thread_pointer);
	if (settings.stack_limit < UNKNOWN_STACK_LIMIT + HOME_STACK_LIMIT ||
	    top < HOME_STACK_LIMIT || (top > current.start && top - HOME_STACK_LIMIT < current.end))
		return (struct range){0};
	return (struct range){top - HOME_STACK_LIMIT, top};
}

enum { LARGEST_GO_STACK = 1 << 30 };

/* How Go's runtime.g begins. */
struct goroutine {
	__u64 low, high, guards_and_lists[4], thread, saved_sp;
};

/*
 * While C code runs for a goroutine, thread-local storage points at the system stack's own g.
 * asmcgocall has put the goroutine's in one of the two words at the top of that stack.
 */
static __always_inline struct range calling_goroutine(struct work *work, __u64 task, __u64 sp)
{
	struct goroutine system, caller;
	__u64 address, words[2], storage = kernel_word(task + settings.task.thread_pointer);
	if (bpf_probe_read_user(&address, sizeof address, (const void *)storage + GO_TLS_OFFSET) ||
	    address < COPY_PAGE || address % 8 ||
	    bpf_probe_read_user(&system, sizeof system, (const void *)address))
		return (struct range){0};
	/* Only frame pointers lead from Go's system stack to the goroutine that it works for. */
	work->needs_chain |= system.thread && system.high - system.low - 1 < LARGEST_GO_STACK;
	if (system.saved_sp > system.high || !holds(system.saved_sp, sp) ||
	    bpf_probe_read_user(words, sizeof words, (const void *)(system.saved_sp & ~15ULL) - 16))
		return (struct range){0};
	/* The other word is a depth or, on old versions, left over. */
	address = words[0] > LARGEST_STACK_LIMIT ? words[0] : words[1];
	if (bpf_probe_read_user(&caller, sizeof caller, (const void *)address) ||
	    caller.thread != system.thread || caller.high == system.high ||
	    !holds(caller.high, caller.saved_sp))
		return (struct range){0};
	return (struct range){caller.saved_sp, caller.high};
}

/* Whether `fp` looks like a frame pointer: it points into the stack, at one more and at code. */
static __always_inline bool starts_chain(__u64 fp, struct range stack)
{
	__u64 frame[2];
	return fp - stack.start < stack.end - stack.start &&
	       !bpf_probe_read_user(frame, sizeof frame, (const void *)fp) &&
	       frame[0] > COPY_PAGE && frame[0] % 8 == 0 && frame[1] > COPY_PAGE;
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

static __always_inline void choose_ranges(struct work *work, __u64 task, __u64 mm)
{
	__u64 *registers = work->header.registers;
	bpf_probe_read_kernel(registers, sizeof work->header.registers,
			      (const void *)bpf_task_pt_regs(bpf_get_current_task_btf()));
	__u64 sp = registers[SAVED_SP], goroutine = registers[SAVED_GOROUTINE];
	struct frame_search search = {kernel_word(task + settings.task.altstack),
				      kernel_word(task + settings.task.altstack_size)};
	if (sp - search.base >= search.size) {
		work->ranges[0] = (struct range){sp, stack_top(work, task, mm, sp, goroutine)};
		work->ranges[1] = calling_goroutine(work, task, sp);
		if (work->guessed_end && !work->ranges[1].end)
			work->ranges[1] = home_stack(task, mm, work->ranges[0]);
		work->needs_chain |= starts_chain(registers[SAVED_FP], work->ranges[0]);
		return;
	}
	work->needs_chain = true;
	__u64 top = search.base + search.size;
	work->ranges[0] = (struct range){sp, holds(top, sp) ? top : sp + settings.stack_limit};
	bpf_loop(SIGNAL_FRAME_LIMIT / 16, find_signal_frame, &search, 0);
	sp = search.interrupted_sp;
	if (!sp)
		return;
	work->ranges[1] = (struct range){sp, stack_top(work, task, mm, sp, 0)};
	/* An alternate stack may lie inside the stack that it serves, and is copied only once. */
	if (search.base - sp < work->ranges[1].end - sp) {
		work->ranges[2] = (struct range){top, work->ranges[1].end};
		work->ranges[1].end = search.base;
	}
}

SEC("perf_event")
int take_sample(struct sample_context *context)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct work *work = bpf_map_lookup_elem(&works, &cpu);
	if (!work)
		return 0;
	__u64 event = kernel_word((__u64)context + settings.context_event);
	event = kernel_word(event + settings.event.parent) ?: event;
	__builtin_memset(work, 0, __builtin_offsetof(struct work, header.registers));
	work->header.source = kernel_word(event + settings.event.id);
	work->header.period = context->period;
	work->header.data_address = context->data_address;

	work->needs_chain = ALWAYS_CHAIN;
	struct copy copy = {context, work};
	__u64 task = bpf_get_current_task(), mm = kernel_word(task + settings.task.mm);
	/* exec sets start_code last, when it is about to give the thread its new registers. */
	if (kernel_word(task + settings.task.flags) & PF_KTHREAD || !mm ||
	    !kernel_word(mm + settings.mm.start_code))
		work->header.flags = PIECE_NO_USER_STACK;
	else
		choose_ranges(work, task, mm);
	if (!copy_at_once(work))
		bpf_loop(2 * LARGEST_STACK_LIMIT / COPY_PAGE + 8, copy_step, &copy, 0);
	work->header.flags |= PIECE_LAST;
	if (!work->failed)
		send(&copy, work->needs_chain || work->guessed_end ? OUTPUT_WITH_USER_CHAIN
								   : OUTPUT_PLAIN);
	return 0;
}
