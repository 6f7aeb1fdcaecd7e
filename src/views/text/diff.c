#include "views/text/diff.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/text/table.h"

#include <math.h>

enum { USUAL_ROWS = 15, MOST_NOTES = 4 };

static const char *const side_names[] = {"before", "after"};

static struct number_text mean_text(const struct diff_view *view, struct pair pair, enum side side)
{
	return format_weight(view->profile, view->event,
			     pair_mean(&view->diff->yardstick, pair, side));
}

static double total_growth(const struct yardstick *yardstick)
{
	return pair_mean(yardstick, yardstick->whole, AFTER) /
		       pair_mean(yardstick, yardstick->whole, BEFORE) -
	       1;
}

static void print_sides(const struct diff_view *view, struct page *page)
{
	const struct yardstick *yardstick = &view->diff->yardstick;
	CLEANUP(table_deinit) struct table table = {0};
	static const enum column_kind kinds[] = {COLUMN_TEXT, COLUMN_NUMBER, COLUMN_NUMBER,
						 COLUMN_PATH};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		table_add_column(&table, "", kinds[i]);
	for (int side = 0; side < SIDES; side++) {
		table_add(&table, STYLE_BOLD, side == BEFORE ? "Before" : "After");
		table_add(&table, STYLE_PLAIN, "%s%s", mean_text(view, yardstick->whole, side).text,
			  yardstick->runs[side] > 1 ? " a run" : "");
		table_add(&table, STYLE_PLAIN, "%s samples",
			  format_count(yardstick->whole.side[side].samples).text);
		table_add(&table, STYLE_PLAIN, "%s", view->titles[side]);
	}
	table_print(&table, page);
	page_print(page, STYLE_BOLD, "Total   %s", format_growth(total_growth(yardstick)).text);
	page_print(page, STYLE_PLAIN, " %s\n",
		   profile_string(view->profile, view->profile->events.items[view->event].name));
	if (fabs(yardstick->scale - 1) < 0.005)
		return;
	g_autofree char *text = g_strdup_printf(
		"Most of the code moved alike, by %s, as with another machine, load or length of "
		"run. Changes below are beyond that; --absolute includes it.",
		format_growth(yardstick->scale - 1).text);
	page_end_line(page);
	page_wrap(page, STYLE_PLAIN, "", text);
}

static void print_functions(const struct diff_view *view, struct page *page,
			    const struct diff_function *functions, size_t count)
{
	const struct diff *diff = view->diff;
	CLEANUP(table_deinit) struct table table = {0};
	static const char *const titles[] = {"Change", "Of total", "Before", "After"};
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		table_add_column(&table, titles[i], COLUMN_NUMBER);
	table_add_column(&table, "Function", COLUMN_NAME);
	array_for_each (function, functions, count) {
		double excess = diff_excess(diff, function->judged);
		enum style style = !function->significant ? STYLE_PLAIN
				   : excess > 0		  ? STYLE_RED
							  : STYLE_GREEN;
		table_add(&table, style, "%s",
			  format_growth(diff_growth(diff, function->judged)).text);
		table_add(&table, style, "%+.1f%%",
			  excess / pair_mean(&diff->yardstick, diff->yardstick.whole, BEFORE) *
				  100);
		for (int side = 0; side < SIDES; side++)
			table_add(&table, STYLE_PLAIN, "%s",
				  mean_text(view, function->judged, side).text);
		table_add(&table, function->significant ? STYLE_BOLD : STYLE_PLAIN, "%s",
			  string_table_get(&diff->names, function->name))
			->after = function->with_callees ? " (in what it calls)" : NULL;
	}
	table_print(&table, page);
}

static void print_notes(const struct diff_view *view, struct page *page)
{
	size_t shown[SIDES] = {0};
	const char *last_remedy = NULL;
	if (view->notes.count)
		page_end_line(page);
	vec_for_each (entry, &view->notes) {
		if (++shown[entry->side] > MOST_NOTES)
			continue;
		g_autofree char *text = g_strdup_printf("%s: %s", entry->path, entry->note.message);
		page_wrap(page, STYLE_PLAIN, "! ", text);
		if (entry->note.remedy && g_strcmp0(entry->note.remedy, last_remedy) != 0)
			page_wrap(page, STYLE_DIM, "  ", entry->note.remedy);
		last_remedy = entry->note.remedy;
	}
	if (MAX(shown[BEFORE], shown[AFTER]) > MOST_NOTES)
		page_wrap(page, STYLE_PLAIN, "! ",
			  "There are more notes: see `kiln info` or --json.");
}

