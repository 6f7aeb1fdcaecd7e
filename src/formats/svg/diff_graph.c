#include "formats/svg/diff_graph.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "formats/svg/flame_graph.h"

#include <math.h>

enum { UNCHANGED = 0xe7e5e4, GROWN = 0xf0524f, SHRUNK = 0x4f8ff7 };

/* Within this many standard deviations of sampling noise, a frame stays grey. */
#define LEAST_DEVIATION 2.5

struct graph_context {
	const struct diff *diff;
	const struct profile *profile;
	uint32_t event;
	const struct pair *pairs;
};

static uint32_t blend(uint32_t from, uint32_t to, double amount)
{
	uint32_t colour = 0;
	for (int shift = 0; shift < 24; shift += 8)
		colour |= (uint32_t)lround((from >> shift & 0xff) * (1 - amount) +
					   (to >> shift & 0xff) * amount)
			  << shift;
	return colour;
}

static uint32_t describe(const struct flame_graph *graph, uint32_t node, GString *figures)
{
	const struct graph_context *context = graph->context;
	const struct yardstick *yardstick = &context->diff->yardstick;
	struct pair pair = context->pairs[node];
	g_string_append_printf(
		figures, "%s (%s before, %s after)",
		format_growth(diff_growth(context->diff, pair)).text,
		format_weight(context->profile, context->event, pair_mean(yardstick, pair, BEFORE))
			.text,
		format_weight(context->profile, context->event, pair_mean(yardstick, pair, AFTER))
			.text);
	if (fabs(pair_deviation(yardstick, pair, yardstick->scale)) < LEAST_DEVIATION)
		return UNCHANGED;
	/* Twice or half as much gets the full colour. */
	double doublings = (pair_log_ratio(yardstick, pair) - log(yardstick->scale)) / M_LN2;
	return blend(UNCHANGED, doublings > 0 ? GROWN : SHRUNK, fmin(fabs(doublings), 1));
}

void diff_graph_write(const struct diff *diff, const struct profile *profile, uint32_t event,
		      const char *title, struct output *output)
{
	CLEANUP(tree_deinit) struct tree tree;
	g_autofree struct pair *pairs = diff_build_tree(diff, &tree);
	g_autofree char *subtitle =
		g_strdup_printf("Red grew and blue shrank, beyond the %s that most code shares; "
				"grey is within noise. Width is the mean share of both sides.",
				format_growth(diff->yardstick.scale - 1).text);
	struct graph_context context = {diff, profile, event, pairs};
	flame_graph_write(
		&(struct flame_graph){&tree, &diff->names, title, subtitle, describe, &context},
		output);
}
