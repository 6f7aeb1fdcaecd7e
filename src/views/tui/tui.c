/* The UI's life, and the keys that work in every pane. */
#include "views/tui/state.h"

static const struct pane *const panes[PANES] = {
	&functions_pane, &tree_pane,	&calls_pane, &flame_pane, &annotation_pane,
	&types_pane,	 &threads_pane, &notes_pane, &help_pane,
};

struct kiln_error *tui_create(const struct tui_options *options, struct tui **result)
{
	struct screen *screen;
	TRY(screen_open(&screen));
	struct tui *tui = *result = g_new(struct tui, 1);
	*tui = (struct tui){
		.options = *options,
		.screen = screen,
		.message = g_string_new(NULL),
		.scratch = g_string_new(NULL),
		.search = g_string_new(NULL),
		.event = ID_NONE,
		.type = ID_NONE,
		.decays = options->half_life,
	};
	tui->options.half_life = options->half_life ?: DEFAULT_HALF_LIFE;
	return NULL;
}

static void clear_rows(struct tui *tui)
{
	vec_for_each (row, &tui->rows)
		g_free(row->text);
	tui->rows.count = 0;
}

static bool clear_filters(struct tui *tui)
{
	bool any = tui->thread || tui->focus || tui->ignore;
	g_clear_pointer(&tui->thread, g_free);
	g_clear_pointer(&tui->focus, g_free);
	g_clear_pointer(&tui->ignore, g_free);
	return any;
}

static void forget_functions(struct tui *tui)
{
	tui->function = 0;
	vec_deinit(&tui->node);
	vec_deinit(&tui->zoom);
	vec_deinit(&tui->visited);
	id_map_deinit(&tui->opened);
}

void tui_destroy(struct tui *tui)
{
	screen_close(tui->screen);
	clear_rows(tui);
	clear_filters(tui);
	forget_functions(tui);
	vec_deinit(&tui->rows);
	call_tree_deinit(&tui->calls);
	tree_deinit(&tui->inverted_tree);
	g_clear_pointer(&tui->types, type_report_destroy);
	g_string_free(tui->message, true);
	g_string_free(tui->scratch, true);
	g_string_free(tui->search, true);
	g_free(tui->matches);
	g_free(tui);
}

void tui_set_state(struct tui *tui, const char *state)
{
	tui->state = state;
	tui->needs_drawing = true;
}

void tui_say(struct tui *tui, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_string_vprintf(tui->message, format, arguments);
	va_end(arguments);
	g_strdelimit(tui->message->str, "\n", ' ');
	tui->needs_drawing = true;
}

void tui_build_pane(struct tui *tui)
{
	clear_rows(tui);
	if (panes[tui->pane]->build)
		panes[tui->pane]->build(tui);
	tui->cursor = MIN(tui->cursor, MAX(tui->rows.count, 1) - 1);
	tui->needs_drawing = true;
}

void tui_open_pane(struct tui *tui, enum pane_id pane)
{
	if (pane != tui->pane && tui->pane != PANE_HELP)
		tui->previous_pane = tui->pane;
	tui->pane = pane;
	tui->cursor = tui->first_row = 0;
	tui->call_offset = tui->first_column = 0;
	if (tui->options.live && pane != PANE_TYPES)
		g_clear_pointer(&tui->types, type_report_destroy);
	if (panes[pane]->is_slow) {
		clear_rows(tui);
		tui_say(tui, "Reading debug info...");
		tui_draw(tui, panes);
		g_string_truncate(tui->message, 0);
		/* The search for debug files may print its progress. */
		screen_distrust(tui->screen);
	}
	tui_build_pane(tui);
}

void tui_reload(struct tui *tui)
{
	g_clear_pointer(&tui->types, type_report_destroy);
	tui_load(tui);
	tui_build_pane(tui);
}

static bool is_held(const struct tui *tui)
{
	return tui->paused || panes[tui->pane]->is_slow;
}

void tui_show(struct tui *tui, const struct profile *profile)
{
	bool is_new = profile != tui->profile;
	if (!is_new && is_held(tui))
		return;
	if (is_new)
		forget_functions(tui);
	tui->profile = profile;
	tui->now = profile->info.end_time;
	tui_reload(tui);
}

static void search_changed(struct tui *tui)
{
	tui_find_matches(tui);
	if (tui->pane == PANE_FUNCTIONS)
		tui_build_pane(tui);
}

static void type_into_search(struct tui *tui, int key)
{
	GString *search = tui->search;
	tui->typing = key != KEY_IS_ENTER && key != KEY_IS_ESCAPE;
	if (key == KEY_IS_ESCAPE || key == 'U' - '@')
		g_string_truncate(search, 0);
	if (key == KEY_IS_BACKSPACE && search->len) {
		const char *last = g_utf8_find_prev_char(search->str, search->str + search->len);
		g_string_truncate(search, last ? last - search->str : 0);
	}
	if (key >= ' ' && key <= UINT8_MAX && key != KEY_IS_BACKSPACE)
		g_string_append_c(search, (char)key);
	search_changed(tui);
	if (key == KEY_IS_ENTER && search->len)
		panes[tui->pane]->key(tui, 'n');
}

