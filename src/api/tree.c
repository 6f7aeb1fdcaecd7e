#include "analysis/tree.h"
#include "api/handles.h"

/* A step of the last trace, from its outermost frame. */
struct step {
	uint64_t address;
	uint32_t branch;
};

struct kiln_tree {
	struct id_map addresses; /* an address's position is its key */
	struct tree_builder builder;
	VEC(struct step) last_trace;
	struct tree built; /* without nodes while it is out of date */
};

struct kiln_tree *kiln_tree_create(void)
{
	return g_new0(struct kiln_tree, 1);
}

struct kiln_tree *tree_handle(struct tree *built)
{
	struct kiln_tree *tree = kiln_tree_create();
	tree->built = *built;
	*built = (struct tree){0};
	for (uint32_t key = 0; key < tree->built.key_count; key++)
		vec_push(&tree->addresses.entries, (struct id_map_entry){key});
	return tree;
}

void kiln_tree_destroy(struct kiln_tree *tree)
{
	if (!tree)
		return;
	id_map_deinit(&tree->addresses);
	tree_builder_deinit(&tree->builder);
	vec_deinit(&tree->last_trace);
	tree_deinit(&tree->built);
	g_free(tree);
}

/* A tree that came ready-made has no builder until something is added to it. */
static void discard_built(struct kiln_tree *tree)
{
	for (uint32_t id = 0, fill = !tree->builder.branches.count;
	     fill && id < tree->built.node_count; id++) {
		const struct tree_node *node = &tree->built.nodes[id];
		uint32_t branch =
			id ? tree_builder_child(&tree->builder, node->parent, node->key, 0) : 0;
		tree_builder_add(&tree->builder, branch, node->self);
	}
	tree_deinit(&tree->built);
	tree->built = (struct tree){0};
}

void kiln_tree_add(struct kiln_tree *tree, const uint64_t *trace, size_t length, uint64_t weight)
{
	if (tree->built.nodes)
		discard_built(tree);
	size_t depth = 0, known = MIN(length, tree->last_trace.count);
	while (depth < known && tree->last_trace.items[depth].address == trace[length - 1 - depth])
		depth++;
	uint32_t branch = depth ? tree->last_trace.items[depth - 1].branch : 0;
	for (tree->last_trace.count = depth; depth < length; depth++) {
		struct id_map_entry entry = {trace[length - 1 - depth]};
		uint32_t key = vec_intern(&tree->addresses.entries, &tree->addresses.index, &entry,
					  sizeof entry.key);
		branch = tree_builder_child(&tree->builder, branch, key, 0);
		vec_push(&tree->last_trace, (struct step){entry.key, branch});
	}
	tree_builder_add(&tree->builder, branch, (struct cost){weight, 1});
}

static const struct tree *up_to_date(struct kiln_tree *tree)
{
	if (!tree->built.nodes)
		tree_build(&tree->built, &tree->builder);
	return &tree->built;
}

bool kiln_tree_node(struct kiln_tree *tree, uint32_t id, struct kiln_node *result)
{
	if (id >= up_to_date(tree)->node_count)
		return false;
	const struct tree_node *node = &tree->built.nodes[id];
	*result = (struct kiln_node){
		.address = id ? tree->addresses.entries.items[node->key].key : 0,
		.self = node->self.weight,
		.total = node->total.weight,
		.id = id,
		.parent = id ? node->parent : 0,
		.depth = node->depth,
		.recursive = node->recursive,
	};
	return true;
}

void kiln_tree_walk(struct kiln_tree *tree, kiln_node_visitor visit, void *context)
{
	struct kiln_node node;
	for (uint32_t id = 1; kiln_tree_node(tree, id, &node);) {
		enum kiln_walk next = visit(context, &node);
		if (next == KILN_WALK_STOP)
			return;
		id = next == KILN_WALK_SKIP_CHILDREN ? tree->built.nodes[id].end : id + 1;
	}
}

static const struct tree_key *find_address(struct kiln_tree *tree, uint64_t address)
{
	return tree_find_key(up_to_date(tree),
			     vec_find(&tree->addresses.entries, &tree->addresses.index, &address,
				      sizeof address));
}

void kiln_tree_visit_address(struct kiln_tree *tree, uint64_t address, kiln_node_visitor visit,
			     void *context)
{
	const struct tree_key *key = find_address(tree, address);
	struct kiln_node node;
	for (uint32_t id = key ? key->first_node : 0, skip_to = 0;
	     id && kiln_tree_node(tree, id, &node); id = tree->built.nodes[id].next_same_key) {
		enum kiln_walk next = id < skip_to ? KILN_WALK_ON : visit(context, &node);
		if (next == KILN_WALK_STOP)
			return;
		if (next == KILN_WALK_SKIP_CHILDREN)
			skip_to = tree->built.nodes[id].end;
	}
}

uint64_t kiln_tree_total(struct kiln_tree *tree, uint64_t address)
{
	const struct tree_key *key = find_address(tree, address);
	return key ? key->total.weight : 0;
}
