/* The top-down tree of a selection, and the table of its keys. A grouping says what a key is. */
#pragma once

#include "analysis/query.h"

enum group_by {
	/* These tell frames apart. */
	BY_FUNCTION = 1 << 0,
	BY_MODULE = 1 << 1,
	BY_FILE = 1 << 2,
	BY_LINE = 1 << 3,
	BY_ADDRESS = 1 << 4,
	BY_FRAME = (1 << 5) - 1,
	/* These tell samples apart. Each group is a child of the root, with keys of its own. */
	BY_PROCESS = 1 << 5,
	BY_THREAD = 1 << 6,
	BY_THREAD_NAME = 1 << 7,
	BY_CGROUP = 1 << 8,
	BY_CPU = 1 << 9,
	BY_LABEL = 1 << 10,
	BY_STATE = 1 << 11,
	BY_DATA = 1 << 12,
};

struct grouping {
	uint32_t by;	   /* enum group_by; 0 is BY_FUNCTION */
	const char *label; /* with BY_LABEL, the one key that counts, or NULL for all */
	bool no_inline;	   /* inlined code counts as the function that it is in */
};

/* What tells samples apart. Members that the grouping does not use are 0. */
struct group {
	uint32_t process;     /* with BY_PROCESS or BY_THREAD */
	int32_t tid;	      /* with BY_THREAD */
	uint32_t thread_name; /* string; with BY_THREAD or BY_THREAD_NAME */
	uint32_t cgroup;      /* string */
	uint32_t labels;      /* string in the call tree's `label_texts`: "host=a, run=2" */
	uint32_t cpu, state;
	uint32_t data_module; /* as in struct data_address, or ID_NONE if there is no address */
	uint64_t data_offset;
};

/* What a key stands for. Members that the grouping does not use are 0. */
struct item {
	uint32_t group;
	uint32_t function;
	uint32_t module; /* with BY_MODULE, BY_FUNCTION or BY_ADDRESS, and for an unknown file */
	uint32_t file;	 /* string; with BY_FILE or BY_LINE */
	uint32_t line;
	uint32_t is_group; /* 1 for a group's own node */
	uint64_t offset;   /* with BY_ADDRESS */
};

/* The marks of nodes and keys. One that is inlined in some places only has both of the first. */
enum frame_mark { MARK_INLINED = 1, MARK_CALLED = 2 };

/* With BY_FUNCTION alone, a key is a function id. */
struct call_tree {
	const struct profile *profile;
	struct grouping grouping;
	struct tree tree;
	VEC(struct item) items; /* indexed by key */
	VEC(struct group) groups;
	struct string_table label_texts;
};

/* A NULL `grouping` is by function. A sample without a stack counts as "[unknown]". */
void call_tree_build(struct call_tree *calls, const struct selection *selection,
		     const struct grouping *grouping);

/* The same from a cost for each stack, as selection_stack_costs gives, without sample groups. */
void call_tree_build_from_stacks(struct call_tree *calls, const struct profile *profile,
				 const struct cost *stack_costs, const struct grouping *grouping);

/* Accepts a zeroed call tree. */
void call_tree_deinit(struct call_tree *calls);

struct table_row {
	struct cost self, total;
	uint32_t key;
	uint8_t marks;
};

typedef VEC(struct table_row) table_rows;

/* A row for each key in the tree, heaviest first by self or by total. Free with vec_deinit. */
table_rows call_tree_table(const struct call_tree *calls, bool by_total);