void diff_print(const struct diff_view *view, struct page *page)
{
	const struct diff *diff = view->diff;
	const struct diff_function *functions = diff->functions.items;
	size_t significant = 0, others = 0, most = view->most_rows ?: USUAL_ROWS;
	while (significant < diff->functions.count && functions[significant].significant)
		significant++;
	while (significant + others < diff->functions.count &&
	       pair_samples(functions[significant + others].judged))
		others++;
	print_sides(view, page);
	page_end_line(page);
	if (significant)
		page_print(page, STYLE_BOLD, "%zu %s changed by more than noise:\n", significant,
			   significant == 1 ? "function" : "functions");
	else
		page_print(page, STYLE_BOLD, "No function changed by more than noise.\n");
	print_functions(view, page, functions, significant);
	if (others) {
		page_end_line(page);
		page_print(page, STYLE_PLAIN, "%s\n",
			   significant ? "Within noise, or due to the above:"
				       : "The largest differences:");
		print_functions(view, page, functions + significant, MIN(others, most));
	}
	if (others > most)
		page_print(page, STYLE_DIM, "and %s more; --all shows them\n",
			   format_count(others - most).text);
	print_notes(view, page);
}

static void write_pair(struct json *json, const struct diff *diff, const char *prefix,
		       struct pair pair)
{
	for (int side = 0; side < SIDES; side++) {
		g_autofree char *key = g_strconcat(prefix, side_names[side], NULL);
		json_double(json, key, pair_mean(&diff->yardstick, pair, side));
	}
}

static void write_function(struct json *json, const struct diff *diff,
			   const struct diff_function *function)
{
	g_autofree char *name = g_strdup(string_table_get(&diff->names, function->name));
	if (function->marks & MARK_KERNEL)
		name[strlen(name) - strlen(KERNEL_SUFFIX)] = 0;
	json_begin_object(json, NULL);
	json_string(json, "name", name);
	json_bool(json, "kernel", function->marks & MARK_KERNEL);
	write_pair(json, diff, "", function->judged);
	json_bool(json, "significant", function->significant);
	json_double(json, "change", diff_growth(diff, function->judged));
	json_bool(json, "with_callees", function->with_callees);
	write_pair(json, diff, "self_", function->self);
	write_pair(json, diff, "total_", function->total);
	json_end_object(json);
}

void diff_write_json(const struct diff_view *view, struct output *output)
{
	const struct diff *diff = view->diff;
	const struct yardstick *yardstick = &diff->yardstick;
	struct json json = {output->text};
	json_begin_object(&json, NULL);
	json_text(&json, "event", view->profile, view->profile->events.items[view->event].name);
	json_text(&json, "unit", view->profile, view->profile->events.items[view->event].unit);
	json_begin_object(&json, "total");
	write_pair(&json, diff, "", yardstick->whole);
	json_double(&json, "change", total_growth(yardstick));
	json_end_object(&json);
	json_double(&json, "scale", yardstick->scale);
	json_begin_object(&json, "runs");
	for (int side = 0; side < SIDES; side++)
		json_uint(&json, side_names[side], yardstick->runs[side]);
	json_end_object(&json);
	json_begin_array(&json, "functions");
	for (size_t i = 0; i < MIN(diff->functions.count, view->most_rows ?: SIZE_MAX); i++) {
		write_function(&json, diff, &diff->functions.items[i]);
		output_flush_if_full(output);
	}
	json_end_array(&json);
	json_begin_array(&json, "notes");
	vec_for_each (entry, &view->notes) {
		json_begin_object(&json, NULL);
		json_string(&json, "file", entry->path);
		json_quality_note(&json, &entry->note);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	g_string_append_c(output->text, '\n');
}
