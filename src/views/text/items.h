/* What the keys of a call tree stand for, as table cells and as JSON members. */
#pragma once

#include "analysis/call_tree.h"
#include "views/text/table.h"

/* Besides enum frame_mark: the node stands for a function's calls of itself too. */
enum { MARK_RECURSIVE = 4 };

struct item_names {
	const struct call_tree *calls;
	bool *has_namesake; /* by function: another in the tree has its name and module */
};

void item_names_init(struct item_names *names, const struct call_tree *calls);
void item_names_deinit(struct item_names *names);

/* A column for each part of the grouping, with the function last. */
void items_add_columns(const struct item_names *names, struct table *table);
void items_add_cells(const struct item_names *names, struct table *table, uint32_t key,
		     uint8_t marks);

/* For trees: a cell for the module, and one for all the rest, which is returned. */
struct cell *items_add_tree_cells(const struct item_names *names, struct table *table, uint32_t key,
				  uint8_t marks, bool with_group);

void items_write_json(const struct call_tree *calls, struct json *json, uint32_t key,
		      uint8_t marks);

/* The members KEY and KEY_samples. */
void json_cost(struct json *json, const char *key, struct cost cost);
