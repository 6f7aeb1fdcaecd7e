/* The panes that look into binaries: a function's annotated code, and data types. */
#include "analysis/names.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/annotate.h"
#include "views/tui/state.h"
#include "views/types.h"

enum { LISTED_GLOBALS = 20 };

/* Free with g_free. */
static uint32_t *chosen_samples(struct tui *tui, size_t *count)
{
	CLEANUP(selection_deinit) struct selection selection;
	tui_select(tui, &selection, true);
	sample_list samples = selection_samples(&selection);
	*count = samples.count;
	return samples.items;
}

/* Heaviest first, and then from the top. */
static int compare_heat(const struct row *a, const struct row *b)
{
	return cost_compare(a->self, b->self) ?: COMPARE(a, b);
}

/* The line with weight that is next after `from` (or before, if `step` is -1), or else NULL. */
static const struct row *next_by_heat(const struct tui *tui, const struct row *from, int step)
{
	const struct row *best = NULL;
	vec_for_each (row, &tui->rows)
		if (row->self.weight && (!from || step * compare_heat(row, from) > 0) &&
		    (!best || step * compare_heat(row, best) < 0))
			best = row;
	return best;
}

static void step_by_heat(struct tui *tui, const struct row *from, int step)
{
	const struct row *row = next_by_heat(tui, from, step) ?: next_by_heat(tui, NULL, step);
	tui->cursor = row ? (size_t)(row - tui->rows.items) : 0;
}

static void build_annotation(struct tui *tui)
{
	const struct view_lookups *lookups = &tui->options.lookups;
	if (!(tui->function = tui_function(tui)))
		return;
	size_t count;
	g_autofree uint32_t *samples = chosen_samples(tui, &count);
	g_autoptr(Annotation) annotation = NULL;
	struct kiln_error *error =
		lookups->annotate(lookups->context, tui->profile, samples, count,
				  tui_function_name(tui, tui->function), &annotation);
	if (error) {
		text_show_error(tui, error);
		return;
	}
	annotated_lines lines = {0};
	struct annotate_view view = {.sources = lookups->sources,
				     .no_assembly = tui->listing == LISTING_SOURCE,
				     .no_source = tui->listing == LISTING_CODE,
				     .whole = true,
				     .lines = &lines};
	struct page page;
	text_begin(tui, &page, screen_width(tui->screen));
	annotation_print(&page, annotation, &view);
	text_finish(tui, &page);
	for (size_t i = 0; i < MIN(lines.count, tui->rows.count); i++)
		if (lines.items[i].instruction != NO_INDEX || view.no_assembly)
			tui->rows.items[i].self.weight = lines.items[i].weight;
	vec_deinit(&lines);
	step_by_heat(tui, NULL, 1);
}

static void draw_annotation(struct tui *tui)
{
	text_draw(tui);
	if (tui->first_row)
		put_heading(tui, "  Self  Calls  (shares of this function)", false);
}

static bool annotation_key(struct tui *tui, int key)
{
	if ((key == 'n' || key == 'N') && !tui->search->len && tui->rows.count) {
		step_by_heat(tui, &tui->rows.items[tui->cursor], key == 'n' ? 1 : -1);
	} else if (key == 's') {
		tui->listing = (tui->listing + 1) % LISTINGS;
		tui_build_pane(tui);
	} else {
		return text_key(tui, key);
	}
	return true;
}

const struct pane annotation_pane = {
	.title = "Annotate",
	.hint = "n next hottest|s source or code|/ search|Esc back",
	.build = build_annotation,
	.draw = draw_annotation,
	.key = annotation_key,
	.is_slow = true,
};

static void print_ranked(struct page *page, double share, const char *name, const char *detail)
{
	page_share(page, share);
	page_spaces(page, 2);
	name_append_fitted(page->output.text, name, MAX(page->width * 2 / 3, 1));
	page_print(page, STYLE_DIM, "  %s\n", detail);
}

/* Row 0 is a heading, and row N is type N - 1. */
static void print_ranking(struct page *page, const struct type_report *report)
{
	page_print(page, STYLE_BOLD,
		   report->type_count ? " Share  Type\n" : "No sample has a type.\n");
	for (size_t i = 0; i < report->type_count; i++) {
		const struct hot_type *type = &report->types[i];
		g_autofree char *size = g_strdup_printf("%s B", format_count(type->size).text);
		print_ranked(page, share_of(type->heat.weight, report->weight), type->name, size);
	}
	page_end_line(page);
	if (report->global_count)
		page_print(page, STYLE_BOLD, " Share  Global variable\n");
	for (size_t i = 0; i < MIN(report->global_count, LISTED_GLOBALS); i++) {
		const struct hot_global *global = &report->globals[i];
		print_ranked(page, share_of(global->heat.weight, report->weight), global->name,
			     global->type_name);
	}
	if (report->global_count)
		page_end_line(page);
	types_print_misses(page, report);
}

static void build_types(struct tui *tui)
{
	const struct view_lookups *lookups = &tui->options.lookups;
	if (!tui->types) {
		size_t count;
		g_autofree uint32_t *samples = chosen_samples(tui, &count);
		struct kiln_error *error =
			lookups->types(lookups->context, tui->profile, samples, count, &tui->types);
		tui->type = ID_NONE;
		if (error) {
			text_show_error(tui, error);
			return;
		}
	}
	struct page page;
	text_begin(tui, &page, screen_width(tui->screen));
	if (tui->type == ID_NONE)
		print_ranking(&page, tui->types);
	else
		types_print_layout(&page, tui->types, &tui->types->types[tui->type], true);
	text_finish(tui, &page);
	tui->cursor = tui->type == ID_NONE && tui->types->type_count;
}

static bool types_key(struct tui *tui, int key)
{
	uint32_t shown = tui->type;
	bool is_back = key == KEY_IS_BACKSPACE || (key == KEY_IS_LEFT && !tui->first_column) ||
		       (key == KEY_IS_ESCAPE && !tui->search->len);
	if (tui->types && shown == ID_NONE && (key == KEY_IS_ENTER || key == KEY_IS_RIGHT)) {
		if (tui->cursor - 1 < tui->types->type_count) {
			tui->type = tui->cursor - 1;
			tui_build_pane(tui);
		}
	} else if (shown != ID_NONE && is_back) {
		tui->type = ID_NONE;
		tui_build_pane(tui);
		tui->cursor = shown + 1;
	} else {
		return text_key(tui, key);
	}
	return true;
}

const struct pane types_pane = {
	.title = "Types",
	.hint = "Enter layout|Esc back|/ search",
	.build = build_types,
	.draw = text_draw,
	.key = types_key,
	.is_slow = true,
};
