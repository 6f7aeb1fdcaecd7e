/*
 * Draws a tree. An only child stays under its parent, so that only a fork costs indentation and
 * deep stacks stay on the page.
 */
#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/text/report.h"

enum { MOST_LEVELS = 60, LEVEL_WIDTH = 2 };

/* A fork that the current line is below. */
struct fork {
	uint32_t end;	/* of the node that forks */
	bool has_later; /* another of its children is still to come */
};

struct drawing {
	const struct tree *tree;
	uint64_t least;
	VEC(struct fork) forks;
	bool unicode;
	size_t most_levels;
};

/* Children are heaviest first, so the shown ones come first. */
static bool is_shown_child(const struct drawing *drawing, uint32_t node, uint32_t parent)
{
	return node < drawing->tree->nodes[parent].end &&
	       drawing->tree->nodes[node].total.weight >= drawing->least;
}

static bool has_fork(const struct drawing *drawing, uint32_t node)
{
	return is_shown_child(drawing, node + 1, node) &&
	       is_shown_child(drawing, drawing->tree->nodes[node + 1].end, node);
}

/* Too deep for the page, it starts with the number of levels that are left out. */
static void draw_guides(GString *out, const struct drawing *drawing, bool branches)
{
	static const char *const pieces[2][4] = {{"  ", "| ", "`-", "|-"},
						 {"  ", "│ ", "└ ", "├ "}};
	size_t count = drawing->forks.count, step = drawing->most_levels / 2, first = 0;
	if (count > drawing->most_levels) {
		first = (count - step - 1) / step * step;
		g_string_append_printf(out, "+%zu ", first);
	}
	for (size_t i = first; i < count; i++)
		g_string_append(out, pieces[drawing->unicode][drawing->forks.items[i].has_later +
							      2 * (branches && i + 1 == count)]);
}

void report_print_tree(const struct report *report, struct page *page, const struct tree *tree,
		       bool towards_callers)
{
	struct drawing drawing = {tree, report_least_weight(report, REPORT_TREE_LEAST_SHARE),
				  .unicode = page->unicode,
				  .most_levels = MIN(page->width / 4 / LEVEL_WIDTH, MOST_LEVELS)};
	uint64_t whole = report->selection->cost.weight;
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, towards_callers ? "Share" : "Total", COLUMN_NUMBER);
	table_add_column(&table, "Self", COLUMN_NUMBER);
	table_add_column(&table, "Samples", COLUMN_NUMBER);
	table_add_column(&table, "Module", COLUMN_TEXT);
	table_add_column(&table,
			 towards_callers ? "Function, then its callers"
					 : "Function, then what it calls",
			 COLUMN_NAME);
	g_autoptr(GString) text = g_string_new(NULL);
	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		if (node->total.weight < drawing.least) {
			i = tree->nodes[node->parent].end - 1;
			continue;
		}
		while (drawing.forks.count && vec_last(&drawing.forks)->end <= i)
			drawing.forks.count--;
		bool branches = has_fork(&drawing, node->parent);
		if (branches && i == node->parent + 1)
			vec_push(&drawing.forks, (struct fork){tree->nodes[node->parent].end});
		if (branches)
			vec_last(&drawing.forks)->has_later =
				is_shown_child(&drawing, node->end, node->parent);
		table_add_share(&table, share_of(node->total.weight, whole));
		if (towards_callers)
			table_add(&table, STYLE_PLAIN, "%s", "");
		else
			table_add_share(&table, share_of(node->self.weight, whole));
		table_add(&table, STYLE_PLAIN, "%s",
			  report->options->show_samples ? format_count(node->total.samples).text
							: "");
		struct cell *cell =
			items_add_tree_cells(&report->names, &table, node->key, node->marks,
					     towards_callers && !node->parent);
		draw_guides(g_string_truncate(text, 0), &drawing, branches);
		cell->before = arena_copy(&table.arena, text->str, text->len);
	}
	vec_deinit(&drawing.forks);
	table_print(&table, page);
	g_string_printf(text, "A line without a branch %s the line above.",
			towards_callers ? "calls" : "is called by");
	if (drawing.least > 1)
		g_string_append_printf(text,
				       " What is under %.2g%% is left out: see --percent-limit.",
				       share_of(drawing.least, whole) * 100);
	page_wrap(page, STYLE_DIM, "", text->str);
}
