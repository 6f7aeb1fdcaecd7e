#include "analysis/callers.h"
#include "base/cleanup.h"
#include "test.h"

enum { KEYS = 6, TRACES = 60, MOST_DEPTH = 9 };

struct trace {
	uint32_t keys[MOST_DEPTH];
	int depth;
	uint64_t weight;
};

/* Few keys, so that most traces recurse. */
static void build_random(struct tree *tree, struct trace *traces, guint32 seed)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	for (struct trace *trace = traces; trace < traces + TRACES; trace++) {
		*trace = (struct trace){.depth = g_rand_int_range(random, 0, MOST_DEPTH + 1)};
		trace->weight = g_rand_int_range(random, 1, 100);
		uint32_t branch = 0;
		for (int i = 0; i < trace->depth; i++) {
			trace->keys[i] = g_rand_int_range(random, 0, KEYS);
			branch = tree_builder_child(&builder, branch, trace->keys[i], 0);
		}
		tree_builder_add(&builder, branch, (struct cost){trace->weight, 1});
	}
	tree_build(tree, &builder);
}

static void check_shape(const struct tree *tree)
{
	for (uint32_t node = 0; node < tree->node_count; node++) {
		uint64_t sum = tree->nodes[node].self.weight, last = UINT64_MAX;
		tree_for_each_child (child, tree, node) {
			assert_int_equal(tree->nodes[child].parent, node);
			assert_int_equal(tree->nodes[child].depth, tree->nodes[node].depth + 1);
			assert_true(tree->nodes[child].total.weight <= last);
			sum += last = tree->nodes[child].total.weight;
		}
		assert_int_equal(sum, tree->nodes[node].total.weight);
	}
}

/* The weight of the traces that have `callee` right below `caller`, or anywhere for ID_NONE. */
static uint64_t weight_with(const struct trace *traces, uint32_t caller, uint32_t callee)
{
	uint64_t weight = 0;
	for (const struct trace *trace = traces; trace < traces + TRACES; trace++) {
		bool found = false;
		for (int i = 0; i < trace->depth; i++)
			found |= trace->keys[i] == callee &&
				 (caller == ID_NONE || (i && trace->keys[i - 1] == caller));
		weight += found ? trace->weight : 0;
	}
	return weight;
}

TEST(tree_counts_recursion_once)
{
	for (guint32 seed = 0; seed < 50; seed++) {
		struct trace traces[TRACES];
		CLEANUP(tree_deinit) struct tree tree;
		build_random(&tree, traces, seed);
		check_shape(&tree);
		uint32_t linked = 1;
		for (uint32_t key = 0; key < KEYS; key++) {
			assert_int_equal(tree_find_key(&tree, key)->total.weight,
					 weight_with(traces, ID_NONE, key));
			for (uint32_t i = tree.keys[key].first_node; i;
			     i = tree.nodes[i].next_same_key, linked++)
				assert_int_equal(tree.nodes[i].key, key);
		}
		assert_int_equal(linked, tree.node_count);
		call_list calls = tree_calls(&tree, ID_NONE);
		vec_for_each (call, &calls)
			if (call->caller != ID_NONE)
				assert_int_equal(call->cost.weight,
						 weight_with(traces, call->caller, call->callee));
		vec_deinit(&calls);
	}
}

TEST(tree_inverts_and_back)
{
	for (guint32 seed = 0; seed < 50; seed++) {
		struct trace traces[TRACES];
		CLEANUP(tree_deinit) struct tree tree, inverted, again, pruned;
		build_random(&tree, traces, seed);
		tree_invert(&inverted, &tree, 0);
		tree_invert(&again, &inverted, 0);
		tree_invert(&pruned, &tree, 120);
		check_shape(&pruned);
		assert_int_equal(again.node_count, tree.node_count);
		for (uint32_t i = 0; i < tree.node_count; i++) {
			assert_int_equal(again.nodes[i].key, tree.nodes[i].key);
			assert_int_equal(again.nodes[i].self.weight, tree.nodes[i].self.weight);
		}
		tree_for_each_child (leaf, &inverted, 0)
			assert_int_equal(inverted.nodes[leaf].total.weight,
					 tree.keys[inverted.nodes[leaf].key].self.weight);
		uint32_t heavy = 0;
		for (uint32_t i = 0; i < inverted.node_count; i++)
			heavy += inverted.nodes[i].total.weight >= 120;
		assert_int_equal(pruned.node_count, heavy);
		assert_int_equal(pruned.nodes[0].total.weight, tree.nodes[0].total.weight);
	}
}

TEST(tree_views_of_a_key_keep_its_total)
{
	for (guint32 seed = 0; seed < 50; seed++) {
		struct trace traces[TRACES];
		CLEANUP(tree_deinit) struct tree tree, callers, callees, folded;
		build_random(&tree, traces, seed);
		uint32_t key = seed % KEYS;
		tree_callers(&callers, &tree, key, 0);
		tree_callees(&callees, &tree, key);
		tree_fold_recursion(&folded, &tree, 1);
		assert_int_equal(callers.nodes[1].total.weight, tree.keys[key].total.weight);
		assert_int_equal(callees.nodes[1].total.weight, tree.keys[key].total.weight);
		assert_int_equal(callees.keys[key].self.weight, tree.keys[key].self.weight);
		assert_int_equal(folded.keys[key].total.weight, tree.keys[key].total.weight);
		assert_int_equal(folded.keys[key].self.weight, tree.keys[key].self.weight);
		for (uint32_t i = 1; i < folded.node_count; i++)
			assert_int_not_equal(folded.nodes[i].key,
					     folded.nodes[folded.nodes[i].parent].key);
	}
}

TEST(tree_takes_great_width_and_depth)
{
	enum { SIZE = 100000 };
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	uint32_t deep = 0;
	for (uint32_t i = 0; i < SIZE; i++) {
		tree_builder_add(&builder, tree_builder_child(&builder, 0, i + 1, 0),
				 (struct cost){i, 1});
		deep = tree_builder_child(&builder, deep, 0, 0);
	}
	tree_builder_add(&builder, deep, (struct cost){SIZE, 1});
	CLEANUP(tree_deinit) struct tree tree, inverted;
	tree_build(&tree, &builder);
	tree_invert(&inverted, &tree, 0);
	assert_int_equal(tree.nodes[SIZE].depth, SIZE);
	assert_int_equal(tree.nodes[SIZE + 1].key, SIZE);
	assert_int_equal(tree.keys[0].total.weight, SIZE);
	assert_int_equal(inverted.node_count, tree.node_count);
}
