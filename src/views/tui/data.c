/* From the user's choices to the tree that the panes draw. */
#include "analysis/callers.h"
#include "analysis/quality.h"
#include "base/cleanup.h"
#include "views/tui/state.h"

#include <math.h>

enum {
	HALF_LIVES_KEPT = 7,	    /* an older sample has under 1% of its weight left */
	INVERTED_PRECISION = 20000, /* lighter branches would show as 0.0% */
	DECAY_SCALE = 1024,	    /* keeps the fractions of events whose weight is 1 */
};

static bool is_decaying(const struct tui *tui)
{
	return tui->decays && tui->options.half_life;
}

void tui_select(struct tui *tui, struct selection *selection, bool one_thread)
{
	const struct profile *profile = tui->profile;
	struct query query = {.threads = one_thread ? tui->thread : NULL,
			      .focus = tui->focus,
			      .ignore = tui->ignore};
	uint64_t start = profile->info.start_time, from = MAX(tui->from, start);
	if (is_decaying(tui))
		from = MAX(from,
			   tui->now - MIN(tui->now, HALF_LIVES_KEPT * tui->options.half_life));
	if (tui->options.live && profile->info.end_time && tui->now >= from) {
		query.from = (struct query_time){TIME_NANOSECONDS, (double)(from - start)};
		query.to = (struct query_time){TIME_NANOSECONDS, (double)(tui->now + 1 - start)};
	}
	struct kiln_error *error = selection_init(selection, profile, &query);
	if (error) {
		tui_say(tui, "%s", kiln_error_message(error));
		kiln_error_free(error);
		selection_init_default(selection, profile);
	}
	selection->states = tui->thread_state ? 1 << (tui->thread_state - 1) : 0;
	if (tui->thread_state || (tui->event != ID_NONE && tui->event != selection->event))
		selection_set_event(selection,
				    tui->event != ID_NONE ? tui->event : selection->event);
}

static struct cost *decayed_costs(const struct tui *tui, const struct selection *selection)
{
	const struct samples *samples = &tui->profile->samples;
	struct cost *costs = g_new0(struct cost, tui->profile->stacks.count), cost;
	for (size_t i = 0; i < samples->count; i++) {
		if (!selection_get(selection, i, &cost))
			continue;
		double age = (double)(tui->now - MIN(samples->time[i], tui->now));
		cost.weight = (uint64_t)((double)cost.weight * DECAY_SCALE *
					 exp2(-age / (double)tui->options.half_life));
		cost_add(&costs[samples->stack[i]], cost);
	}
	return costs;
}

void tui_load(struct tui *tui)
{
	CLEANUP(selection_deinit) struct selection selection;
	tui_select(tui, &selection, true);
	g_autofree struct cost *costs = is_decaying(tui) ? decayed_costs(tui, &selection)
							 : selection_stack_costs(&selection);
	call_tree_deinit(&tui->calls);
	tree_deinit(&tui->inverted_tree);
	tui->inverted_tree = (struct tree){0};
	call_tree_build_from_stacks(&tui->calls, tui->profile, costs,
				    &(struct grouping){.no_inline = tui->no_inline});
	tui->cost = selection.cost;
	if (selection.available.samples)
		tui->event = selection.event;
	CLEANUP(quality_deinit) struct quality quality;
	quality_init(&quality, &selection);
	tui->note_count = quality.notes.count;
	tui_find_matches(tui);
}

const char *tui_function_name(const struct tui *tui, uint32_t function)
{
	return profile_string(tui->profile, tui->profile->functions.items[function].name);
}

const char *tui_module_name(const struct tui *tui, uint32_t function)
{
	uint32_t module = tui->profile->functions.items[function].module;
	return module ? profile_string(tui->profile, tui->profile->modules.items[module].name) : "";
}

