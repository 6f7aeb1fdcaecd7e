#include "analysis/tree.h"

struct sibling {
	struct cost total;
	uint32_t key, branch;
};

static void make_root(struct tree_builder *builder)
{
	if (!builder->branches.count)
		vec_push(&builder->branches, (struct tree_branch){ID_NONE, ID_NONE});
}

uint32_t tree_builder_child(struct tree_builder *builder, uint32_t parent, uint32_t key,
			    uint8_t marks)
{
	make_root(builder);
	struct tree_branch branch = {parent, key};
	uint32_t id = vec_intern(&builder->branches, &builder->index, &branch,
				 offsetof(struct tree_branch, self));
	builder->branches.items[id].marks |= marks;
	return id;
}

void tree_builder_add(struct tree_builder *builder, uint32_t branch, struct cost cost)
{
	make_root(builder);
	cost_add(&builder->branches.items[branch].self, cost);
}

void tree_builder_deinit(struct tree_builder *builder)
{
	vec_deinit(&builder->branches);
	intern_index_deinit(&builder->index);
}

static int compare_siblings(const void *left, const void *right)
{
	const struct sibling *a = left, *b = right;
	return cost_compare(a->total, b->total) ?: COMPARE(a->key, b->key);
}

/* What laying out needs to know of a branch. */
struct layout {
	struct cost total;
	uint32_t size; /* of its subtree */
	uint32_t first_child, next_sibling;
	uint32_t node;
};

/* A branch comes after its parent, so one pass backwards sums and one forwards places. */
static void place_nodes(struct tree_node *nodes, const struct tree_branch *branches, uint32_t count)
{
	g_autofree struct layout *layout = g_new0(struct layout, count);
	for (uint32_t i = count; i--;) {
		cost_add(&layout[i].total, branches[i].self);
		layout[i].size++;
		if (i) {
			struct layout *parent = &layout[branches[i].parent];
			cost_add(&parent->total, layout[i].total);
			parent->size += layout[i].size;
			layout[i].next_sibling = parent->first_child;
			parent->first_child = i;
		}
	}
	VEC(struct sibling) children = {0};
	for (uint32_t i = 0; i < count; i++) {
		uint32_t at = layout[i].node, parent = i ? layout[branches[i].parent].node : 0;
		nodes[at] = (struct tree_node){.self = branches[i].self,
					       .total = layout[i].total,
					       .key = branches[i].key,
					       .parent = parent,
					       .end = at + layout[i].size,
					       .marks = branches[i].marks};
		children.count = 0;
		for (uint32_t c = layout[i].first_child; c; c = layout[c].next_sibling)
			vec_push(&children, (struct sibling){layout[c].total, branches[c].key, c});
		vec_sort(&children, compare_siblings);
		at++;
		vec_for_each (child, &children) {
			layout[child->branch].node = at;
			at += layout[child->branch].size;
		}
	}
	vec_deinit(&children);
}

static void sum_keys(struct tree *tree)
{
	struct seen {
		uint32_t last_node, outermost_end;
	};
	g_autofree struct seen *seen = g_new0(struct seen, tree->key_count);
	for (uint32_t i = 1; i < tree->node_count; i++) {
		struct tree_node *node = &tree->nodes[i];
		struct tree_key *key = &tree->keys[node->key];
		struct seen *before = &seen[node->key];
		node->depth = tree->nodes[node->parent].depth + 1;
		node->recursive = i < before->outermost_end;
		if (!node->recursive) {
			before->outermost_end = node->end;
			cost_add(&key->total, node->total);
		}
		cost_add(&key->self, node->self);
		key->marks |= node->marks;
		if (before->last_node)
			tree->nodes[before->last_node].next_same_key = i;
		else
			key->first_node = i;
		before->last_node = i;
	}
}

void tree_build(struct tree *tree, const struct tree_builder *builder)
{
	static const struct tree_branch lone_root = {ID_NONE, ID_NONE};
	const struct tree_branch *branches =
		builder->branches.count ? builder->branches.items : &lone_root;
	*tree = (struct tree){.node_count = MAX(builder->branches.count, 1)};
	for (uint32_t i = 1; i < tree->node_count; i++)
		tree->key_count = MAX(tree->key_count, branches[i].key + 1);
	tree->nodes = g_new(struct tree_node, tree->node_count);
	tree->keys = g_new0(struct tree_key, tree->key_count);
	place_nodes(tree->nodes, branches, tree->node_count);
	sum_keys(tree);
}

void tree_deinit(struct tree *tree)
{
	g_free(tree->nodes);
	g_free(tree->keys);
	*tree = (struct tree){0};
}
