/* A call tree: weighted traces of addresses, or of any 64-bit keys, merged from the root. */
#ifndef KILN_TREE_H
#define KILN_TREE_H

#include <kiln/error.h>

KILN_BEGIN_DECLARATIONS

struct kiln_tree;

struct kiln_node {
	uint64_t address;
	uint64_t self, total; /* weights */
	uint32_t id;
	uint32_t parent; /* 0 for an outermost frame */
	uint32_t depth;	 /* 1 for an outermost frame */
	bool recursive;	 /* a node above it has the same address */
};

enum kiln_walk { KILN_WALK_ON, KILN_WALK_SKIP_CHILDREN, KILN_WALK_STOP };

/* It may read the tree, but not add to it. */
typedef enum kiln_walk (*kiln_node_visitor)(void *context, const struct kiln_node *node);

KILN_API struct kiln_tree *kiln_tree_create(void);
KILN_API void kiln_tree_destroy(struct kiln_tree *tree);

/* `trace` is innermost first. Node ids change. */
KILN_API void kiln_tree_add(struct kiln_tree *tree, const uint64_t *trace, size_t length,
			    uint64_t weight);

/* The first of the calls below after an addition takes time in proportion to the tree. */

/* Depth first, with the heaviest child first. */
KILN_API void kiln_tree_walk(struct kiln_tree *tree, kiln_node_visitor visit, void *context);

/* Every node of one address, in the same order. */
KILN_API void kiln_tree_visit_address(struct kiln_tree *tree, uint64_t address,
				      kiln_node_visitor visit, void *context);

/* False for an id that no node has. Node 0 is the root, whose total is that of all traces. */
KILN_API bool kiln_tree_node(struct kiln_tree *tree, uint32_t id, struct kiln_node *node);

/* The weight of the traces that have `address`, each counted once. */
KILN_API uint64_t kiln_tree_total(struct kiln_tree *tree, uint64_t address);

KILN_END_DECLARATIONS

#endif
