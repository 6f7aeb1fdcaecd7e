/* The frame around the panes, and the pieces that they draw with. */
#include "analysis/names.h"
#include "analysis/units.h"
#include "views/tui/state.h"

#include <stdio.h>

enum { LEAST_WIDTH = 30, LEAST_HEIGHT = 7, MODULE_WIDTH = 18, LEAST_WIDTH_FOR_MODULE = 72 };

int pane_height(const struct tui *tui)
{
	return screen_height(tui->screen) - PANE_MARGINS;
}

static int room_left(const struct tui *tui)
{
	return screen_width(tui->screen) - screen_column(tui->screen);
}

void put_text(struct tui *tui, unsigned look, const char *text, int width)
{
	text_append_fitted(g_string_truncate(tui->scratch, 0), text, MAX(width, 0));
	screen_put(tui->screen, look, tui->scratch->str);
}

static void put_right(struct tui *tui, unsigned look, const char *text, int width)
{
	screen_fill(tui->screen, look, screen_column(tui->screen) + width - (int)text_width(text));
	screen_put(tui->screen, look, text);
}

/* The cursor's row is one bar, without colours. */
static unsigned unless_selected(unsigned row_look, unsigned look)
{
	return row_look & LOOK_REVERSE ? row_look : look;
}

static double share_of_tree(const struct tui *tui, uint64_t weight)
{
	return share_of(weight, tui->calls.tree.nodes[0].total.weight);
}

void put_share(struct tui *tui, unsigned look, uint64_t weight)
{
	double share = share_of_tree(tui, weight);
	unsigned ink = share >= 0.1 ? INK_RED : share >= 0.02 ? INK_YELLOW : INK_PLAIN;
	put_right(tui, unless_selected(look, weight ? ink : LOOK_DIM),
		  weight ? format_share(share).text : "-", 7);
}

void put_amount(struct tui *tui, unsigned look, uint64_t weight)
{
	double amount = __builtin_round(share_of_tree(tui, weight) * (double)tui->cost.weight);
	put_right(tui, unless_selected(look, LOOK_DIM),
		  weight ? format_weight(tui->profile, tui->event, amount).text : "", 10);
}

static int module_column(const struct tui *tui)
{
	int width = screen_width(tui->screen);
	return width < LEAST_WIDTH_FOR_MODULE ? width : width - MODULE_WIDTH;
}

void put_function(struct tui *tui, unsigned look, uint32_t function, uint8_t marks)
{
	bool in_kernel = tui->profile->functions.items[function].flags & FUNCTION_KERNEL;
	const char *tag = marks == MARK_INLINED ? " (inlined)" : in_kernel ? " [k]" : "";
	unsigned ink = tui->matches && tui->matches[function] ? INK_MAGENTA | LOOK_BOLD
		       : in_kernel			      ? INK_CYAN
							      : INK_PLAIN;
	int room = module_column(tui) - 1 - screen_column(tui->screen) - (int)strlen(tag);
	name_append_fitted(g_string_truncate(tui->scratch, 0), tui_function_name(tui, function),
			   MAX(room, 1));
	screen_put(tui->screen, unless_selected(look, ink | look), tui->scratch->str);
	screen_put(tui->screen, unless_selected(look, LOOK_DIM), tag);
	screen_fill(tui->screen, look, module_column(tui));
	put_text(tui, unless_selected(look, LOOK_DIM), tui_module_name(tui, function),
		 room_left(tui));
}

void put_heading(struct tui *tui, const char *left, bool with_module)
{
	screen_move(tui->screen, PANE_TOP, 0);
	put_text(tui, LOOK_BOLD, left, module_column(tui));
	screen_fill(tui->screen, 0, module_column(tui));
	screen_put(tui->screen, LOOK_BOLD, with_module ? "Module" : "");
}

