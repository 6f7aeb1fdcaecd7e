#include "analysis/callers.h"

#include "base/cleanup.h"

/* Traces on their way from a node of the old tree to its root. */
struct climber {
	struct cost cost;
	uint32_t node;	 /* the next to visit */
	uint32_t branch; /* where they are in the new tree */
};

typedef VEC(struct climber) climber_list;

/* All climbers take each step together, so a branch's weight is known before it is made. */
static void climb(struct tree *result, const struct tree *tree, climber_list *climbers,
		  uint64_t least_weight)
{
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	while (climbers->count) {
		CLEANUP(id_map_deinit) struct id_map steps = {0};
		if (least_weight)
			vec_for_each (climber, climbers)
				*id_map_at(&steps, (uint64_t)climber->branch << 32 |
							   tree->nodes[climber->node].key) +=
					climber->cost.weight;
		size_t kept = 0;
		vec_for_each (climber, climbers) {
			const struct tree_node *node = &tree->nodes[climber->node];
			uint64_t step = (uint64_t)climber->branch << 32 | node->key;
			if (!climber->node ||
			    (least_weight && *id_map_at(&steps, step) < least_weight)) {
				tree_builder_add(&builder, climber->branch, climber->cost);
				continue;
			}
			uint32_t branch = tree_builder_child(&builder, climber->branch, node->key,
							     node->marks);
			climbers->items[kept++] =
				(struct climber){climber->cost, node->parent, branch};
		}
		climbers->count = kept;
	}
	vec_deinit(climbers);
	tree_build(result, &builder);
}

void tree_invert(struct tree *inverted, const struct tree *tree, uint64_t least_weight)
{
	climber_list climbers = {0};
	for (uint32_t i = 0; i < tree->node_count; i++)
		if (tree->nodes[i].self.weight || tree->nodes[i].self.samples)
			vec_push(&climbers, (struct climber){tree->nodes[i].self, i});
	climb(inverted, tree, &climbers, least_weight);
}

static uint32_t first_node(const struct tree *tree, uint32_t key)
{
	return key < tree->key_count ? tree->keys[key].first_node : 0;
}

void tree_callers(struct tree *callers, const struct tree *tree, uint32_t key,
		  uint64_t least_weight)
{
	climber_list climbers = {0};
	for (uint32_t i = first_node(tree, key); i; i = tree->nodes[i].next_same_key)
		if (!tree->nodes[i].recursive)
			vec_push(&climbers, (struct climber){tree->nodes[i].total, i});
	if (climbers.count)
		least_weight = MIN(least_weight, tree->keys[key].total.weight);
	climb(callers, tree, &climbers, least_weight);
}

void tree_callees(struct tree *callees, const struct tree *tree, uint32_t key)
{
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	g_autofree uint32_t *branches = g_new(uint32_t, tree->node_count);
	for (uint32_t top = first_node(tree, key); top; top = tree->nodes[top].next_same_key) {
		if (tree->nodes[top].recursive)
			continue;
		for (uint32_t i = top; i < tree->nodes[top].end; i++) {
			const struct tree_node *node = &tree->nodes[i];
			uint32_t parent = i == top ? 0 : branches[node->parent];
			branches[i] = tree_builder_child(&builder, parent, node->key, node->marks);
			tree_builder_add(&builder, branches[i], node->self);
		}
	}
	tree_build(callees, &builder);
}

/* Without `new_keys` the keys stay. Recursion is folded if it has a mark. */
static void rebuild(struct tree *result, const struct tree *tree, const uint32_t *new_keys,
		    uint8_t recursion_mark)
{
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	g_autofree uint32_t *branches = g_new0(uint32_t, tree->node_count);
	tree_builder_add(&builder, 0, tree->nodes[0].self);
	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		uint32_t key = new_keys ? new_keys[node->key] : node->key,
			 parent = branches[node->parent];
		if (recursion_mark && builder.branches.items[parent].key == key)
			builder.branches.items[branches[i] = parent].marks |=
				node->marks | recursion_mark;
		else
			branches[i] = tree_builder_child(&builder, parent, key, node->marks);
		tree_builder_add(&builder, branches[i], node->self);
	}
	tree_build(result, &builder);
}

void tree_rekey(struct tree *result, const struct tree *tree, const uint32_t *new_keys)
{
	rebuild(result, tree, new_keys, 0);
}

void tree_fold_recursion(struct tree *result, const struct tree *tree, uint8_t mark)
{
	rebuild(result, tree, NULL, mark);
}

static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;
	return cost_compare(a->cost, b->cost)
		       ?: COMPARE(a->caller, b->caller) ?: COMPARE(a->callee, b->callee);
}

call_list tree_calls(const struct tree *tree, uint32_t key)
{
	call_list calls = {0};
	CLEANUP(intern_index_deinit) struct intern_index index = {0};
	VEC(uint32_t) outermost_ends = {0};
	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		struct call call = {tree->nodes[node->parent].key, node->key};
		if (key != ID_NONE && call.caller != key && call.callee != key)
			continue;
		uint32_t id = vec_intern(&calls, &index, &call, offsetof(struct call, cost));
		vec_resize(&outermost_ends, calls.count);
		calls.items[id].marks |= node->marks;
		if (i >= outermost_ends.items[id]) {
			outermost_ends.items[id] = node->end;
			cost_add(&calls.items[id].cost, node->total);
		}
	}
	vec_deinit(&outermost_ends);
	vec_sort(&calls, compare_calls);
	return calls;
}
