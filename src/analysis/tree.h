/*
 * A flat, immutable tree of weighted traces. Keys are plain numbers, such as function ids. They
 * index an array, so intern anything sparse first.
 */
#pragma once

#include "base/intern.h"

/* Shares are of `weight`; `samples` says how far to trust them. */
struct cost {
	uint64_t weight, samples;
};

static inline void cost_add(struct cost *cost, struct cost more)
{
	cost->weight += more.weight;
	cost->samples += more.samples;
}

/* Heaviest first. */
static inline int cost_compare(struct cost a, struct cost b)
{
	return a.weight != b.weight ? COMPARE(b.weight, a.weight) : COMPARE(b.samples, a.samples);
}

/*
 * Nodes are in depth-first order with the heaviest child first, so the nodes below a node are
 * those after it and before its `end`. Node 0 is the root: its key is ID_NONE, its total is the
 * tree's, and its self is the cost of empty traces.
 */
struct tree_node {
	struct cost self, total;
	uint32_t key, parent, end;
	uint32_t next_same_key; /* or 0 */
	uint32_t depth;
	uint8_t marks;	/* bits of the builder's choice, joined over all that the node stands for */
	bool recursive; /* a node above it has the same key */
};

/* A key, summed over its nodes. A trace counts once in `total`, however often it has the key. */
struct tree_key {
	struct cost self, total;
	uint32_t first_node; /* or 0 if no trace has the key */
	uint8_t marks;
};

/* Zero is accepted by tree_deinit only. */
struct tree {
	struct tree_node *nodes;
	struct tree_key *keys; /* indexed by key */
	uint32_t node_count, key_count;
};

void tree_deinit(struct tree *tree);

/* NULL if no trace has the key. */
static inline const struct tree_key *tree_find_key(const struct tree *tree, uint32_t key)
{
	return key < tree->key_count && tree->keys[key].first_node ? &tree->keys[key] : NULL;
}

#define tree_for_each_child(child, tree, node) \
	for (uint32_t child = (node) + 1; child < (tree)->nodes[node].end; \
	     child = (tree)->nodes[child].end)

struct tree_branch {
	uint32_t parent, key;
	struct cost self;
	uint8_t marks;
};

/* Zero is empty. Branch 0 is the root. A branch's number is not that of its node in the tree. */
struct tree_builder {
	VEC(struct tree_branch) branches;
	struct intern_index index;
};

/* The branch for `key` under `parent`, which is added if it is new. */
uint32_t tree_builder_child(struct tree_builder *builder, uint32_t parent, uint32_t key,
			    uint8_t marks);

/* Adds a trace that ends at `branch`. */
void tree_builder_add(struct tree_builder *builder, uint32_t branch, struct cost cost);

/* Makes a tree of the traces so far. The builder can go on. */
void tree_build(struct tree *tree, const struct tree_builder *builder);

void tree_builder_deinit(struct tree_builder *builder);
