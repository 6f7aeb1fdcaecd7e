#include "views/text/report.h"

#include "analysis/names.h"
#include "analysis/units.h"
#include "base/cleanup.h"

#include <math.h>

enum {
	PIPE_ROWS = 40,
	LEAST_ROWS = 10,
	MOST_MATCHES_SHOWN = 5,
	CALL_ROWS = 15,
	MOST_HOST_WIDTH = 60
};

static const char *function_name(const struct report *report, uint32_t key)
{
	const struct profile *profile = report->calls.profile;
	return profile_string(profile, profile->functions.items[key].name);
}

/* Overloads, instances of a template and copies in several modules are one function to a user. */
static void merge_matches(struct report *report)
{
	table_rows *matches = &report->matches, others = {0};
	const char *first = function_name(report, matches->items[0].key);
	g_autofree uint32_t *keys = g_new(uint32_t, report->calls.tree.key_count);
	for (uint32_t i = 0; i < report->calls.tree.key_count; i++)
		keys[i] = i;
	vec_for_each (match, matches) {
		if (names_are_alike(first, function_name(report, match->key))) {
			keys[match->key] = matches->items[0].key;
			matches->items[report->merged++] = *match;
		} else {
			vec_push(&others, *match);
		}
	}
	matches->count = report->merged;
	vec_for_each (other, &others)
		vec_push(matches, *other);
	vec_deinit(&others);
	if (report->merged > 1) {
		CLEANUP(tree_deinit) struct tree apart = report->calls.tree;
		tree_rekey(&report->calls.tree, &apart, keys);
	}
}

struct kiln_error *report_init(struct report *report, const struct selection *selection,
			       const struct report_options *options)
{
	*report = (struct report){selection, options};
	call_tree_build(&report->calls, selection, &options->grouping);
	item_names_init(&report->names, &report->calls);
	if (options->callers) {
		TRY(names_find_functions(&report->calls, options->callers, &report->matches));
		merge_matches(report);
	}
	return NULL;
}

void report_fold_recursion(struct report *report)
{
	CLEANUP(tree_deinit) struct tree whole = report->calls.tree;
	tree_fold_recursion(&report->calls.tree, &whole, MARK_RECURSIVE);
}

void report_deinit(struct report *report)
{
	vec_deinit(&report->matches);
	item_names_deinit(&report->names);
	call_tree_deinit(&report->calls);
}

uint64_t report_least_weight(const struct report *report, double default_share)
{
	double share = report->options->least_share, whole = (double)report->selection->cost.weight;
	if (share < 0 && report->matches.count)
		whole = (double)report->calls.tree.keys[report->matches.items[0].key].total.weight;
	double least = ceil((share < 0 ? default_share : share) * whole);
	return least < (double)UINT64_MAX ? (uint64_t)least : UINT64_MAX;
}

static double share(const struct report *report, struct cost cost)
{
	return share_of(cost.weight, report->selection->cost.weight);
}

static struct number_text weight_text(const struct report *report, struct cost cost)
{
	return format_weight(report->calls.profile, report->selection->event, (double)cost.weight);
}

static void add_amount_columns(const struct report *report, struct table *table)
{
	const struct selection *selection = report->selection;
	bool counts = selection->cost.weight == selection->cost.samples;
	table_add_column(table,
			 event_is_time(selection->profile, selection->event) ? "Time"
			 : counts					     ? "Samples"
									     : "Weight",
			 COLUMN_NUMBER);
	table_add_column(table, "Samples", COLUMN_NUMBER);
}

static void add_amount_cells(const struct report *report, struct table *table, struct cost cost)
{
	const struct cost *all = &report->selection->cost;
	bool samples = report->options->show_samples && all->weight != all->samples;
	table_add(table, cost.weight ? STYLE_PLAIN : STYLE_DIM, "%s",
		  cost.weight ? weight_text(report, cost).text : "-");
	table_add(table, STYLE_PLAIN, "%s", samples ? format_count(cost.samples).text : "");
}

