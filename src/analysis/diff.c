#include "analysis/diff.h"

#include "analysis/contexts.h"
#include "base/cleanup.h"

#include <math.h>

/* A change below this part of the whole is not flagged, however sure it is. */
#define LEAST_EXCESS 0.01
/* Light functions vary more than sampling explains, so a change below this must be surer. */
#define SMALL_EXCESS 0.04
#define SMALL_EXCESS_STRICTNESS 1.35
/* Interrupts and preemption come and go with the machine's load, so they must move this much. */
#define LEAST_INTERRUPT_EXCESS 0.15
/* A caller that has this part of a context's weight is as good as its only one. */
#define SOLE_CALLER 0.9

enum {
	LEAST_SAMPLES = 20,	  /* for a context to be tested */
	LEAST_VOTER_SAMPLES = 50, /* for it to have a say in the scale */
	PRIOR_RUNS = 3,		  /* the runs that the usual spread counts for */
};

struct judge {
	struct diff *diff;
	const struct yardstick *yardstick;
	struct contexts contexts;
	double *run_factors; /* how slow each run was among those of its side */
};

void diff_init(struct diff *diff)
{
	*diff = (struct diff){0};
	string_table_init(&diff->names);
}

void diff_deinit(struct diff *diff)
{
	vec_for_each (run, &diff->runs)
		tree_deinit(&run->tree);
	vec_deinit(&diff->runs);
	vec_deinit(&diff->functions);
	string_table_deinit(&diff->names);
}

void diff_add_run(struct diff *diff, enum side side, const struct selection *selection,
		  bool no_inline)
{
	struct diff_run run = {side};
	named_tree_build(&run.tree, &diff->names, selection,
			 NAMED_NO_OFFSETS | (no_inline ? NAMED_NO_INLINE : 0));
	vec_push(&diff->runs, run);
	diff->yardstick.runs[side]++;
	cost_add(&diff->yardstick.whole.side[side], selection->cost);
}

double diff_excess(const struct diff *diff, struct pair pair)
{
	const struct yardstick *yardstick = &diff->yardstick;
	return pair_mean(yardstick, pair, AFTER) / yardstick->scale -
	       pair_mean(yardstick, pair, BEFORE);
}

double diff_growth(const struct diff *diff, struct pair pair)
{
	double excess = diff_excess(diff, pair), before = pair_mean(&diff->yardstick, pair, BEFORE);
	return before ? excess / before : excess ? INFINITY : 0;
}

/* The kernel's entry points on x86-64 and arm64. */
static bool enters_interrupt(const char *name)
{
	static const char *const prefixes[] = {"asm_sysvec_", "asm_common_interrupt", "el0t_64_irq",
					       "el1h_64_irq"};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return false;
}

static void sum_interrupts(struct diff *diff, const struct tree *tree)
{
	for (uint32_t i = 1, end = 0; i < tree->node_count; i++) {
		const struct tree_node *node = &tree->nodes[i];
		if (i >= end && node->marks & MARK_KERNEL &&
		    enters_interrupt(string_table_get(&diff->names, node->key)))
			end = node->end;
		if (i < end)
			diff->functions.items[node->key].in_interrupts += node->self.weight;
	}
}

/* Until they are sorted, functions are indexed by name. */
static void sum_functions(struct diff *diff)
{
	vec_resize(&diff->functions, diff->names.strings.count);
	vec_for_each (run, &diff->runs) {
		sum_interrupts(diff, &run->tree);
		for (uint32_t name = 0; name < run->tree.key_count; name++) {
			struct diff_function *function = &diff->functions.items[name];
			function->name = name;
			function->marks |= run->tree.keys[name].marks;
			cost_add(&function->self.side[run->side], run->tree.keys[name].self);
			cost_add(&function->total.side[run->side], run->tree.keys[name].total);
		}
	}
}

static bool is_most_of(struct pair part, struct pair whole)
{
	return (double)pair_weight(part) >= SOLE_CALLER * (double)pair_weight(whole);
}

