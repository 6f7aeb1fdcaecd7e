#include "analysis/contexts.h"

#include "analysis/callers.h"
#include "base/cleanup.h"

#include <math.h>

/* A context is at least this heavy; a lighter change is not worth a flag. */
#define LEAST_SHARE 0.004

enum { MOST_CALLERS = 100 };

/* Makes the builder know the nodes of `tree` by their own numbers. */
static void index_nodes(struct tree_builder *index, const struct tree *tree)
{
	for (uint32_t i = 1; i < tree->node_count; i++)
		tree_builder_child(index, tree->nodes[i].parent, tree->nodes[i].key, 0);
}

static uint32_t find_child(struct tree_builder *index, uint32_t parent, uint32_t key)
{
	struct tree_branch branch = {parent, key};
	return vec_find(&index->branches, &index->index, &branch,
			offsetof(struct tree_branch, self));
}

static void join_runs(const struct diff *diff, struct tree *tree)
{
	const struct cost *whole = diff->yardstick.whole.side;
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	vec_for_each (run, &diff->runs) {
		/* Weights become parts of 2^40, whatever their unit. */
		double factor = ldexp(1, 40) / fmax((double)whole[run->side].weight, 1);
		g_autofree uint32_t *branches = g_new0(uint32_t, run->tree.node_count);
		for (uint32_t i = 1; i < run->tree.node_count; i++) {
			const struct tree_node *node = &run->tree.nodes[i];
			branches[i] = tree_builder_child(&builder, branches[node->parent],
							 node->key, node->marks);
			tree_builder_add(
				&builder, branches[i],
				(struct cost){
					(uint64_t)fmin((double)node->self.weight * factor, 0x1p40),
					node->self.samples});
		}
	}
	tree_build(tree, &builder);
}

struct pair *diff_build_tree(const struct diff *diff, struct tree *tree)
{
	join_runs(diff, tree);
	CLEANUP(tree_builder_deinit) struct tree_builder index = {0};
	index_nodes(&index, tree);
	struct pair *pairs = g_new0(struct pair, tree->node_count);
	vec_for_each (run, &diff->runs) {
		g_autofree uint32_t *joined = g_new0(uint32_t, run->tree.node_count);
		for (uint32_t i = 0; i < run->tree.node_count; i++) {
			const struct tree_node *node = &run->tree.nodes[i];
			if (i)
				joined[i] = find_child(&index, joined[node->parent], node->key);
			cost_add(&pairs[joined[i]].side[run->side], node->total);
		}
	}
	return pairs;
}

static void add_run(struct contexts *contexts, struct tree_builder *index, const struct diff *diff,
		    size_t number)
{
	const struct diff_run *run = &diff->runs.items[number];
	const struct tree_node *nodes = run->tree.nodes;
	for (uint32_t leaf = 1; leaf < run->tree.node_count; leaf++) {
		uint32_t context = 0, at = nodes[leaf].self.samples ? leaf : 0;
		for (int depth = 0; at && depth < MOST_CALLERS; at = nodes[at].parent, depth++) {
			if ((context = find_child(index, context, nodes[at].key)) == ID_NONE)
				break;
			cost_add(&contexts->pairs[context].side[run->side], nodes[leaf].self);
			contexts->run_weights[context * diff->runs.count + number] +=
				nodes[leaf].self.weight;
		}
	}
}

void contexts_init(struct contexts *contexts, const struct diff *diff)
{
	CLEANUP(tree_deinit) struct tree joined;
	join_runs(diff, &joined);
	tree_invert(&contexts->tree, &joined,
		    (uint64_t)((double)joined.nodes[0].total.weight * LEAST_SHARE));
	contexts->pairs = g_new0(struct pair, contexts->tree.node_count);
	contexts->run_weights = g_new0(uint64_t, contexts->tree.node_count * diff->runs.count);
	CLEANUP(tree_builder_deinit) struct tree_builder index = {0};
	index_nodes(&index, &contexts->tree);
	for (size_t i = 0; i < diff->runs.count; i++)
		add_run(contexts, &index, diff, i);
}

void contexts_deinit(struct contexts *contexts)
{
	tree_deinit(&contexts->tree);
	g_free(contexts->pairs);
	g_free(contexts->run_weights);
}