/* Case counts only if the search has a capital. */
static bool search_is_caseless(const struct tui *tui)
{
	return !strpbrk(tui->search->str, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool tui_search_finds(const struct tui *tui, const char *text)
{
	return search_is_caseless(tui) ? strcasestr(text, tui->search->str)
				       : strstr(text, tui->search->str);
}

/* A search is a regular expression, or plain text where that occurs in a name. */
static void match_names(struct tui *tui, uint32_t count)
{
	bool found = false;
	for (uint32_t i = 1; i < count; i++)
		found |= tui->matches[i] = tui_search_finds(tui, tui_function_name(tui, i));
	if (found)
		return;
	GRegexCompileFlags flags = G_REGEX_RAW | (search_is_caseless(tui) ? G_REGEX_CASELESS : 0);
	g_autoptr(GRegex) regex = g_regex_new(tui->search->str, flags, 0, NULL);
	for (uint32_t i = 1; regex && i < count; i++)
		tui->matches[i] = g_regex_match(regex, tui_function_name(tui, i), 0, NULL);
}

void tui_find_matches(struct tui *tui)
{
	const struct tree *tree = &tui->calls.tree;
	g_clear_pointer(&tui->matches, g_free);
	tui->matched_weight = 0;
	if (!tui->search->len)
		return;
	tui->matches = g_new0(bool, tui->profile->functions.count);
	match_names(tui, tui->profile->functions.count);
	for (uint32_t node = 1; node < tree->node_count;) {
		bool matches = tui->matches[tree->nodes[node].key];
		tui->matched_weight += matches ? tree->nodes[node].total.weight : 0;
		node = matches ? tree->nodes[node].end : node + 1;
	}
}

uint32_t tui_function(const struct tui *tui)
{
	const struct tree *tree = &tui->calls.tree;
	uint32_t best = 0;
	for (uint32_t key = 1; !tui->function && key < tree->key_count; key++)
		if (cost_compare(tree->keys[key].self, tree->keys[best].self) < 0)
			best = key;
	return tui->function ?: best;
}

const struct tree *tui_tree(struct tui *tui)
{
	const struct tree *tree = &tui->calls.tree;
	if (tui->inverted && !tui->inverted_tree.nodes)
		tree_invert(&tui->inverted_tree, tree,
			    tree->nodes[0].total.weight / INVERTED_PRECISION);
	return tui->inverted ? &tui->inverted_tree : tree;
}

uint32_t trail_find(const struct tree *tree, const key_trail *trail)
{
	uint32_t node = 0;
	vec_for_each (key, trail) {
		uint32_t child = node + 1;
		while (child < tree->nodes[node].end && tree->nodes[child].key != *key)
			child = tree->nodes[child].end;
		if (child >= tree->nodes[node].end)
			break;
		node = child;
	}
	return node;
}

void trail_set(key_trail *trail, const struct tree *tree, uint32_t node)
{
	vec_resize(trail, tree->nodes[node].depth);
	for (; node; node = tree->nodes[node].parent)
		trail->items[tree->nodes[node].depth - 1] = tree->nodes[node].key;
}

void tui_select_node(struct tui *tui, uint32_t node)
{
	const struct tree *tree = tui_tree(tui);
	trail_set(&tui->node, tree, node);
	tui->function = node ? tree->nodes[node].key : 0;
}

void tui_select_match(struct tui *tui, bool backwards)
{
	const struct tree *tree = tui_tree(tui);
	uint32_t current = trail_find(tree, &tui->node), first = 0, last = 0, before = 0, after = 0;
	for (uint32_t node = 1; tui->matches && node < tree->node_count;) {
		if (!tui->matches[tree->nodes[node].key]) {
			node++;
			continue;
		}
		first = first ?: node;
		last = node;
		before = node < current ? node : before;
		after = node > current && !after ? node : after;
		node = tree->nodes[node].end;
	}
	if (first)
		tui_select_node(tui, backwards ? before ?: last : after ?: first);
}
