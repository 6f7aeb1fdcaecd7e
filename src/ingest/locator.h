/* Turns live addresses, of a process and of the kernel, into a profile's locations and stacks. */
#pragma once

#include "ingest/tasks.h"
#include "unwind/unwinder.h"

/* Instructions, innermost first: a return address has had one taken off. */
struct address_stack {
	InstructionList addresses;
	size_t kernel_count; /* how many of the first are the kernel's */
	bool truncated;
};

struct locator {
	struct tasks *tasks;
	struct address_space kernel;
	uint32_t kernel_version, kernel_image;
	struct located *cache;
	struct whole_stack *wholes;
	struct called *calls;
};

void locator_init(struct locator *locator, struct tasks *tasks);
void locator_deinit(struct locator *locator);
void locator_switch_profile(struct locator *locator);

/* Takes EVENT_MAP and EVENT_UNMAP. */
void locator_map_kernel(struct locator *locator, const struct event *event);

uint32_t locator_intern_stack(struct locator *locator, struct task_thread *thread,
			      const struct address_stack *stack, uint64_t time);

struct data_address locator_find_data(struct locator *locator, struct task *task, uint64_t address);
