/*
 * What a source tells the builder. Sources deliver events in time order. Pointers in an event are
 * borrowed for the length of the call, and arrays are in this machine's byte order.
 */
#pragma once

#include "base/build_id.h"
#include "model/samples.h"

/* The pid of events about the kernel's address space. */
enum { PID_KERNEL = -1 };

enum event_kind {
	EVENT_SAMPLE,
	EVENT_MAP,
	EVENT_UNMAP,
	EVENT_FORK, /* a new process if pid differs from parent_pid, otherwise a new thread */
	EVENT_EXEC, /* uses `name` */
	EVENT_EXIT, /* of the thread `tid` */
	EVENT_NAME,
	EVENT_SWITCH,
	EVENT_LOST,
	EVENT_CGROUP,
};

/* Addresses, innermost first. All but the first are return addresses. */
struct address_list {
	const uint64_t *items;
	size_t count;
};

/* Stack memory of the sampled thread. */
struct stack_copy {
	uint64_t address;
	struct bytes bytes;
};

/* User registers, packed as perf does: one value for each bit set in `mask`, lowest first. */
struct user_registers {
	uint64_t mask;
	const uint64_t *values;
	bool is_32_bit;
};

/*
 * The stack is `stack` if `interned` is set. Otherwise it is `kernel` on top of the user part:
 * what unwinding `registers` and `copies` gives if there are any, or else `user`.
 */
struct sample_event {
	uint64_t weight;
	uint64_t count;	       /* as in struct sample */
	uint64_t data_address; /* with SAMPLE_HAS_DATA */
	uint64_t cgroup;       /* the id of an earlier EVENT_CGROUP, or 0 */
	uint16_t event;
	uint8_t flags; /* enum sample_flag */
	bool interned;
	bool user_truncated; /* the source knows that `user` stops short of the root */
	uint32_t stack;
	uint32_t thread; /* a row of the profile, or 0 to go by pid and tid */
	struct address_list kernel, user;
	struct user_registers registers;
	const struct stack_copy *copies;
	size_t copy_count;
};

/*
 * With PID_KERNEL: `path` starts with "[kernel.kallsyms]" for the image, whose `start` is the
 * address of _text; is a ".ko" path or "[name]" for a module; or is the name of generated code.
 */
struct map_event {
	uint64_t start, size, file_offset;
	const char *path;
	struct build_id build_id;		  /* the binary store finds the file by this */
	uint64_t device, inode, inode_generation; /* or 0 */
	uint32_t protection;			  /* PROT_READ, PROT_WRITE, PROT_EXEC */
	bool generated;	 /* kernel code that is in no file, such as a BPF program */
	bool trust_path; /* there is no build ID, but this machine's file at `path` is the one */
};

/* A runtime maps its jitdump file only to say where it is, and goes on writing to it. */
static inline bool is_jitdump_path(const char *path)
{
	const char *slash = path ? strrchr(path, '/') : NULL;
	return slash && g_str_has_prefix(slash, "/jit-") && g_str_has_suffix(slash, ".dump");
}

struct event {
	enum event_kind kind;
	int32_t pid, tid;
	uint16_t cpu; /* or CPU_UNKNOWN */
	uint64_t time;
	union {
		struct sample_event sample;
		struct map_event map; /* EVENT_UNMAP uses start and size */
		struct {
			int32_t parent_pid, parent_tid;
		} fork;
		const char *name;
		struct {
			bool out, preempted;
		} context_switch;
		uint64_t lost;
		struct {
			uint64_t id;
			const char *path;
		} cgroup;
	};
};

/* Where events go. Embed it as the first member. Calls come from one thread at a time. */
struct event_sink {
	/* The effect is in the profile on return. */
	void (*emit)(struct event_sink *sink, const struct event *event);
	/* The stack that emitting this sample would store, for a source that learns its weight
	 * later. */
	uint32_t (*intern_stack)(struct event_sink *sink, const struct event *sample);
};
