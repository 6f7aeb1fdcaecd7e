/*
 * The processes and threads that are alive. They get rows in the profile with their first sample,
 * and are forgotten soon after they exit.
 */
#pragma once

#include "ingest/images.h"
#include "model/address_space.h"

/* One frame of a thread's last stack, and the stack that ends with it. */
struct known_frame {
	uint64_t address;
	uint32_t stack;
};

/* A process. Its mappings have `process` set to the serial of the task that made them. */
struct task {
	int32_t pid;
	uint32_t serial;
	/* Unique among tasks. A new one is drawn when an address comes to mean something else. */
	uint32_t version;
	uint32_t code_version; /* the same for the unwinder, to which names make no difference */
	uint64_t code_time;
	bool has_cached_gaps; /* an address in no mapping was located under this version */
	char *name;
	uint64_t start_time;
	GHashTable *threads; /* by tid */
	struct address_space space;
	struct address_space data_space; /* whole images, by the profile's ids; built on demand */
	bool data_space_built;
	struct jit *jit;     /* set if it has mapped anonymous code */
	bool came_from_exec; /* and has not been seen to run since */
	bool runs_generated_code;
	uint32_t running_threads;
	bool is_past_start_up;
	uint64_t sample_count, first_sample_time; /* until then */
	uint32_t row, parent_row, jit_module;	  /* in the profile, or 0 */
};

struct task_thread {
	struct task *task;
	int32_t tid;
	uint32_t serial;
	char *name; /* NULL if unknown */
	bool exited;
	uint32_t row; /* in the profile, or 0 */
	uint64_t row_cgroup;
	VEC(struct known_frame) last_stack; /* root first */
	uint32_t last_root, last_version, last_kernel_version;
	size_t last_user_count;
};

struct exited_thread {
	int32_t pid, tid;
	uint32_t serial;
	uint64_t time;
};

struct tasks {
	struct images *images;
	GHashTable *by_pid;
	GHashTable *cgroups; /* paths by id */
	GQueue exited;	     /* of struct exited_thread, oldest first */
	struct task_thread *recent;
	uint32_t last_serial;
	bool live;
};

void tasks_init(struct tasks *tasks, struct images *images, bool live);
void tasks_deinit(struct tasks *tasks);

/* Names the generated code of every process. */
void tasks_name_code(struct tasks *tasks);

/* Drops what refers to the old profile. */
void tasks_switch_profile(struct tasks *tasks);

/* Each adds what it is asked for if that is new. */
struct task *tasks_process(struct tasks *tasks, int32_t pid);
struct task_thread *tasks_thread(struct tasks *tasks, const struct event *event);

void tasks_fork(struct tasks *tasks, const struct event *event);
void tasks_exec(struct tasks *tasks, const struct event *event);
void tasks_exit(struct tasks *tasks, const struct event *event);
void tasks_rename(struct tasks *tasks, const struct event *event);
void tasks_name_cgroup(struct tasks *tasks, uint64_t id, const char *path);

/* Takes EVENT_MAP and EVENT_UNMAP. */
void tasks_map(struct tasks *tasks, struct task *task, const struct event *event);

/* The profile's row for the thread as it is now. */
uint32_t tasks_thread_row(struct tasks *tasks, struct task_thread *thread, uint64_t cgroup);

/* The module that holds the code of a user mapping, and the bias of its offsets. */
uint32_t tasks_module(struct tasks *tasks, struct task *task, const struct mapping *mapping,
		      uint64_t *bias);

static inline uint32_t tasks_draw_serial(struct tasks *tasks)
{
	return ++tasks->last_serial;
}

/* The kernel's half of a 64-bit address space. */
static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}
