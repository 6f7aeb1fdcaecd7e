/*
 * The terminal UI, on a finished profile or on one that grows. A build without ncursesw cannot link
 * it, so use it as `HAVE_TUI ? ... : tui_missing()`.
 */
#pragma once

#include "config.h"
#include "views/lookups.h"

#define DEFAULT_HALF_LIFE UINT64_C(3000000000)

struct tui;

struct tui_options {
	const char *name; /* the title of a profile that does not know its command */
	struct view_lookups lookups;
	bool live;	    /* offers pause, decay, reset and save */
	uint64_t half_life; /* nanoseconds in which a live sample loses half its weight; 0 is never
			     */
};

/* What only the caller can do. */
enum tui_request { TUI_NOTHING, TUI_QUIT, TUI_SAVE, TUI_REFRESH };

static inline struct kiln_error *tui_missing(void)
{
	return error_new(KILN_ERROR_UNSUPPORTED,
			 "this build has no terminal UI; build Kiln again with ncursesw installed");
}

/* Takes over the terminal until tui_destroy. */
MUST_USE struct kiln_error *tui_create(const struct tui_options *options, struct tui **tui);
void tui_destroy(struct tui *tui);
typedef struct tui Tui;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tui, tui_destroy)

/*
 * Shows `profile`, which is borrowed and may grow, as it is now, unless the user has paused. Its
 * samples so far must be symbolized. Another profile than the last one starts afresh.
 */
void tui_show(struct tui *tui, const struct profile *profile);

/* A word or two for the title bar, which is not copied. */
void tui_set_state(struct tui *tui, const char *state);

/* A message for the bottom line, until the next key. */
void tui_say(struct tui *tui, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Draws, and handles keys until the time is over or one of up to two `fds` is readable. */
enum tui_request tui_step(struct tui *tui, const int *fds, size_t fd_count, int timeout_ms);
