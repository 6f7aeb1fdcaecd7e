/* The report as JSON, which docs/reports.md describes. */
#include "base/cleanup.h"
#include "views/text/report.h"

struct writer {
	const struct report *report;
	struct json *json;
	struct output *output;
	uint64_t least;
	size_t most_rows;
};

static void write_row(const struct writer *writer, const char *key, const struct table_row *row)
{
	json_begin_object(writer->json, key);
	items_write_json(&writer->report->calls, writer->json, row->key, row->marks);
	json_cost(writer->json, "self", row->self);
	json_cost(writer->json, "total", row->total);
	json_end_object(writer->json);
	output_flush_if_full(writer->output);
}

static void write_table(const struct writer *writer)
{
	bool by_total = writer->report->options->by_total;
	table_rows rows = call_tree_table(&writer->report->calls, by_total);
	json_begin_array(writer->json, "rows");
	for (size_t i = 0; i < MIN(rows.count, writer->most_rows); i++)
		if ((by_total ? rows.items[i].total : rows.items[i].self).weight >= writer->least)
			write_row(writer, NULL, &rows.items[i]);
	json_end_array(writer->json);
	vec_deinit(&rows);
}

/* A list in depth-first order, as JSON readers do not take deep nesting. */
static void write_tree(const struct writer *writer, const char *key, const struct tree *tree)
{
	struct json *json = writer->json;
	json_begin_array(json, key);
	for (uint32_t i = 1; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		if (node->total.weight < writer->least)
			continue;
		json_begin_object(json, NULL);
		json_uint(json, "depth", node->depth - 1);
		items_write_json(&writer->report->calls, json, node->key, node->marks);
		json_cost(json, "self", node->self);
		json_cost(json, "total", node->total);
		json_end_object(json);
		output_flush_if_full(writer->output);
	}
	json_end_array(json);
}

static void write_calls(const struct writer *writer, uint32_t key, bool callers)
{
	call_list calls = tree_calls(&writer->report->calls.tree, key);
	size_t room = writer->most_rows;
	json_begin_array(writer->json, callers ? "callers" : "callees");
	vec_for_each (call, &calls) {
		uint32_t other = callers ? call->caller : call->callee;
		if ((callers ? call->callee : call->caller) != key || other == ID_NONE ||
		    call->cost.weight < writer->least || !room)
			continue;
		room--;
		json_begin_object(writer->json, NULL);
		items_write_json(&writer->report->calls, writer->json, other,
				 callers ? 0 : call->marks);
		json_cost(writer->json, "total", call->cost);
		json_end_object(writer->json);
	}
	json_end_array(writer->json);
	vec_deinit(&calls);
}

static void write_function(const struct writer *writer)
{
	const struct report *report = writer->report;
	const struct tree *tree = &report->calls.tree;
	uint32_t key = report->matches.items[0].key;
	const struct tree_key *function = &tree->keys[key];
	write_row(writer, "function",
		  &(struct table_row){function->self, function->total, key, function->marks});
	json_begin_array(writer->json, "merged");
	for (size_t i = 0; i < report->merged; i++)
		write_row(writer, NULL, &report->matches.items[i]);
	json_end_array(writer->json);
	write_calls(writer, key, true);
	write_calls(writer, key, false);
	if (report->options->tree) {
		CLEANUP(tree_deinit) struct tree callers, callees;
		tree_callers(&callers, tree, key, writer->least);
		tree_callees(&callees, tree, key);
		write_tree(writer, "caller_tree", &callers);
		write_tree(writer, "callee_tree", &callees);
	}
}

void report_write_json(const struct report *report, struct json *json, struct output *output)
{
	const struct selection *selection = report->selection;
	const struct profile *profile = selection->profile;
	const struct report_options *options = report->options;
	struct writer writer = {report, json, output, report_least_weight(report, 0),
				options->most_rows ?: SIZE_MAX};
	struct event_type event = {0};
	if (selection->event != ID_NONE)
		event = profile->events.items[selection->event];
	json_begin_object(json, NULL);
	json_text(json, "event", profile, event.name);
	json_text(json, "unit", profile, event.unit);
	json_uint(json, "samples", selection->cost.samples);
	json_uint(json, "weight", selection->cost.weight);
	if (options->callers) {
		write_function(&writer);
	} else if (options->inverted) {
		CLEANUP(tree_deinit) struct tree inverted;
		tree_invert(&inverted, &report->calls.tree, writer.least);
		write_tree(&writer, "tree", &inverted);
	} else if (options->tree) {
		write_tree(&writer, "tree", &report->calls.tree);
	} else {
		write_table(&writer);
	}
	json_quality(json, selection);
	json_end_object(json);
}
