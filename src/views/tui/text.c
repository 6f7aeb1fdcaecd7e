/* Panes that scroll the lines of a text view, and the simplest two: notes and help. */
#include "base/cleanup.h"
#include "views/tui/state.h"

enum { SIDE_STEP = 16 };

void text_begin(struct tui *tui, struct page *page, size_t width)
{
	*page = (struct page){
		.width = width, .color = true, .unicode = screen_has_unicode(tui->screen)};
	output_init(&page->output, -1);
}

void text_finish(struct tui *tui, struct page *page)
{
	for (const char *line = page->output.text->str, *end; *line; line = end + (*end != 0)) {
		end = strchrnul(line, '\n');
		vec_push(&tui->rows, (struct row){.text = g_strndup(line, end - line)});
	}
	output_deinit(&page->output);
}

void text_show_error(struct tui *tui, struct kiln_error *error)
{
	struct page page;
	text_begin(tui, &page, screen_width(tui->screen));
	g_auto(GStrv) lines = g_strsplit(kiln_error_message(error), "\n", -1);
	for (char **line = lines; *line; line++)
		page_wrap(&page, STYLE_YELLOW, "", *line);
	text_finish(tui, &page);
	kiln_error_free(error);
}

/*
 * Sets `piece` to the text up to the next of page_style's codes, which are all that a page's lines
 * hold besides text. Returns what follows, or NULL at the end.
 */
static const char *next_piece(const char *at, GString *piece, unsigned *look)
{
	while (*at == '\033') {
		char *end = (char *)at + 1;
		while (*end == '[' || *end == ';') {
			long code = strtol(end + 1, &end, 10);
			*look = code == 1		 ? LOOK_BOLD
				: code == 2		 ? LOOK_DIM
				: code > 30 && code < 37 ? (unsigned)code - 30
							 : INK_PLAIN;
		}
		at = end + (*end != 0);
	}
	size_t size = strcspn(at, "\033");
	g_string_append_len(g_string_truncate(piece, 0), at, (gssize)size);
	return size ? at + size : NULL;
}

static bool row_matches(struct tui *tui, const struct row *row)
{
	g_autoptr(GString) plain = g_string_new(NULL);
	unsigned look = 0;
	for (const char *at = row->text; (at = next_piece(at, tui->scratch, &look));)
		g_string_append(plain, tui->scratch->str);
	return tui_search_finds(tui, plain->str);
}

bool find_row(struct tui *tui, int key)
{
	size_t count = tui->rows.count;
	if ((key != 'n' && key != 'N') || !tui->search->len)
		return false;
	for (size_t step = 1; step <= count; step++) {
		size_t row = (tui->cursor + (key == 'n' ? step : count - step)) % count;
		if (row_matches(tui, &tui->rows.items[row])) {
			tui->cursor = row;
			return true;
		}
	}
	tui_say(tui, "Not found");
	return true;
}

static void draw_line(struct tui *tui, const struct row *row, unsigned row_look)
{
	screen_move(tui->screen, screen_row(tui->screen), -tui->first_column);
	unsigned look = 0;
	for (const char *at = row->text; (at = next_piece(at, tui->scratch, &look));)
		screen_put(tui->screen, row_look ?: look, tui->scratch->str);
}

void text_draw(struct tui *tui)
{
	draw_rows(tui, draw_line);
}

/* For text without a cursor, where `cursor` is the first line in sight. */
static void draw_prose(struct tui *tui)
{
	size_t height = pane_height(tui) - 1;
	tui->cursor = MIN(tui->cursor, MAX(tui->rows.count, height) - height);
	for (size_t i = 0; i < height && tui->cursor + i < tui->rows.count; i++) {
		screen_move(tui->screen, PANE_TOP + 1 + (int)i, 0);
		draw_line(tui, &tui->rows.items[tui->cursor + i], 0);
	}
}

bool text_key(struct tui *tui, int key)
{
	if (key != KEY_IS_LEFT && key != KEY_IS_RIGHT)
		return move_cursor(tui, key) || find_row(tui, key);
	tui->first_column =
		MAX(tui->first_column + (key == KEY_IS_LEFT ? -SIDE_STEP : SIDE_STEP), 0);
	return true;
}

static void build_notes(struct tui *tui)
{
	CLEANUP(selection_deinit) struct selection selection;
	tui_select(tui, &selection, true);
	struct page page;
	text_begin(tui, &page, screen_width(tui->screen));
	page_heading(&page, &selection);
	page_end_line(&page);
	page_quality(&page, &selection);
	text_finish(tui, &page);
}

const struct pane notes_pane = {
	.title = "Notes",
	.hint = "Arrows scroll",
	.build = build_notes,
	.draw = draw_prose,
	.key = text_key,
};

static void build_help(struct tui *tui)
{
	static const struct {
		const char *key, *text;
		bool live;
	} keys[] = {
		{"p, Space", "pause or go on; recording continues", true},
		{"d, r", "turn decay off or on; start again from now", true},
		{"w", "save the recording", true},
		{"1-8, Tab", "switch view"},
		{"arrows, hjkl", "move; also PgUp, PgDn, Home and End"},
		{"Enter", "open, follow or zoom in; Backspace goes back"},
		{"/", "search for text or a regex; n and N go to the next and previous"},
		{"a, c", "annotate the selected function; its callers and callees"},
		{"f, x", "keep only the stacks that have it; drop them"},
		{"Esc", "clear the search, the zoom, then the filters"},
		{"s", "sort the functions; in an annotation, source, machine code or both"},
		{"i", "invert the tree and the flame graph"},
		{"*", "open all below a node of the tree"},
		{"I", "fold inlined functions into their callers, or show them"},
		{"e", "next event"},
		{"b", "wall-clock profiles: running, runnable, blocked or all"},
		{"q, Ctrl-C", "quit"},
	};
	struct page page;
	text_begin(tui, &page, PAGE_UNLIMITED);
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
		if (keys[i].live && !tui->options.live)
			continue;
		page_print(&page, STYLE_CYAN, "%13s  ", keys[i].key);
		page_print(&page, STYLE_PLAIN, "%s\n", keys[i].text);
	}
	text_finish(tui, &page);
}

const struct pane help_pane = {
	.title = "Help",
	.hint = "Esc back",
	.build = build_help,
	.draw = draw_prose,
	.key = text_key,
};
