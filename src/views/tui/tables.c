/* The panes that are tables: functions, one function's callers and callees, and threads. */
#include "analysis/callers.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/tui/state.h"

static int compare_functions(const void *left, const void *right, void *context)
{
	const struct row *a = left, *b = right;
	const struct tui *tui = context;
	const char *(*name)(const struct tui *, uint32_t) =
		tui->sort == SORT_NAME ? tui_function_name : tui_module_name;
	return strcmp(name(tui, a->function), name(tui, b->function)) ?: COMPARE(a->id, b->id);
}

static void build_functions(struct tui *tui)
{
	table_rows table = call_tree_table(&tui->calls, tui->sort == SORT_TOTAL);
	vec_for_each (row, &table)
		if (!tui->matches || tui->matches[row->key])
			vec_push(&tui->rows, (struct row){row - table.items, row->key, row->self,
							  row->total, row->marks});
	vec_deinit(&table);
	if (tui->sort >= SORT_NAME && tui->rows.count)
		qsort_r(tui->rows.items, tui->rows.count, sizeof *tui->rows.items,
			compare_functions, tui);
	tui->cursor = 0;
	vec_for_each (row, &tui->rows)
		if (row->function == tui->function)
			tui->cursor = row - tui->rows.items;
	/* Until the user picks a function, the cursor stays on top as a live table changes. */
	if (tui->rows.count && (tui->function || tui->matches || tui->sort != SORT_SELF))
		tui->function = tui->rows.items[tui->cursor].function;
}

static void draw_function(struct tui *tui, const struct row *row, unsigned look)
{
	put_share(tui, look, row->self.weight);
	put_amount(tui, look, row->self.weight);
	put_share(tui, look, row->total.weight);
	screen_put(tui->screen, look, "  ");
	put_function(tui, look, row->function, row->marks);
}

static void draw_functions(struct tui *tui)
{
	static const char *const orders[] = {"self", "total", "name", "module"};
	g_autofree char *heading =
		g_strdup_printf("   Self            Total  Function (by %s)", orders[tui->sort]);
	put_heading(tui, heading, true);
	draw_rows(tui, draw_function);
}

static bool functions_key(struct tui *tui, int key)
{
	if (key == 's') {
		tui->sort = (tui->sort + 1) % SORT_ORDERS;
		tui->function = 0;
		tui_build_pane(tui);
	} else if (key == KEY_IS_ENTER || key == KEY_IS_RIGHT) {
		tui->visited.count = 0;
		tui_open_pane(tui, PANE_CALLS);
	} else if (!move_cursor(tui, key)) {
		return false;
	} else if (tui->rows.count) {
		tui->function = tui->rows.items[tui->cursor].function;
	}
	return true;
}

const struct pane functions_pane = {
	.title = "Functions",
	.hint = "/ search|Enter callers|a annotate|s sort|f focus|x hide",
	.build = build_functions,
	.draw = draw_functions,
	.key = functions_key,
};

enum { ROW_CALLER, ROW_ITSELF, ROW_CALLEE };

/* The heaviest caller and the heaviest callee are next to the function. */
static void build_calls(struct tui *tui)
{
	uint32_t function = tui->function = tui_function(tui);
	const struct tree_key *key = tree_find_key(&tui->calls.tree, function);
	if (!key)
		return;
	call_list calls = tree_calls(&tui->calls.tree, function);
	for (size_t i = calls.count; i--;)
		if (calls.items[i].callee == function && calls.items[i].caller != ID_NONE)
			vec_push(&tui->rows, (struct row){.function = calls.items[i].caller,
							  .total = calls.items[i].cost,
							  .kind = ROW_CALLER});
	size_t itself = vec_push(&tui->rows, (struct row){0, function, key->self, key->total,
							  key->marks, ROW_ITSELF});
	vec_for_each (call, &calls)
		if (call->caller == function)
			vec_push(&tui->rows, (struct row){.function = call->callee,
							  .total = call->cost,
							  .marks = call->marks,
							  .kind = ROW_CALLEE});
	vec_deinit(&calls);
	tui->cursor = (size_t)MAX((ptrdiff_t)itself + tui->call_offset, 0);
}

static void draw_call(struct tui *tui, const struct row *row, unsigned look)
{
	static const char *const roles[] = {"  caller    ", "  ", "  callee    "};
	put_share(tui, look, row->total.weight);
	put_amount(tui, look, row->total.weight);
	if (row->kind == ROW_ITSELF)
		put_share(tui, look, row->self.weight);
	screen_fill(tui->screen, look, 24);
	screen_put(tui->screen, look ?: LOOK_DIM, roles[row->kind]);
	put_function(tui, look | (row->kind == ROW_ITSELF ? LOOK_BOLD : 0), row->function,
		     row->marks);
}

