/* Comparing two sets of runs, with functions matched by name. docs/diff.md explains the method. */
#pragma once

#include "analysis/change.h"
#include "analysis/named_tree.h"

struct diff_function {
	uint32_t name; /* in the diff's `names` */
	struct pair self, total;
	uint64_t in_interrupts; /* of its self weight on both sides */
	/* What its change is judged by: `self`, or for a significant one all that it is blamed for.
	 */
	struct pair judged;
	bool significant, with_callees;
	uint8_t marks;
};

struct diff_run {
	enum side side;
	struct tree tree;
};

struct diff {
	struct string_table names;
	VEC(struct diff_run) runs;
	struct yardstick yardstick;
	VEC(struct diff_function) functions; /* significant ones first, then by size of change */
};

void diff_init(struct diff *diff);
void diff_deinit(struct diff *diff);

/* The profile need not outlive the call. */
void diff_add_run(struct diff *diff, enum side side, const struct selection *selection,
		  bool no_inline);

/* Call once, with a run on each side. With `absolute`, the machine is taken to be as fast. */
void diff_compare(struct diff *diff, bool absolute);

/* The weight that a mean run gained, beyond what the scale explains. */
double diff_excess(const struct diff *diff, struct pair pair);

/* The same as a part of the weight before: 0.5 for half as much again; infinite for new code. */
double diff_growth(const struct diff *diff, struct pair pair);

/*
 * The tree of all runs, in which both sides weigh the same. Returns the cost in and below each of
 * its nodes; free that with g_free.
 */
struct pair *diff_build_tree(const struct diff *diff, struct tree *tree);