void draw_rows(struct tui *tui, void (*draw_row)(struct tui *, const struct row *, unsigned look))
{
	size_t height = pane_height(tui) - 1, count = tui->rows.count;
	if (tui->cursor + 1 < tui->first_row || tui->cursor > tui->first_row + height)
		tui->first_row = tui->cursor - MIN(tui->cursor, height / 2);
	tui->first_row = CLAMP(tui->first_row, MAX(tui->cursor + 1, height) - height, tui->cursor);
	tui->first_row = MIN(tui->first_row, MAX(count, height) - height);
	for (size_t i = tui->first_row; i < MIN(count, tui->first_row + height); i++) {
		unsigned look = i == tui->cursor ? LOOK_REVERSE : 0;
		screen_move(tui->screen, PANE_TOP + 1 + (int)(i - tui->first_row), 0);
		draw_row(tui, &tui->rows.items[i], look);
		if (look)
			screen_fill(tui->screen, look, screen_width(tui->screen));
	}
}

bool move_cursor(struct tui *tui, int key)
{
	size_t page = MAX(pane_height(tui) - 2, 1), last = MAX(tui->rows.count, 1) - 1;
	switch (key) {
	case KEY_IS_UP:
	case KEY_IS_PAGE_UP:
		tui->cursor -= MIN(tui->cursor, key == KEY_IS_UP ? 1 : page);
		return true;
	case KEY_IS_DOWN:
	case KEY_IS_PAGE_DOWN:
		tui->cursor = MIN(tui->cursor + (key == KEY_IS_DOWN ? 1 : page), last);
		return true;
	case KEY_IS_HOME:
	case KEY_IS_END:
		tui->cursor = key == KEY_IS_HOME ? 0 : last;
		return true;
	default:
		return false;
	}
}

static void describe_samples(const struct tui *tui, GString *out)
{
	const struct profile *profile = tui->profile;
	g_string_append_printf(out, " %s sample%s", format_count(tui->cost.samples).text,
			       tui->cost.samples == 1 ? "" : "s");
	if (tui->event == ID_NONE)
		return;
	const char *event = profile_string(profile, profile->events.items[tui->event].name);
	if (tui->cost.weight != tui->cost.samples)
		g_string_append_printf(
			out, ", %s",
			format_weight(profile, tui->event, (double)tui->cost.weight).text);
	if (strcmp(event, "samples") != 0)
		g_string_append_printf(out, " of %s", event);
	if (tui->thread_state)
		g_string_append_printf(out, ", %s", thread_state_name(tui->thread_state - 1));
	if (tui->options.live)
		g_string_append(out, tui->decays ? ", decaying" : ", no decay");
}

static void draw_title(struct tui *tui)
{
	int width = screen_width(tui->screen);
	g_autoptr(GString) summary = g_string_new(NULL);
	describe_samples(tui, summary);
	const char *state = tui->paused ? "paused" : tui->state;
	const char *command = profile_string(tui->profile, tui->profile->info.command);
	screen_move(tui->screen, 0, 0);
	screen_put(tui->screen, LOOK_REVERSE | LOOK_BOLD, " Kiln ");
	if (state) {
		g_autofree char *badge = g_strdup_printf(" %s ", state);
		screen_put(tui->screen, tui->paused ? INK_USER_2 : INK_JIT, badge);
	}
	screen_put(tui->screen, LOOK_REVERSE, " ");
	int summary_column = MAX(width - 1 - (int)summary->len, width / 3);
	put_text(tui, LOOK_REVERSE, *command ? command : tui->options.name,
		 summary_column - screen_column(tui->screen));
	screen_fill(tui->screen, LOOK_REVERSE, summary_column);
	put_text(tui, LOOK_REVERSE, summary->str, room_left(tui));
	screen_fill(tui->screen, LOOK_REVERSE, width);
}

static void draw_tabs(struct tui *tui, const struct pane *const *panes)
{
	bool narrow = screen_width(tui->screen) < 80;
	screen_move(tui->screen, 1, 0);
	for (enum pane_id id = 0; id < PANE_HELP; id++) {
		bool current = id == tui->pane, warns = id == PANE_NOTES && tui->note_count;
		char number[8];
		snprintf(number, sizeof number, "%d ", id + 1);
		unsigned look = current ? INK_USER : warns ? INK_YELLOW | LOOK_BOLD : INK_PLAIN;
		screen_put(tui->screen, current || id == tui->pane + 1 ? INK_USER : INK_PLAIN, " ");
		screen_put(tui->screen, current ? look : LOOK_DIM, number);
		screen_put(tui->screen, look | (current ? LOOK_BOLD : 0),
			   current || !narrow ? panes[id]->title : "");
		screen_put(tui->screen, look, warns ? "!" : "");
	}
	screen_put(tui->screen, INK_USER, tui->pane == PANE_NOTES ? " " : "");
}