static void draw_calls(struct tui *tui)
{
	put_heading(tui, "  Total             Self  Function", true);
	draw_rows(tui, draw_call);
}

static bool calls_key(struct tui *tui, int key)
{
	const struct row *row = tui->rows.count ? &tui->rows.items[tui->cursor] : NULL;
	size_t cursor = tui->cursor;
	if (move_cursor(tui, key)) {
		tui->call_offset += (ptrdiff_t)tui->cursor - (ptrdiff_t)cursor;
	} else if (row && (key == KEY_IS_ENTER || key == KEY_IS_RIGHT)) {
		if (row->kind != ROW_ITSELF)
			vec_push(&tui->visited, tui->function);
		tui->function = row->function;
		tui_open_pane(tui, PANE_CALLS);
	} else if (key == KEY_IS_BACKSPACE || key == KEY_IS_LEFT) {
		bool is_first = !tui->visited.count;
		tui->function = is_first ? tui->function : tui->visited.items[--tui->visited.count];
		tui_open_pane(tui, is_first ? PANE_FUNCTIONS : PANE_CALLS);
	} else {
		/* These are about the row under the cursor, and are handled with the common keys.
		 */
		if (row && (key == 'a' || key == 'f' || key == 'x'))
			tui->function = row->function;
		return false;
	}
	return true;
}

const struct pane calls_pane = {
	.title = "Callers",
	.hint = "Enter follow|Left back|a annotate|f focus|x hide",
	.build = build_calls,
	.draw = draw_calls,
	.key = calls_key,
};

static char *describe_thread(const struct tui *tui, const struct group *thread, uint64_t weight,
			     uint64_t whole)
{
	const struct profile *profile = tui->profile;
	const struct process *process = &profile->processes.items[thread->process];
	GString *line = g_string_new(NULL);
	g_string_printf(line, "%7s%10s  %-16s", format_share(share_of(weight, whole)).text,
			format_weight(profile, tui->event, (double)weight).text,
			profile_string(profile, thread->thread_name));
	if (thread->tid >= 0)
		g_string_append_printf(line, " %8d %8d  %s", thread->tid, process->pid,
				       profile_string(profile, process->name));
	return g_string_free(line, false);
}

/* A row's `id` is the tid, or if `kind` is set because there is none, the name's string. */
static void build_threads(struct tui *tui)
{
	CLEANUP(selection_deinit) struct selection selection;
	CLEANUP(call_tree_deinit) struct call_tree threads;
	tui_select(tui, &selection, false);
	call_tree_build(&threads, &selection, &(struct grouping){.by = BY_THREAD});
	tree_for_each_child (id, &threads.tree, 0) {
		const struct tree_node *node = &threads.tree.nodes[id];
		const struct group *thread =
			&threads.groups.items[threads.items.items[node->key].group];
		char *text =
			describe_thread(tui, thread, node->total.weight, selection.cost.weight);
		bool by_name = thread->tid < 0;
		vec_push(&tui->rows,
			 (struct row){.id = by_name ? thread->thread_name : (uint32_t)thread->tid,
				      .kind = by_name,
				      .text = text});
	}
}

static void draw_thread(struct tui *tui, const struct row *row, unsigned look)
{
	put_text(tui, look, row->text, screen_width(tui->screen));
}

static void draw_threads(struct tui *tui)
{
	put_heading(tui, "  Share            Thread                TID      PID  Process", false);
	draw_rows(tui, draw_thread);
}

static bool threads_key(struct tui *tui, int key)
{
	if (key != KEY_IS_ENTER || !tui->rows.count)
		return move_cursor(tui, key) || find_row(tui, key);
	const struct row *row = &tui->rows.items[tui->cursor];
	g_free(tui->thread);
	tui->thread = row->kind ? g_strdup(profile_string(tui->profile, row->id))
				: g_strdup_printf("%u", row->id);
	tui->function = 0;
	tui->pane = PANE_FUNCTIONS;
	tui_reload(tui);
	return true;
}

const struct pane threads_pane = {
	.title = "Threads",
	.hint = "Enter only this thread|Esc all threads",
	.build = build_threads,
	.draw = draw_threads,
	.key = threads_key,
};
