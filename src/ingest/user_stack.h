/* The user part of a sample's stack: unwound from its registers, or taken from its call chain. */
#pragma once

#include "ingest/locator.h"
#include "unwind/unwinder.h"

/* Zero but for `tasks` is ready. */
struct user_stacks {
	struct tasks *tasks;
	struct task *task; /* of the current sample */
	struct unwinder *unwinder;
	VEC(struct stack_piece) pieces;
};

/* Replaces the contents of `stack` with all of the sample's, the kernel's part too. */
void user_stacks_read(struct user_stacks *stacks, struct task *task, const struct event *event,
		      struct address_stack *stack);
void user_stacks_deinit(struct user_stacks *stacks);
