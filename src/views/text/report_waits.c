/* What a wall-clock report adds: the time by state, and the code that waited. */
#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/text/report.h"

enum { MOST_WAITS = 5 };

#define LEAST_WAIT_SHARE 0.005

static void print_states(const struct selection *selection, struct page *page)
{
	CLEANUP(call_tree_deinit) struct call_tree states;
	call_tree_build(&states, selection, &(struct grouping){BY_STATE});
	g_autoptr(GString) line = g_string_new(NULL);
	tree_for_each_child (i, &states.tree, 0) {
		const struct tree_node *node = &states.tree.nodes[i];
		const struct group *group =
			&states.groups.items[states.items.items[node->key].group];
		g_string_append_printf(
			line, "%s%s %s", line->len ? ", " : "",
			format_share(share_of(node->total.weight, selection->cost.weight)).text,
			thread_state_name(group->state));
	}
	page_wrap(page, STYLE_PLAIN, "", g_string_append(line, "; --state shows one")->str);
}

/* The innermost user function of each stack, with its caller from outside its module below it. */
static void build_waits(struct tree *waits, const struct call_tree *calls)
{
	struct place {
		uint32_t function, caller;
	};
	const struct function *functions = calls->profile->functions.items;
	g_autofree struct place *places = g_new0(struct place, calls->tree.node_count);
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	for (uint32_t i = 1; i < calls->tree.node_count; i++) {
		const struct tree_node *node = &calls->tree.nodes[i];
		struct place above = places[i] = places[node->parent];
		bool enters = functions[node->key].module != functions[above.function].module;
		if (!(functions[node->key].flags & FUNCTION_KERNEL))
			places[i] =
				(struct place){node->key, enters ? above.function : above.caller};
		if (!node->self.weight)
			continue;
		uint32_t branch =
			tree_builder_child(&builder, 0, places[i].function ?: node->key, 0);
		tree_builder_add(&builder,
				 tree_builder_child(&builder, branch, places[i].caller, 0),
				 node->self);
	}
	tree_build(waits, &builder);
}

static int compare_nodes(const void *a, const void *b)
{
	return cost_compare(((const struct tree_node *)a)->self,
			    ((const struct tree_node *)b)->self);
}

/* Every wait ends in the scheduler, so the function table alone does not say who waited. */
static void print_waits(const struct selection *selection, struct page *page)
{
	const struct profile *profile = selection->profile;
	struct selection blocked = *selection;
	blocked.states = 1 << STATE_BLOCKED;
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(&calls, &blocked, NULL);
	CLEANUP(tree_deinit) struct tree waits;
	build_waits(&waits, &calls);
	g_autofree struct tree_node *sorted =
		g_memdup2(waits.nodes, waits.node_count * sizeof *sorted);
	qsort(sorted, waits.node_count, sizeof *sorted, compare_nodes);
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, "Share", COLUMN_NUMBER);
	table_add_column(&table, "Time", COLUMN_NUMBER);
	table_add_column(&table, "Blocked in", COLUMN_NAME);
	table_add_column(&table, "Called from", COLUMN_NAME);
	for (const struct tree_node *wait = sorted;
	     wait < sorted + MIN(waits.node_count, MOST_WAITS); wait++) {
		double share = share_of(wait->self.weight, selection->cost.weight);
		if (share < LEAST_WAIT_SHARE)
			break;
		table_add_share(&table, share);
		table_add(&table, STYLE_PLAIN, "%s",
			  format_duration((double)wait->self.weight).text);
		uint32_t functions[] = {waits.nodes[wait->parent].key, wait->key};
		for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
			table_add(&table, STYLE_PLAIN, "%s",
				  profile_string(profile,
						 profile->functions.items[functions[i]].name));
	}
	if (table.cells.count)
		page_end_line(page);
	table_print(&table, page);
}

void report_print_waits(const struct report *report, struct page *page)
{
	const struct selection *selection = report->selection;
	const struct report_options *options = report->options;
	if (!selection->states)
		print_states(selection, page);
	if ((!selection->states || selection->states & 1 << STATE_BLOCKED) && !options->tree &&
	    !options->callers && report->calls.grouping.by == BY_FUNCTION)
		print_waits(selection, page);
}