/* The filters in force, and the selected function's name as far as it fits. */
static void draw_status(struct tui *tui)
{
	g_autoptr(GString) filters = g_string_new(NULL);
	if (tui->search->len)
		g_string_append_printf(filters, "[/%s: %s matched] ", tui->search->str,
				       format_share(share_of_tree(tui, tui->matched_weight)).text);
	if (tui->thread)
		g_string_append_printf(filters, "[thread %s] ", tui->thread);
	g_string_append(filters, tui->focus ? "[focused] " : "");
	g_string_append(filters, tui->ignore ? "[some hidden] " : "");
	g_string_append(filters, tui->no_inline ? "[inlines folded] " : "");
	screen_move(tui->screen, screen_height(tui->screen) - 2, 0);
	put_text(tui, INK_MAGENTA | LOOK_BOLD, filters->str, room_left(tui));

	uint32_t id = tui->pane == PANE_FLAME ? tui->function : tui_function(tui);
	if (!id || tui->pane > PANE_ANNOTATION)
		return;
	const struct function *function = &tui->profile->functions.items[id];
	name_append_fitted(g_string_truncate(tui->scratch, 0), tui_function_name(tui, id),
			   MAX(room_left(tui), 1));
	screen_put(tui->screen, LOOK_BOLD, tui->scratch->str);
	if (!function->file || room_left(tui) < LEAST_WIDTH / 2)
		return;
	g_autofree char *place =
		g_strdup_printf(function->line ? "%s:%u" : "%s",
				profile_string(tui->profile, function->file), function->line);
	path_append_fitted(g_string_assign(tui->scratch, "  "), place, room_left(tui) - 2);
	screen_put(tui->screen, LOOK_DIM, tui->scratch->str);
}

/* Hints are "KEY what", with a bar between two. */
static void draw_hints(struct tui *tui, const char *hint)
{
	g_autofree char *all = g_strconcat("? help|q quit|",
					   tui->options.live ? "p pause|w save|" : "", hint, NULL);
	g_auto(GStrv) hints = g_strsplit(all, "|", -1);
	for (char **item = hints; *item && (int)strlen(*item) <= room_left(tui); item++) {
		char *what = strchr(*item, ' ');
		*what++ = 0;
		screen_put(tui->screen, INK_CYAN | LOOK_BOLD, *item);
		screen_put(tui->screen, 0, " ");
		screen_put(tui->screen, LOOK_DIM, what);
		screen_put(tui->screen, 0, "  ");
	}
}

static void draw_bottom_line(struct tui *tui, const char *hint)
{
	screen_move(tui->screen, screen_height(tui->screen) - 1, 0);
	if (tui->typing) {
		screen_put(tui->screen, LOOK_BOLD, "Search: ");
		put_text(tui, 0, tui->search->str, room_left(tui) - 1);
		screen_put(tui->screen, LOOK_REVERSE, " ");
	} else if (tui->message->len) {
		put_text(tui, INK_YELLOW, tui->message->str, room_left(tui));
	} else {
		draw_hints(tui, hint);
	}
}

static const char *why_empty(const struct tui *tui)
{
	if (tui->thread || tui->focus || tui->ignore)
		return "No samples pass the filters. Esc clears them.";
	return tui->options.live ? "No samples yet." : "No samples.";
}

void tui_draw(struct tui *tui, const struct pane *const *panes)
{
	screen_clear(tui->screen);
	if (screen_width(tui->screen) < LEAST_WIDTH || screen_height(tui->screen) < LEAST_HEIGHT) {
		screen_move(tui->screen, 0, 0);
		screen_put(tui->screen, 0, "Too small");
	} else {
		draw_title(tui);
		draw_tabs(tui, panes);
		screen_move(tui->screen, PANE_TOP + 1, 1);
		if (tui->cost.samples || tui->pane >= PANE_THREADS)
			panes[tui->pane]->draw(tui);
		else
			screen_put(tui->screen, 0, why_empty(tui));
		draw_status(tui);
		draw_bottom_line(tui, panes[tui->pane]->hint);
	}
	screen_show(tui->screen);
}