/* Names the function that holds an inlined one's code, which is what its name often leaves open. */
static void name_host(const struct report *report, const struct page *page, struct table *table,
		      uint32_t key)
{
	const struct tree *tree = &report->calls.tree;
	CLEANUP(id_map_deinit) struct id_map hosts = {0};
	struct id_map_entry most = {0};
	for (uint32_t i = tree->keys[key].first_node; i; i = tree->nodes[i].next_same_key) {
		uint32_t host = i;
		while (tree->nodes[host].marks == MARK_INLINED)
			host = tree->nodes[host].parent;
		if (tree->nodes[i].recursive || !host)
			continue;
		uint32_t function = report->calls.items.items[tree->nodes[host].key].function;
		uint64_t weight = *id_map_at(&hosts, function) += tree->nodes[i].total.weight;
		if (weight > most.value)
			most = (struct id_map_entry){function, weight};
	}
	if (most.value <= tree->keys[key].total.weight / 2)
		return;
	g_autoptr(GString) text =
		g_string_new(hosts.entries.count > 1 ? " (inlined, most in " : " (inlined in ");
	name_append_fitted(text, function_name(report, most.key),
			   MIN(page->width / 4, MOST_HOST_WIDTH));
	g_string_append_c(text, ')');
	vec_last(&table->cells)->longer_after = arena_copy(&table->arena, text->str, text->len);
}

static void print_rows(const struct report *report, struct page *page, const struct table_row *rows,
		       size_t count)
{
	bool has_frames = report->calls.grouping.by & BY_FRAME,
	     by_total = report->options->by_total;
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table,
			 !has_frames ? "Share"
			 : by_total  ? "Total"
				     : "Self",
			 COLUMN_NUMBER);
	add_amount_columns(report, &table);
	if (has_frames)
		table_add_column(&table, by_total ? "Self" : "Total", COLUMN_NUMBER);
	items_add_columns(&report->names, &table);
	array_for_each (row, rows, count) {
		table_add_share(&table, share(report, by_total ? row->total : row->self));
		add_amount_cells(report, &table, by_total ? row->total : row->self);
		if (has_frames)
			table_add_share(&table, share(report, by_total ? row->self : row->total))
				->style = STYLE_PLAIN;
		items_add_cells(&report->names, &table, row->key, row->marks);
		if (row->marks == MARK_INLINED && report->calls.grouping.by & BY_FUNCTION &&
		    !report->options->callers)
			name_host(report, page, &table, row->key);
	}
	table_print(&table, page);
}

static size_t count_lines(const GString *text)
{
	size_t lines = 0;
	for (const char *at = text->str; (at = strchr(at, '\n')); at++)
		lines++;
	return lines;
}

static void print_table(const struct report *report, struct page *page, size_t other_lines)
{
	const struct report_options *options = report->options;
	table_rows rows = call_tree_table(&report->calls, options->by_total);
	size_t most = options->most_rows;
	/* The titles, the line about the rest, and the shell's prompt take a line each. */
	if (!most)
		most = page->height
			       ? MAX(page->height, other_lines + 3 + LEAST_ROWS) - other_lines - 3
			       : PIPE_ROWS;
	uint64_t least = report_least_weight(report, 0);
	size_t shown = 0;
	while (shown < MIN(rows.count, most) &&
	       (options->by_total ? rows.items[shown].total : rows.items[shown].self).weight >=
		       least)
		shown++;
	print_rows(report, page, rows.items, shown);
	struct cost rest = {0};
	for (size_t i = shown; i < rows.count; i++)
		cost_add(&rest, rows.items[i].self);
	if (shown < rows.count)
		page_print(page, STYLE_DIM, "%*s in %s more; --all shows them\n", SHARE_WIDTH,
			   format_share(share(report, rest)).text,
			   format_count(rows.count - shown).text);
	vec_deinit(&rows);
}

