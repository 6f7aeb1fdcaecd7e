/* What the BPF program and the recorder agree on. */
#pragma once

#include <linux/types.h>

enum {
	COPY_PAGE = 4096,
	/* A record is under 64 KB, with its registers and call chain. */
	PIECE_SIZE = 14 * COPY_PAGE,
	DEFAULT_STACK_LIMIT = 2 << 20,
	LARGEST_STACK_LIMIT = 8 << 20,
};

/*
 * Each CPU has these output events. The kernel's walk of user frame pointers usually ends in a
 * page fault, so it is asked for only where the copy may not be the whole stack.
 */
enum output_kind { OUTPUT_PLAIN, OUTPUT_WITH_USER_CHAIN, OUTPUT_KINDS };

enum piece_flag {
	PIECE_LAST = 1,
	PIECE_NO_USER_STACK = 2, /* a kernel thread, or one in the midst of exec or exit */
};

/* Positions among the user registers as the kernel saves them, in its struct pt_regs. */
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
enum { SAVED_GOROUTINE = 28, SAVED_FP = 29, SAVED_SP = 31, SAVED_MODE = 33, SAVED_REGISTERS = 34 };
#else
enum { SAVED_GOROUTINE = 1, SAVED_FP = 4, SAVED_MODE = 17, SAVED_SP = 19, SAVED_REGISTERS = 21 };
#endif

/* The raw data of a record. `size` bytes of stack follow. */
struct piece_header {
	__u64 source; /* the id of the perf event that fired, or of the one that it came from */
	__u64 period, data_address;
	__u64 address;
	__u32 size;
	__u16 index;			  /* counts from 0 in each sample */
	__u16 flags;			  /* enum piece_flag */
	__u64 registers[SAVED_REGISTERS]; /* cheaper to copy than to have the kernel pick them */
};

/* The program's read-only data. */
struct copy_settings {
	__u32 stack_limit;
	/* Offsets of members in the running kernel's structs. */
	struct {
		__u32 flags, mm, altstack, altstack_size, thread_pointer;
	} task;
	struct {
		__u32 start_code, start_stack;
	} mm;
	struct {
		__u32 parent, id;
	} event;
	__u32 context_event; /* in the kernel's own form of the program's argument */
};
