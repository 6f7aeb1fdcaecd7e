/* The report of one event: a table, a tree, or one function's callers and callees. */
#pragma once

#include "analysis/callers.h"
#include "views/text/items.h"

struct report_options {
	struct grouping grouping;
	bool by_total, tree, inverted, show_samples;
	const char *callers; /* a function's name, or NULL */
	size_t most_rows;    /* of a table; 0 is what fits a screen */
	double least_share;  /* of what is shown; below 0 is the view's default */
};

struct report {
	const struct selection *selection;
	const struct report_options *options;
	struct call_tree calls;
	struct item_names names;
	/* With `callers`: what the name found. The first `merged` count as the first's key. */
	table_rows matches;
	size_t merged;
};

/* Borrows both. Call report_deinit even if it fails. */
MUST_USE struct kiln_error *report_init(struct report *report, const struct selection *selection,
					const struct report_options *options);
void report_deinit(struct report *report);

/* For reading: in the tree, a function's calls of itself become one node. */
void report_fold_recursion(struct report *report);

/* The weight below which rows and nodes are left out. */
uint64_t report_least_weight(const struct report *report, double default_share);

/* What comes after the heading, down to the quality notes. */
void report_print(const struct report *report, struct page *page);

/* One object. `output` holds the JSON's text, and is flushed as that grows. */
void report_write_json(const struct report *report, struct json *json, struct output *output);

/* For report_print: draws `tree`, which has the report's keys, from the children of its root. */
void report_print_tree(const struct report *report, struct page *page, const struct tree *tree,
		       bool towards_callers);

/* For report_print, with a wall-clock event. */
void report_print_waits(const struct report *report, struct page *page);

#define REPORT_TREE_LEAST_SHARE 0.005
