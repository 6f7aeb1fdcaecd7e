/*
 * Call trees keyed by name alone, so that functions from several modules, builds or profiles fall
 * together. A key is an id in a string table.
 */
#pragma once

#include "analysis/call_tree.h"

/* Besides enum frame_mark. */
enum { MARK_KERNEL = 4, MARK_JIT = 8, MARK_NAMELESS = 16, MARK_THREAD = 32 };

/* What a kernel function's name ends in, which keeps it apart from a namesake in user space. */
#define KERNEL_SUFFIX "_[k]"

enum named_flag {
	NAMED_BY_THREAD = 1, /* the names of threads come first */
	NAMED_NO_INLINE = 2,
	NAMED_NO_OFFSETS = 4, /* all nameless code of a module is one, as offsets differ by build */
};

/* Builds the tree of `selection`, adding to `names`. */
void named_tree_build(struct tree *tree, struct string_table *names,
		      const struct selection *selection, unsigned flags);