static uint32_t sole_caller(const struct judge *judge, uint32_t context)
{
	const struct pair *pairs = judge->contexts.pairs;
	bool has_one = context + 1 < judge->contexts.tree.nodes[context].end &&
		       is_most_of(pairs[context + 1], pairs[context]);
	return has_one ? context + 1 : 0;
}

/* The outermost function that a context is always under, short of those that hold everything. */
static uint32_t branch_of(const struct judge *judge, uint32_t context)
{
	uint32_t name = judge->contexts.tree.nodes[context].key;
	while ((context = sole_caller(judge, context))) {
		uint32_t caller = judge->contexts.tree.nodes[context].key;
		if (is_most_of(judge->diff->functions.items[caller].total, judge->yardstick->whole))
			break;
		name = caller;
	}
	return name;
}

typedef VEC(struct vote) vote_list;

/*
 * The voters split the profile: they are the contexts that have no large enough caller, and what
 * such callers leave over. One change can move all those in one function or under one caller, so
 * these share their say.
 */
static vote_list collect_votes(const struct judge *judge)
{
	const struct tree *tree = &judge->contexts.tree;
	const struct pair *pairs = judge->contexts.pairs, whole = judge->yardstick->whole;
	uint64_t least = MAX(LEAST_VOTER_SAMPLES, pair_samples(whole) / 100);
	vote_list votes = {0};
	struct kin {
		uint32_t function, branch;
	};
	VEC(struct kin) kin = {0};
	CLEANUP(id_map_deinit) struct id_map in_function = {0}, in_branch = {0};
	struct pair light = whole;
	for (uint32_t i = 1, function = 0; i < tree->node_count; i++) {
		function = tree->nodes[i].parent ? function : i;
		struct pair rest = pairs[i];
		tree_for_each_child (caller, tree, i)
			if (pair_samples(pairs[caller]) >= least)
				rest = pair_minus(rest, pairs[caller]);
		if (pair_samples(rest) < least)
			continue;
		uint32_t start = i;
		while (start != function && sole_caller(judge, tree->nodes[start].parent) == start)
			start = tree->nodes[start].parent;
		vec_push(&votes, (struct vote){rest});
		vec_push(&kin, (struct kin){function, branch_of(judge, start)});
		++*id_map_at(&in_function, function);
		++*id_map_at(&in_branch, vec_last(&kin)->branch);
		light = pair_minus(light, rest);
	}
	for (size_t i = 0; i < votes.count; i++)
		votes.items[i].power =
			1 / sqrt(fmax((double)*id_map_at(&in_function, kin.items[i].function),
				      (double)*id_map_at(&in_branch, kin.items[i].branch)));
	vec_deinit(&kin);
	/* Many light functions are good witnesses together, and a few stray samples are not. */
	double light_share = (double)pair_samples(light) / fmax((double)pair_samples(whole), 1);
	if (pair_samples(light) >= least && light_share > 0.1)
		vec_push(&votes, (struct vote){light, 1 + 4 * light_share});
	return votes;
}

static void calibrate(struct judge *judge)
{
	const struct tree *tree = &judge->contexts.tree;
	vote_list votes = collect_votes(judge);
	yardstick_calibrate(&judge->diff->yardstick, votes.items, votes.count);
	vec_deinit(&votes);
	size_t tests = 0;
	for (uint32_t i = 1; i < tree->node_count; i++)
		tests += pair_samples(judge->contexts.pairs[i]) >= LEAST_SAMPLES &&
			 (!tree->nodes[i].parent || sole_caller(judge, tree->nodes[i].parent) != i);
	judge->diff->yardstick.threshold = threshold_for_tests(MAX(tests, 1));
}

static void measure_runs(struct judge *judge)
{
	const struct diff *diff = judge->diff;
	judge->run_factors = g_new(double, diff->runs.count);
	for (size_t i = 0; i < diff->runs.count; i++) {
		const struct diff_run *run = &diff->runs.items[i];
		judge->run_factors[i] =
			fmax((double)run->tree.nodes[0].total.weight, 1) /
			fmax(pair_mean(judge->yardstick, judge->yardstick->whole, run->side), 1);
	}
}

