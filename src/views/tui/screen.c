#include "views/tui/screen.h"

#include "config.h"

#if HAVE_TUI

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <wchar.h>

enum { ESCAPE_DELAY_MS = 25 };

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};

struct screen {
	FILE *tty;
	SCREEN *curses;
	bool unicode, color;
	int row, column;
};

/* A signal handler has no other way to leave word. */
static volatile sig_atomic_t asked_to_end;

static void on_ending_signal(int number G_GNUC_UNUSED)
{
	asked_to_end = true;
}

static void set_up_colors(void)
{
	static const short fills[INKS][2] = {
		[INK_USER] = {215, COLOR_YELLOW},   [INK_USER_2] = {221, COLOR_YELLOW},
		[INK_USER_3] = {209, COLOR_YELLOW}, [INK_INLINED] = {223, COLOR_WHITE},
		[INK_KERNEL] = {117, COLOR_CYAN},   [INK_JIT] = {114, COLOR_GREEN},
		[INK_UNKNOWN] = {250, COLOR_WHITE}, [INK_MATCH] = {177, COLOR_MAGENTA},
	};
	start_color();
	use_default_colors();
	bool few = COLORS < 256;
	for (int ink = INK_RED; ink < INK_USER; ink++)
		init_pair((short)ink, (short)ink, -1);
	for (int ink = INK_USER; ink < INK_SELECTED; ink++)
		init_pair((short)ink, few ? COLOR_BLACK : 16, fills[ink][few]);
	init_pair(INK_SELECTED, few ? COLOR_WHITE : 231, few ? COLOR_BLUE : 26);
}

struct kiln_error *screen_open(struct screen **result)
{
	g_autofree struct screen *screen = g_new0(struct screen, 1);
	screen->tty = fopen("/dev/tty", "r+e");
	if (!screen->tty)
		return error_errno(errno, "the terminal UI needs a terminal: /dev/tty");
	setlocale(LC_CTYPE, "");
	screen->unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	/* Names are UTF-8 in any locale. */
	if (!screen->unicode)
		setlocale(LC_CTYPE, "C.UTF-8");
	screen->curses = newterm(NULL, screen->tty, screen->tty);
	if (!screen->curses || !tigetstr("cup")) {
		if (screen->curses)
			endwin();
		fclose(screen->tty);
		return error_new(KILN_ERROR_UNSUPPORTED,
				 "cannot draw on a terminal of type '%s'; try TERM=xterm-256color",
				 g_getenv("TERM") ?: "");
	}
	asked_to_end = false;
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
		sigaction(ending_signals[i], &(struct sigaction){.sa_handler = on_ending_signal},
			  NULL);
	raw();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	screen->color = has_colors() && !*(g_getenv("NO_COLOR") ?: "");
	if (screen->color)
		set_up_colors();
	*result = g_steal_pointer(&screen);
	return NULL;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->curses);
	fclose(screen->tty);
	/* The handlers before ours may be those of ncurses, which would use the deleted screen. */
	for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
		signal(ending_signals[i], SIG_DFL);
	signal(SIGTSTP, SIG_DFL);
	g_free(screen);
}

int screen_width(const struct screen *screen G_GNUC_UNUSED)
{
	return COLS;
}

int screen_height(const struct screen *screen G_GNUC_UNUSED)
{
	return LINES;
}

void screen_clear(struct screen *screen G_GNUC_UNUSED)
{
	erase();
}

void screen_show(struct screen *screen G_GNUC_UNUSED)
{
	refresh();
}

void screen_distrust(struct screen *screen G_GNUC_UNUSED)
{
	clearok(curscr, true);
}

static attr_t attributes(const struct screen *screen, unsigned look)
{
	unsigned ink = look & 0xff;
	attr_t plain = (look & LOOK_BOLD ? A_BOLD : 0) | (look & LOOK_DIM ? A_DIM : 0) |
		       (look & LOOK_REVERSE ? A_REVERSE : 0);
	if (screen->color)
		return plain | COLOR_PAIR(ink);
	if (ink == INK_SELECTED)
		return plain | A_REVERSE;
	return plain | (ink == INK_MATCH || ink == INK_MAGENTA ? A_UNDERLINE : 0);
}

void screen_put(struct screen *screen, unsigned look, const char *text)
{
	attrset(attributes(screen, look));
	for (const char *at = text; *at && screen->column < COLS; at = g_utf8_next_char(at)) {
		int width = wcwidth((wchar_t)g_utf8_get_char(at));
		bool fits = screen->column >= 0 && screen->column + abs(width) <= COLS;
		if (fits && move(screen->row, screen->column) == OK)
			addnstr(width < 0 ? "?" : at,
				width < 0 ? 1 : (int)(g_utf8_next_char(at) - at));
		screen->column += abs(width);
	}
}

static int translate(int key)
{
	static const int keys[][2] = {
		{KEY_UP, KEY_IS_UP},	     {KEY_DOWN, KEY_IS_DOWN},
		{KEY_LEFT, KEY_IS_LEFT},     {KEY_RIGHT, KEY_IS_RIGHT},
		{KEY_PPAGE, KEY_IS_PAGE_UP}, {KEY_NPAGE, KEY_IS_PAGE_DOWN},
		{KEY_HOME, KEY_IS_HOME},     {KEY_END, KEY_IS_END},
		{KEY_BTAB, KEY_IS_BACK_TAB}, {KEY_BACKSPACE, KEY_IS_BACKSPACE},
		{'\b', KEY_IS_BACKSPACE},    {KEY_ENTER, KEY_IS_ENTER},
		{'\r', KEY_IS_ENTER},	     {'C' - '@', KEY_IS_QUIT},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i][0] == key)
			return keys[i][1];
	if (key == 'Z' - '@')
		kill(0, SIGTSTP);
	if (key == 'L' - '@')
		clearok(curscr, true);
	return key > UINT8_MAX || key == 'Z' - '@' || key == 'L' - '@' ? KEY_IS_REDRAW : key;
}

int screen_read_key(struct screen *screen, const int *others, size_t count, int timeout_ms)
{
	struct pollfd fds[1 + MAX_OTHER_FDS] = {{.fd = fileno(screen->tty), .events = POLLIN}};
	for (size_t i = 0; i < count; i++)
		fds[1 + i] = (struct pollfd){.fd = others[i], .events = POLLIN};
	int key = getch();
	if (key == ERR && !asked_to_end) {
		poll(fds, 1 + count, timeout_ms);
		key = getch();
	}
	if (asked_to_end || fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		return KEY_IS_QUIT;
	return key == ERR ? KEY_IS_NONE : translate(key);
}

bool screen_has_unicode(const struct screen *screen)
{
	return screen->unicode;
}

void screen_move(struct screen *screen, int row, int column)
{
	screen->row = row;
	screen->column = column;
}

int screen_row(const struct screen *screen)
{
	return screen->row;
}

int screen_column(const struct screen *screen)
{
	return screen->column;
}

void screen_fill(struct screen *screen, unsigned look, int column)
{
	while (screen->column < MIN(column, COLS))
		screen_put(screen, look, " ");
}

#endif
