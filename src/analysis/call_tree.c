#include "analysis/call_tree.h"

#include "analysis/filters.h"
#include "base/cleanup.h"

/* The branch at which a stack ends in one group. */
struct placed_stack {
	uint32_t group_plus_one, branch;
};

struct grower {
	struct call_tree *calls;
	struct tree_builder builder;
	struct intern_index items, groups;
	struct placed_stack *placed; /* by stack */
	VEC(uint32_t) stacks, frames;
};

static void grower_init(struct grower *grower, struct call_tree *calls,
			const struct profile *profile, const struct grouping *grouping)
{
	*calls = (struct call_tree){.profile = profile};
	if (grouping)
		calls->grouping = *grouping;
	if (!calls->grouping.by)
		calls->grouping.by = BY_FUNCTION;
	string_table_init(&calls->label_texts);
	if (calls->grouping.by == BY_FUNCTION)
		for (uint32_t i = 0; i < profile->functions.count; i++)
			vec_push(&calls->items,
				 (struct item){.function = i,
					       .module = profile->functions.items[i].module});
	*grower = (struct grower){.calls = calls,
				  .placed = g_new0(struct placed_stack, profile->stacks.count)};
}

static void grower_finish(struct grower *grower)
{
	g_free(grower->placed);
	intern_index_deinit(&grower->builder.index);
	intern_index_deinit(&grower->items);
	intern_index_deinit(&grower->groups);
	vec_deinit(&grower->stacks);
	vec_deinit(&grower->frames);
	tree_build(&grower->calls->tree, &grower->builder);
	tree_builder_deinit(&grower->builder);
}

static uint32_t frame_key(struct grower *grower, uint32_t group, uint32_t location,
			  const struct frame *frame)
{
	const struct profile *profile = grower->calls->profile;
	uint32_t by = grower->calls->grouping.by;
	if (by == BY_FUNCTION)
		return frame->function;
	const struct function *function = &profile->functions.items[frame->function];
	struct item item = {.group = group};
	if (by & (BY_FILE | BY_LINE))
		item.file = frame->file ?: function->file;
	if (by & BY_LINE)
		item.line = frame->line;
	if (by & BY_FUNCTION || location == LOCATION_TRUNCATED)
		item.function = frame->function;
	if (by & (BY_FUNCTION | BY_MODULE | BY_ADDRESS) || !item.file)
		item.module = function->module;
	if (by & BY_ADDRESS)
		item.offset = profile->locations.items[location].offset;
	return vec_intern(&grower->calls->items, &grower->items, &item, sizeof item);
}

static uint32_t add_location(struct grower *grower, uint32_t group, uint32_t branch,
			     uint32_t location)
{
	const struct profile *profile = grower->calls->profile;
	const struct grouping *grouping = &grower->calls->grouping;
	grower->frames.count = 0;
	uint32_t id = profile->symbols.items[location].frame;
	do {
		if (!grouping->no_inline || !profile->frames.items[id].caller)
			vec_push(&grower->frames, id);
	} while ((id = profile->frames.items[id].caller));
	while (grower->frames.count) {
		const struct frame *frame =
			&profile->frames.items[grower->frames.items[--grower->frames.count]];
		uint32_t key = frame_key(grower, group, location, frame);
		/* A call within one module or file is no step from one to another. */
		if (!(grouping->by & BY_FUNCTION) && branch &&
		    grower->builder.branches.items[branch].key == key)
			continue;
		branch = tree_builder_child(&grower->builder, branch, key,
					    frame->caller ? MARK_INLINED : MARK_CALLED);
	}
	return branch;
}

/* The stacks of one group must come together, for each to be walked once. */
static void add_stack(struct grower *grower, uint32_t group, uint32_t root, uint32_t stack,
		      struct cost cost)
{
	const struct stack *stacks = grower->calls->profile->stacks.items;
	uint32_t branch = stack ? root : add_location(grower, group, root, 0);
	for (; stack && grower->placed[stack].group_plus_one != group + 1;
	     stack = stacks[stack].parent)
		vec_push(&grower->stacks, stack);
	if (stack)
		branch = grower->placed[stack].branch;
	while (grower->stacks.count) {
		stack = grower->stacks.items[--grower->stacks.count];
		branch = add_location(grower, group, branch, stacks[stack].location);
		grower->placed[stack] = (struct placed_stack){group + 1, branch};
	}
	tree_builder_add(&grower->builder, branch, cost);
}

void call_tree_build_from_stacks(struct call_tree *calls, const struct profile *profile,
				 const struct cost *stack_costs, const struct grouping *grouping)
{
	struct grower grower;
	grower_init(&grower, calls, profile, grouping);
	for (uint32_t i = 0; i < profile->stacks.count; i++)
		if (stack_costs[i].weight || stack_costs[i].samples)
			add_stack(&grower, 0, 0, i, stack_costs[i]);
	grower_finish(&grower);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static uint32_t intern_labels(struct call_tree *calls, const struct thread *thread)
{
	const struct profile *profile = calls->profile;
	if (calls->grouping.label) {
		const char *value = thread_label(profile, thread, calls->grouping.label) ?: "";
		return string_table_intern(&calls->label_texts, value, strlen(value));
	}
	g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(g_free);
	uint32_t lists[] = {thread->labels, profile->processes.items[thread->process].labels};
	for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
		for (uint32_t id = lists[i]; id; id = profile->labels.items[id].next) {
			const struct label *label = &profile->labels.items[id];
			g_ptr_array_add(pairs,
					g_strconcat(profile_string(profile, label->key), "=",
						    profile_string(profile, label->value), NULL));
		}
	}
	g_ptr_array_sort(pairs, compare_texts);
	g_ptr_array_add(pairs, NULL);
	g_autofree char *text = g_strjoinv(", ", (char **)pairs->pdata);
	return string_table_intern(&calls->label_texts, text, strlen(text));
}

