#include "formats/svg/svg_write.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "formats/svg/flame_graph.h"

/* A function has the same shade wherever it appears. */
static uint32_t colour_of(const char *name, uint8_t marks)
{
	static const uint32_t user[] = {0xfdba74, 0xfca76b, 0xfcc98a, 0xfb9f7f},
			      inlined[] = {0xfde68a, 0xfcdc74, 0xfeeca4, 0xfad86a},
			      kernel[] = {0x93c5fd, 0xa5cffc, 0x86baf7, 0xb3d6fb},
			      jit[] = {0x86e0a5, 0x9be8b4, 0x7ad89b, 0xaaedc0};
	if (marks & (MARK_THREAD | MARK_NAMELESS) || !marks)
		return 0xd6d3d1;
	const uint32_t *shades = marks & MARK_KERNEL   ? kernel
				 : marks & MARK_JIT    ? jit
				 : marks & MARK_CALLED ? user
						       : inlined;
	return shades[intern_hash(name, strlen(name)) % G_N_ELEMENTS(user)];
}

static uint32_t describe(const struct flame_graph *graph, uint32_t id, GString *figures)
{
	const struct selection *selection = graph->context;
	const struct tree_node *node = &graph->tree->nodes[id];
	g_string_append_printf(
		figures, "%s (%s %s",
		format_share(share_of(node->total.weight, selection->cost.weight)).text,
		format_count(node->total.samples).text,
		node->total.samples == 1 ? "sample" : "samples");
	if (selection->cost.weight != selection->cost.samples)
		g_string_append_printf(figures, ", %s",
				       format_weight(selection->profile, selection->event,
						     (double)node->total.weight)
					       .text);
	g_string_append_c(figures, ')');
	return colour_of(id ? string_table_get(graph->names, node->key) : "", node->marks);
}

struct kiln_error *svg_write(const struct profile *profile, struct output *output)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(string_table_deinit) struct string_table names;
	string_table_init(&names);
	CLEANUP(tree_deinit) struct tree tree;
	named_tree_build(&tree, &names, &selection,
			 profile_has_thread_names(profile) ? NAMED_BY_THREAD : 0);
	uint32_t event =
		selection.event == ID_NONE ? 0 : profile->events.items[selection.event].name;
	g_autofree char *subtitle = g_strdup_printf(
		"%s samples (%s). Callers are above; yellow is inlined, blue the kernel, green JIT "
		"code. Click to zoom, Escape to go back.",
		format_count(selection.cost.samples).text, profile_string(profile, event));
	flame_graph_write(&(struct flame_graph){&tree, &names, profile_title(profile), subtitle,
						describe, &selection},
			  output);
	return NULL;
}