/* Escape takes back one thing at a time. */
static void step_back(struct tui *tui)
{
	if (tui->search->len && tui->pane != PANE_HELP) {
		g_string_truncate(tui->search, 0);
		search_changed(tui);
	} else if (tui->pane == PANE_FLAME && tui->zoom.count) {
		tui->zoom.count = 0;
	} else if (tui->pane == PANE_HELP || tui->pane == PANE_ANNOTATION) {
		tui_open_pane(tui, tui->previous_pane);
	} else if (clear_filters(tui)) {
		tui_reload(tui);
	} else {
		tui->function = tui->node.count = 0;
		tui_open_pane(tui, tui->pane == PANE_CALLS ? PANE_FUNCTIONS : tui->pane);
	}
}

/* Adds the selected function to a pattern's choices. */
static void filter_by_function(struct tui *tui, char **pattern)
{
	uint32_t function = tui_function(tui);
	if (!function)
		return;
	g_autoptr(GString) joined = g_string_new(*pattern);
	g_string_append(joined, *pattern ? "|^" : "^");
	for (const char *at = tui_function_name(tui, function); *at; at++)
		g_string_append_printf(joined, "\\x%02x", (uint8_t)*at);
	g_free(*pattern);
	*pattern = g_strconcat(joined->str, "$", NULL);
	tui->function = pattern == &tui->focus ? function : 0;
	tui_reload(tui);
}

static bool change_samples(struct tui *tui, int key)
{
	const struct profile *profile = tui->profile;
	bool has_event = tui->event != ID_NONE, live = tui->options.live;
	if (key == 'e' && has_event) {
		tui->event = (tui->event + 1) % profile->events.count;
		tui->thread_state = 0;
	} else if (key == 'b' && has_event &&
		   profile->events.items[tui->event].flags & EVENT_WALL) {
		tui->thread_state = (tui->thread_state + 1) % (THREAD_STATES + 1);
	} else if (key == 'I') {
		tui->no_inline = !tui->no_inline;
	} else if (key == 'd' && live) {
		tui->decays = !tui->decays;
	} else if (key == 'r' && live) {
		tui->from = tui->now;
	} else {
		return false;
	}
	tui_reload(tui);
	return true;
}

static void handle_common_key(struct tui *tui, int key)
{
	if (key >= '1' && key < '1' + PANE_HELP) {
		tui_open_pane(tui, key - '1');
	} else if (key == KEY_IS_TAB || key == KEY_IS_BACK_TAB) {
		tui_open_pane(tui,
			      (tui->pane + (key == KEY_IS_TAB ? 1 : PANE_HELP - 1)) % PANE_HELP);
	} else if (key == '?') {
		tui_open_pane(tui, tui->pane == PANE_HELP ? tui->previous_pane : PANE_HELP);
	} else if (key == 'a' || key == 'c') {
		tui_open_pane(tui, key == 'a' ? PANE_ANNOTATION : PANE_CALLS);
	} else if (key == '/') {
		tui->typing = true;
		g_string_truncate(tui->search, 0);
		search_changed(tui);
	} else if (key == 'i' && (tui->pane == PANE_TREE || tui->pane == PANE_FLAME)) {
		tui->inverted = !tui->inverted;
		tui->node.count = tui->zoom.count = tui->function = 0;
		tui_open_pane(tui, tui->pane);
	} else if (key == 'f') {
		g_clear_pointer(&tui->focus, g_free);
		filter_by_function(tui, &tui->focus);
	} else if (key == 'x') {
		filter_by_function(tui, &tui->ignore);
	} else if (key == KEY_IS_ESCAPE) {
		step_back(tui);
	} else if ((key == 'p' || key == ' ') && tui->options.live) {
		tui->paused = !tui->paused;
	} else {
		change_samples(tui, key);
	}
}

static int without_vi_keys(int key)
{
	static const char letters[] = "kjhlgG";
	static const int keys[] = {KEY_IS_UP,	 KEY_IS_DOWN, KEY_IS_LEFT,
				   KEY_IS_RIGHT, KEY_IS_HOME, KEY_IS_END};
	const char *found = key > 0 && key <= UINT8_MAX ? strchr(letters, key) : NULL;
	return found ? keys[found - letters] : key;
}

static enum tui_request handle_key(struct tui *tui, int key)
{
	tui->needs_drawing = true;
	if (key == KEY_IS_REDRAW) {
		if (!panes[tui->pane]->is_slow)
			tui_build_pane(tui);
		return TUI_NOTHING;
	}
	g_string_truncate(tui->message, 0);
	if (key == KEY_IS_QUIT || (key == 'q' && !tui->typing))
		return TUI_QUIT;
	bool was_held = is_held(tui);
	if (tui->typing)
		type_into_search(tui, key);
	else if (key == 'w' && tui->options.live)
		return TUI_SAVE;
	else if (!panes[tui->pane]->key(tui, without_vi_keys(key)))
		handle_common_key(tui, key);
	return tui->options.live && was_held && !is_held(tui) ? TUI_REFRESH : TUI_NOTHING;
}

enum tui_request tui_step(struct tui *tui, const int *fds, size_t fd_count, int timeout_ms)
{
	if (tui->needs_drawing)
		tui_draw(tui, panes);
	tui->needs_drawing = false;
	int key = screen_read_key(tui->screen, fds, fd_count, timeout_ms);
	return key == KEY_IS_NONE ? TUI_NOTHING : handle_key(tui, key);
}