static void print_calls(const struct report *report, struct page *page, const call_list *calls,
			bool callers)
{
	uint32_t key = report->matches.items[0].key;
	const struct tree_key *function = &report->calls.tree.keys[key];
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, "Of it", COLUMN_NUMBER);
	add_amount_columns(report, &table);
	table_add_column(&table, "Of all", COLUMN_NUMBER);
	table_add_column(&table, "Module", COLUMN_TEXT);
	table_add_column(&table, callers ? "Called by" : "Calls", COLUMN_NAME);
	uint64_t least = report_least_weight(report, 0);
	size_t room = report->options->most_rows ?: CALL_ROWS, left_out = 0;
	vec_for_each (call, calls) {
		uint32_t other = callers ? call->caller : call->callee;
		if ((callers ? call->callee : call->caller) != key || other == ID_NONE)
			continue;
		if (!room || call->cost.weight < least) {
			left_out++;
			continue;
		}
		room--;
		table_add_share(&table, share_of(call->cost.weight, function->total.weight));
		add_amount_cells(report, &table, call->cost);
		table_add_share(&table, share(report, call->cost))->style = STYLE_PLAIN;
		struct cell *cell = items_add_tree_cells(&report->names, &table, other,
							 callers ? 0 : call->marks, false);
		if (other == key)
			cell->after = " (recursive)";
	}
	table_print(&table, page);
	if (left_out)
		page_print(page, STYLE_DIM, "%*s and %s more; --all shows them\n", SHARE_WIDTH, "",
			   format_count(left_out).text);
	else if (!table.cells.count)
		page_print(page, STYLE_DIM, "No sample has it %s another function.\n",
			   callers ? "called by" : "calling");
}

static void print_matches(const struct report *report, struct page *page, size_t first, size_t end)
{
	print_rows(report, page, report->matches.items + first,
		   MIN(end - first, MOST_MATCHES_SHOWN));
	if (end - first > MOST_MATCHES_SHOWN)
		page_print(page, STYLE_DIM, "%*s and %s more\n", SHARE_WIDTH, "",
			   format_count(end - first - MOST_MATCHES_SHOWN).text);
}

static void print_function(const struct report *report, struct page *page)
{
	const struct tree *tree = &report->calls.tree;
	uint32_t key = report->matches.items[0].key;
	print_matches(report, page, 0, report->merged);
	if (report->merged > 1)
		page_print(page, STYLE_PLAIN, "These %zu count as one below: %s self, %s total.\n",
			   report->merged, format_share(share(report, tree->keys[key].self)).text,
			   format_share(share(report, tree->keys[key].total)).text);
	call_list calls = tree_calls(tree, key);
	for (int callers = 1; callers >= 0; callers--) {
		CLEANUP(tree_deinit) struct tree part = {0};
		page_end_line(page);
		if (!report->options->tree) {
			print_calls(report, page, &calls, callers);
			continue;
		}
		if (callers)
			tree_callers(&part, tree, key,
				     report_least_weight(report, REPORT_TREE_LEAST_SHARE));
		else
			tree_callees(&part, tree, key);
		report_print_tree(report, page, &part, callers);
	}
	vec_deinit(&calls);
	if (report->merged < report->matches.count) {
		page_print(page, STYLE_PLAIN, "\n");
		page_print(page, STYLE_PLAIN,
			   "The name also matches these, which are not counted:\n");
		print_matches(report, page, report->merged, report->matches.count);
	}
}

void report_print(const struct report *report, struct page *page)
{
	const struct selection *selection = report->selection;
	const struct report_options *options = report->options;
	struct page notes = *page;
	output_init(&notes.output, -1);
	page_quality(&notes, selection);
	if (notes.output.text->len)
		g_string_prepend_c(notes.output.text, '\n');
	if (selection->cost.samples &&
	    selection->profile->events.items[selection->event].flags & EVENT_WALL)
		report_print_waits(report, page);
	page_end_line(page);
	if (!selection->cost.samples) {
		page_wrap(
			page, STYLE_PLAIN, "",
			selection->available.samples
				? "No sample passes the filters."
				: "There are no samples. A command that ends at once or only "
				  "waits gives none: raise the rate with `kiln record -F`, or see "
				  "waiting time with `kiln record --wall`.");
	} else if (options->callers) {
		print_function(report, page);
	} else if (options->inverted) {
		CLEANUP(tree_deinit) struct tree inverted;
		tree_invert(&inverted, &report->calls.tree,
			    report_least_weight(report, REPORT_TREE_LEAST_SHARE));
		report_print_tree(report, page, &inverted, true);
	} else if (options->tree) {
		report_print_tree(report, page, &report->calls.tree, false);
	} else {
		print_table(report, page,
			    count_lines(page->output.text) + count_lines(notes.output.text));
	}
	g_string_append(page->output.text, notes.output.text->str);
	output_deinit(&notes.output);
}