/* What the runs of each side show of a context's spread, drawn towards the usual one. */
static double spread_of(const struct judge *judge, uint32_t context)
{
	const struct diff *diff = judge->diff;
	const uint64_t *weights = &judge->contexts.run_weights[context * diff->runs.count];
	struct pair pair = judge->contexts.pairs[context];
	double squares = PRIOR_RUNS * pow(judge->yardstick->spread, 2), degrees = PRIOR_RUNS;
	for (int side = 0; side < SIDES; side++) {
		double mean = pair_mean(judge->yardstick, pair, side), plain = 0, levelled = 0;
		for (size_t i = 0; mean && i < diff->runs.count; i++) {
			if (diff->runs.items[i].side != (enum side)side)
				continue;
			plain += pow((double)weights[i] / mean - 1, 2);
			levelled += pow((double)weights[i] / judge->run_factors[i] / mean - 1, 2);
		}
		/* Levelling takes out a slow run, but also passes on another function's swings. */
		squares += fmin(plain, levelled);
		degrees += mean ? (double)judge->yardstick->runs[side] - 1 : 0;
	}
	return sqrt(squares / degrees);
}

static int verdict_on(const struct judge *judge, uint32_t context)
{
	struct pair pair = judge->contexts.pairs[context];
	const struct yardstick *yardstick = judge->yardstick;
	double excess = fabs(diff_excess(judge->diff, pair)) /
			pair_mean(yardstick, yardstick->whole, BEFORE);
	double deviation = fabs(pair_deviation(yardstick, pair, yardstick->scale));
	if (pair_samples(pair) < LEAST_SAMPLES || excess < LEAST_EXCESS ||
	    (excess < SMALL_EXCESS && deviation < SMALL_EXCESS_STRICTNESS * yardstick->threshold))
		return 0;
	return pair_verdict(yardstick, pair, spread_of(judge, context));
}

/* Whether only some callers of a context changed, while the rest of it clearly did not. */
static bool is_confined(const struct judge *judge, uint32_t context)
{
	const struct yardstick *yardstick = judge->yardstick;
	const struct pair *pairs = judge->contexts.pairs;
	struct pair rest = pairs[context], grown = {0}, shrunk = {0};
	tree_for_each_child (caller, &judge->contexts.tree, context) {
		int verdict = verdict_on(judge, caller);
		if (verdict) {
			pair_add(verdict > 0 ? &grown : &shrunk, pairs[caller]);
			rest = pair_minus(rest, pairs[caller]);
		}
	}
	struct pair changed = pair_weight(grown) > pair_weight(shrunk) ? grown : shrunk;
	return pair_samples(changed) && !pair_verdict(yardstick, rest, yardstick->spread) &&
	       fabs(pair_deviation(yardstick, rest, exp(pair_log_ratio(yardstick, changed)))) >=
		       yardstick->threshold &&
	       fabs(pair_log_ratio(yardstick, rest) - log(yardstick->scale)) <
		       fabs(pair_log_ratio(yardstick, rest) - pair_log_ratio(yardstick, changed));
}

/* A function that does all its work more often is the cause, and what it calls is not. */
static struct diff_function *culprit_of(const struct judge *judge, uint32_t context)
{
	const struct yardstick *yardstick = judge->yardstick;
	const struct tree_node *nodes = judge->contexts.tree.nodes;
	struct diff_function *functions = judge->diff->functions.items,
			     *culprit = &functions[nodes[context].key];
	struct pair pair = judge->contexts.pairs[context], covered = culprit->total;
	double ratio = pair_log_ratio(yardstick, pair), change = ratio - log(yardstick->scale);

	for (uint32_t at = context; pair.side[BEFORE].weight && pair.side[AFTER].weight &&
				    (at = sole_caller(judge, at));) {
		struct diff_function *caller = &functions[nodes[at].key];
		struct pair rest = pair_minus(caller->total, covered);
		if ((double)pair_weight(rest) < (1 - SOLE_CALLER) * (double)pair_weight(covered))
			continue;
		if (!pair_verdict(yardstick, rest, yardstick->spread) ||
		    fabs(pair_log_ratio(yardstick, rest) - ratio) > fabs(change) / 3 ||
		    is_most_of(caller->total, yardstick->whole))
			break;
		culprit = caller;
		covered = caller->total;
	}
	return culprit;
}

