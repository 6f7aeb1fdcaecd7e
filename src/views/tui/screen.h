/* The terminal: cells out, keys in. This is all of the UI that knows ncurses. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Other keys are their byte. */
enum key {
	KEY_IS_NONE = -1,
	KEY_IS_TAB = '\t',
	KEY_IS_ENTER = '\n',
	KEY_IS_ESCAPE = 27,
	KEY_IS_BACKSPACE = 127,
};

enum special_key {
	KEY_IS_UP = 256,
	KEY_IS_DOWN,
	KEY_IS_LEFT,
	KEY_IS_RIGHT,
	KEY_IS_PAGE_UP,
	KEY_IS_PAGE_DOWN,
	KEY_IS_HOME,
	KEY_IS_END,
	KEY_IS_BACK_TAB,
	KEY_IS_REDRAW, /* the size has changed, or the like */
	KEY_IS_QUIT,   /* Ctrl-C, a signal to end, or the loss of the terminal */
};

/* A look is one ink and any of the flags. */
enum ink {
	INK_PLAIN,
	/* In the order of the terminal's own colours. */
	INK_RED,
	INK_GREEN,
	INK_YELLOW,
	INK_BLUE,
	INK_MAGENTA,
	INK_CYAN,
	/* Filled, for the flame graph. */
	INK_USER,
	INK_USER_2,
	INK_USER_3,
	INK_INLINED,
	INK_KERNEL,
	INK_JIT,
	INK_UNKNOWN,
	INK_MATCH,
	INK_SELECTED,
	INKS,
};

enum look_flag {
	LOOK_BOLD = 1 << 8,
	LOOK_DIM = 1 << 9,
	LOOK_REVERSE = 1 << 10,
};

struct screen;

/* Takes over the controlling terminal, whatever standard input and output are. */
MUST_USE struct kiln_error *screen_open(struct screen **screen);

/* Gives the terminal back as it was. Accepts NULL. */
void screen_close(struct screen *screen);

int screen_width(const struct screen *screen);
int screen_height(const struct screen *screen);
bool screen_has_unicode(const struct screen *screen);

void screen_clear(struct screen *screen);
void screen_move(struct screen *screen, int row, int column);
int screen_row(const struct screen *screen);
int screen_column(const struct screen *screen);

/* `text` is UTF-8 without control characters. What passes an edge is left out. */
void screen_put(struct screen *screen, unsigned look, const char *text);

/* Spaces, up to `column`. */
void screen_fill(struct screen *screen, unsigned look, int column);

/* Sends what has changed to the terminal. */
void screen_show(struct screen *screen);

/* Makes the next screen_show send every cell, as something else may have written there. */
void screen_distrust(struct screen *screen);

enum { MAX_OTHER_FDS = 2 };

/* An enum key or a byte; KEY_IS_NONE if the time is over or one of `others` is readable. */
int screen_read_key(struct screen *screen, const int *others, size_t count, int timeout_ms);
