#include "formats/folded/folded_write.h"

#include "analysis/named_tree.h"
#include "base/cleanup.h"

/* Folded stacks that came without threads leave without them. */
static bool wants_threads(const struct profile *profile)
{
	return profile_has_thread_names(profile) ||
	       strcmp(profile_string(profile, profile->info.recorder), "folded stacks") != 0;
}

struct kiln_error *folded_write(const struct profile *profile, struct output *output)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(string_table_deinit) struct string_table names;
	string_table_init(&names);
	CLEANUP(tree_deinit) struct tree tree;
	named_tree_build(&tree, &names, &selection, wants_threads(profile) ? NAMED_BY_THREAD : 0);

	enum tally tally = tally_of_event(profile, selection.event);
	struct even_counter counter = even_counter_of(profile, selection.event);
	g_autoptr(GString) path = g_string_new(NULL);
	g_autofree size_t *path_sizes = g_new0(size_t, tree.node_count); /* by depth */
	for (uint32_t i = 1; i < tree.node_count && !output->errnum; i++) {
		const struct tree_node *node = &tree.nodes[i];
		const char *name = string_table_get(&names, node->key);
		g_string_truncate(path, path_sizes[node->depth - 1]);
		if (node->parent)
			g_string_append_c(path, ';');
		else if (*name == ' ' || g_str_has_prefix(name, "# "))
			/* Readers trim lines and skip comments. */
			g_string_append_printf(path, "\\x%02x", *name++);
		escape_field(path, name, ";");
		path_sizes[node->depth] = path->len;
		uint64_t weight = counter.period ? even_count(&counter, node->self)
						 : tally_cost(tally, node->self);
		if (!weight)
			continue;
		g_string_append_len(output->text, path->str, (gssize)path->len);
		append_decimal(g_string_append_c(output->text, ' '), weight);
		g_string_append_c(output->text, '\n');
		output_flush_if_full(output);
	}
	return NULL;
}