struct finding {
	uint32_t context;
	struct diff_function *culprit;
};

/* A caller that is blamed for some of what it calls answers for all that changed the same way. */
static void blame(struct judge *judge, struct finding *findings, size_t count)
{
	const struct tree_node *nodes = judge->contexts.tree.nodes;
	struct diff_function *functions = judge->diff->functions.items;
	CLEANUP(id_map_deinit) struct id_map grew = {0}; /* by the name of such a caller */
	array_for_each (finding, findings, count)
		if (finding->culprit->name != nodes[finding->context].key)
			*id_map_at(&grew, finding->culprit->name) =
				verdict_on(judge, finding->context) > 0;
	array_for_each (finding, findings, count) {
		for (uint32_t at = finding->context; (at = sole_caller(judge, at));) {
			const uint64_t *found = id_map_find(&grew, nodes[at].key);
			if (found && *found == (verdict_on(judge, finding->context) > 0))
				finding->culprit = &functions[nodes[at].key];
		}
		finding->culprit->significant = true;
		finding->culprit->with_callees |=
			nodes[finding->context].parent ||
			finding->culprit->name != nodes[finding->context].key;
		pair_add(&finding->culprit->judged, judge->contexts.pairs[finding->context]);
	}
}

static bool is_background(const struct diff *diff, const struct diff_function *function)
{
	double whole = pair_mean(&diff->yardstick, diff->yardstick.whole, BEFORE);
	return function->in_interrupts > pair_weight(function->self) / 2 &&
	       fabs(diff_excess(diff, function->self)) < LEAST_INTERRUPT_EXCESS * whole;
}

/* Follows each function up through its callers to where its change sets in. */
static void find_culprits(struct judge *judge)
{
	const struct tree *tree = &judge->contexts.tree;
	VEC(uint32_t) suspects = {0};
	VEC(struct finding) findings = {0};
	tree_for_each_child (function, tree, 0)
		if (!is_background(judge->diff,
				   &judge->diff->functions.items[tree->nodes[function].key]))
			vec_push(&suspects, function);
	while (suspects.count) {
		uint32_t suspect = suspects.items[--suspects.count], at = suspect;
		while (at && !is_confined(judge, at))
			at = sole_caller(judge, at);
		if (!at && verdict_on(judge, suspect))
			vec_push(&findings, (struct finding){suspect, culprit_of(judge, suspect)});
		if (!at)
			continue;
		tree_for_each_child (caller, tree, at)
			if (verdict_on(judge, caller))
				vec_push(&suspects, caller);
	}
	blame(judge, findings.items, findings.count);
	vec_deinit(&findings);
	vec_deinit(&suspects);
}

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct diff_function *a = left, *b = right;
	return COMPARE(b->significant, a->significant)
		       ?: COMPARE(fabs(diff_excess(context, b->judged)), fabs(diff_excess(context, a->judged)))
		       ?: COMPARE(pair_weight(b->self), pair_weight(a->self)) ?: COMPARE(a->name, b->name);
}

void diff_compare(struct diff *diff, bool absolute)
{
	sum_functions(diff);
	struct judge judge = {diff, &diff->yardstick};
	contexts_init(&judge.contexts, diff);
	calibrate(&judge);
	if (absolute)
		diff->yardstick.scale = 1;
	measure_runs(&judge);
	find_culprits(&judge);
	contexts_deinit(&judge.contexts);
	g_free(judge.run_factors);
	size_t kept = 0;
	vec_for_each (function, &diff->functions) {
		if (!function->with_callees)
			function->judged = function->self;
		if (pair_samples(function->total))
			diff->functions.items[kept++] = *function;
	}
	diff->functions.count = kept;
	qsort_r(diff->functions.items, kept, sizeof *diff->functions.items, compare_functions,
		diff);
}
