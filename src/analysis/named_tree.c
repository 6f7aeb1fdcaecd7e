#include "analysis/named_tree.h"

#include "base/cleanup.h"

struct renamed {
	uint32_t key; /* 0 until it is known */
	uint8_t marks;
};

static struct renamed rename_item(const struct call_tree *calls, const struct item *item,
				  struct string_table *names, unsigned flags)
{
	const struct profile *profile = calls->profile;
	const struct function *function = &profile->functions.items[item->function];
	uint32_t id =
		item->is_group ? calls->groups.items[item->group].thread_name : function->name;
	const char *text = id ? profile_string(profile, id) : "[unknown]";
	const char *suffix = function->flags & FUNCTION_KERNEL ? KERNEL_SUFFIX : "";
	bool by_module = flags & NAMED_NO_OFFSETS && function->flags & FUNCTION_PLACEHOLDER;
	if (by_module)
		text = profile_string(profile, profile->modules.items[function->module].name);
	g_autofree char *name =
		g_strdup_printf(by_module && *text != '[' ? "[%s]%s" : "%s%s", text, suffix);
	return (struct renamed){
		string_table_intern(names, name, strlen(name)),
		(item->is_group ? MARK_THREAD : 0) |
			(function->flags & FUNCTION_KERNEL ? MARK_KERNEL : 0) |
			(function->flags & FUNCTION_JIT ? MARK_JIT : 0) |
			(function->flags & FUNCTION_PLACEHOLDER ? MARK_NAMELESS : 0),
	};
}

void named_tree_build(struct tree *tree, struct string_table *names,
		      const struct selection *selection, unsigned flags)
{
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(
		&calls, selection,
		&(struct grouping){BY_FUNCTION | (flags & NAMED_BY_THREAD ? BY_THREAD_NAME : 0),
				   .no_inline = flags & NAMED_NO_INLINE});
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	g_autofree struct renamed *renamed = g_new0(struct renamed, calls.tree.key_count);
	g_autofree uint32_t *branches = g_new0(uint32_t, calls.tree.node_count);
	for (uint32_t i = 1; i < calls.tree.node_count; i++) {
		const struct tree_node *node = &calls.tree.nodes[i];
		struct renamed *name = &renamed[node->key];
		if (!name->key)
			*name = rename_item(&calls, &calls.items.items[node->key], names, flags);
		branches[i] = tree_builder_child(&builder, branches[node->parent], name->key,
						 name->marks | node->marks);
		tree_builder_add(&builder, branches[i], node->self);
	}
	call_tree_deinit(&calls);
	tree_build(tree, &builder);
}
