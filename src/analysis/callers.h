/*
 * Other views of a top-down tree, with the same keys.
 *
 * A tree that runs towards the callers can be as large as all traces laid end to end, so what is
 * lighter than `least_weight` is left out of it and counts as the self cost of the node above.
 */
#pragma once

#include "analysis/tree.h"

/* Each trace from its leaf to its root. */
void tree_invert(struct tree *inverted, const struct tree *tree, uint64_t least_weight);

/* The traces that have `key`, from its outermost place to their root. Node 1 is `key`, if any. */
void tree_callers(struct tree *callers, const struct tree *tree, uint32_t key,
		  uint64_t least_weight);

/* The same traces, from that place to their leaf. */
void tree_callees(struct tree *callees, const struct tree *tree, uint32_t key);

/* The tree with each key replaced by `new_keys[key]`. */
void tree_rekey(struct tree *result, const struct tree *tree, const uint32_t *new_keys);

/* The tree with each key's calls of itself merged into it. Such a node gains `mark`. */
void tree_fold_recursion(struct tree *result, const struct tree *tree, uint8_t mark);

/* A direct call. A trace counts once, however often it makes the call. */
struct call {
	uint32_t caller, callee; /* keys; the caller of a trace's root is ID_NONE */
	struct cost cost;
	uint8_t marks; /* of the callee */
};

typedef VEC(struct call) call_list;

/* The calls from and to `key`, or all calls for ID_NONE, heaviest first. Free with vec_deinit. */
call_list tree_calls(const struct tree *tree, uint32_t key);