static struct group group_of_thread(struct call_tree *calls, const struct thread *thread)
{
	uint32_t by = calls->grouping.by;
	uint32_t name = thread->name ?: calls->profile->processes.items[thread->process].name;
	return (struct group){
		.process = by & (BY_PROCESS | BY_THREAD) ? thread->process : 0,
		.tid = by & BY_THREAD ? thread->tid : 0,
		.thread_name = by & (BY_THREAD | BY_THREAD_NAME) ? name : 0,
		.cgroup = by & BY_CGROUP ? thread->cgroup : 0,
		.labels = by & BY_LABEL ? intern_labels(calls, thread) : 0,
	};
}

static void set_sample_parts(struct group *group, uint32_t by, const struct samples *samples,
			     size_t index)
{
	if (by & BY_CPU)
		group->cpu = samples->cpu[index];
	if (by & BY_STATE)
		group->state = samples->flags[index] & SAMPLE_STATE_MASK;
	if (by & BY_DATA) {
		bool has_data = samples->data && samples->flags[index] & SAMPLE_HAS_DATA;
		group->data_module = has_data ? samples->data[index].module : ID_NONE;
		group->data_offset = has_data ? samples->data[index].offset : 0;
	}
}

struct group_stack {
	uint32_t group, stack;
	struct cost cost;
};

typedef VEC(struct group_stack) group_stack_list;

static int compare_group_stacks(const void *left, const void *right)
{
	const struct group_stack *a = left, *b = right;
	return COMPARE(a->group, b->group) ?: COMPARE(a->stack, b->stack);
}

static group_stack_list sum_by_group(struct grower *grower, const struct selection *selection)
{
	struct call_tree *calls = grower->calls;
	const struct samples *samples = &calls->profile->samples;
	uint32_t by = calls->grouping.by;
	/* Each thread's last group, which its next sample most often shares. */
	g_autofree uint32_t *last_plus_one = g_new0(uint32_t, calls->profile->threads.count);
	CLEANUP(intern_index_deinit) struct intern_index index = {0};
	group_stack_list sums = {0};
	for (size_t i = 0; i < samples->count; i++) {
		struct cost cost;
		if (samples->event[i] != selection->event || !selection_get(selection, i, &cost))
			continue;
		uint32_t *last = &last_plus_one[samples->thread[i]];
		const struct group *known = *last ? &calls->groups.items[*last - 1] : NULL;
		struct group group =
			known ? *known
			      : group_of_thread(calls,
						&calls->profile->threads.items[samples->thread[i]]);
		set_sample_parts(&group, by, samples, i);
		if (!known || memcmp(known, &group, sizeof group) != 0)
			*last = 1 +
				vec_intern(&calls->groups, &grower->groups, &group, sizeof group);
		struct group_stack sum = {*last - 1, by & BY_FRAME ? samples->stack[i] : 0};
		uint32_t id = vec_intern(&sums, &index, &sum, offsetof(struct group_stack, cost));
		cost_add(&sums.items[id].cost, cost);
	}
	vec_sort(&sums, compare_group_stacks);
	return sums;
}

void call_tree_build(struct call_tree *calls, const struct selection *selection,
		     const struct grouping *grouping)
{
	if (!grouping || !(grouping->by & ~BY_FRAME)) {
		g_autofree struct cost *costs = selection_stack_costs(selection);
		call_tree_build_from_stacks(calls, selection->profile, costs, grouping);
		return;
	}
	struct grower grower;
	grower_init(&grower, calls, selection->profile, grouping);
	group_stack_list sums = sum_by_group(&grower, selection);
	uint32_t root = 0;
	vec_for_each (sum, &sums) {
		if (!root || sum->group != sum[-1].group) {
			struct item item = {.group = sum->group, .is_group = 1};
			uint32_t key = vec_intern(&calls->items, &grower.items, &item, sizeof item);
			root = tree_builder_child(&grower.builder, 0, key, 0);
		}
		if (grouping->by & BY_FRAME)
			add_stack(&grower, sum->group, root, sum->stack, sum->cost);
		else
			tree_builder_add(&grower.builder, root, sum->cost);
	}
	vec_deinit(&sums);
	grower_finish(&grower);
}

void call_tree_deinit(struct call_tree *calls)
{
	tree_deinit(&calls->tree);
	vec_deinit(&calls->items);
	vec_deinit(&calls->groups);
	string_table_deinit(&calls->label_texts);
	*calls = (struct call_tree){0};
}

/* Ties keep the order of the tree, so that a caller comes before its only callee. */
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct table_row *a = left, *b = right;
	const struct tree *tree = context;
	return cost_compare(a->total, b->total)
		       ?: COMPARE(tree->keys[a->key].first_node, tree->keys[b->key].first_node);
}

static int compare_rows_by_self(const void *left, const void *right, void *context)
{
	const struct table_row *a = left, *b = right;
	return cost_compare(a->self, b->self) ?: compare_rows(a, b, context);
}

table_rows call_tree_table(const struct call_tree *calls, bool by_total)
{
	table_rows rows = {0};
	for (uint32_t i = 0; i < calls->tree.key_count; i++) {
		const struct tree_key *key = &calls->tree.keys[i];
		if (key->first_node &&
		    !(calls->items.items[i].is_group && calls->grouping.by & BY_FRAME))
			vec_push(&rows, (struct table_row){key->self, key->total, i, key->marks});
	}
	if (rows.count)
		qsort_r(rows.items, rows.count, sizeof *rows.items,
			by_total ? compare_rows : compare_rows_by_self, (void *)&calls->tree);
	return rows;
}
