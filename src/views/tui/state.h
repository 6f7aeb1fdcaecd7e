/* What the parts of the terminal UI share. Each tab is a pane, which draws from `calls`. */
#pragma once

#include "analysis/call_tree.h"
#include "views/text/page.h"
#include "views/tui/screen.h"
#include "views/tui/tui.h"

/* The title bar and the tabs are above a pane; the selected function and the keys are below. */
enum { PANE_TOP = 2, PANE_MARGINS = 4 };

enum pane_id {
	PANE_FUNCTIONS,
	PANE_TREE,
	PANE_CALLS,
	PANE_FLAME,
	PANE_ANNOTATION,
	PANE_TYPES,
	PANE_THREADS,
	PANE_NOTES,
	PANE_HELP, /* has no tab */
	PANES,
};

struct pane {
	const char *title, *hint;
	/* Makes the rows, on entry and whenever the data or the search has changed. May be NULL. */
	void (*build)(struct tui *tui);
	void (*draw)(struct tui *tui);
	/* Whether the key was the pane's. */
	bool (*key)(struct tui *tui, int key);
	bool is_slow; /* so it is not built again while a live profile grows */
};

extern const struct pane functions_pane, tree_pane, calls_pane, flame_pane, annotation_pane,
	types_pane, threads_pane, notes_pane, help_pane;

/* A row of the pane in sight. What `id` is, and which other members count, is up to the pane. */
struct row {
	uint32_t id, function;
	struct cost self, total;
	uint8_t marks, kind;
	uint64_t trail_hash;
	char *text; /* owned */
};

typedef VEC(uint32_t) key_trail;

enum sort_order { SORT_SELF, SORT_TOTAL, SORT_NAME, SORT_MODULE, SORT_ORDERS };

enum listing { LISTING_BOTH, LISTING_SOURCE, LISTING_CODE, LISTINGS };

struct tui {
	struct tui_options options;
	struct screen *screen;
	const struct profile *profile;
	const char *state;
	GString *message, *scratch;
	bool needs_drawing;

	/* Which samples count. Strings are owned. */
	uint32_t event;	      /* or ID_NONE for the default */
	uint8_t thread_state; /* plus one; 0 is all */
	char *thread, *focus, *ignore;
	uint64_t from, now; /* of a live profile, on the samples' clock */
	bool paused, decays, no_inline, inverted;

	/* What follows from that. */
	struct call_tree calls;
	struct tree inverted_tree; /* made when first needed */
	struct cost cost;	   /* without decay */
	size_t note_count;

	GString *search;
	bool typing;
	bool *matches; /* by key of `calls`; NULL without a search */
	uint64_t matched_weight;

	enum pane_id pane, previous_pane;
	VEC(struct row) rows;
	size_t cursor, first_row;
	int first_column;
	ptrdiff_t call_offset; /* of the cursor from the function, in the calls pane */
	uint32_t function;     /* the selected one, or 0 */
	enum sort_order sort;
	key_trail node, zoom; /* the ways to the selected node and to the one zoomed into */
	struct id_map opened; /* by a trail's hash, whether the user opened or closed its node */
	key_trail visited;    /* the functions that the calls pane came from */
	enum listing listing;
	struct type_report *types;
	uint32_t type; /* the index of the one whose layout is shown, or ID_NONE */
};

/* data.c */

/* The samples that count, of all threads unless `one_thread`. Call selection_deinit. */
void tui_select(struct tui *tui, struct selection *selection, bool one_thread);
/* Works out `calls` and all that follows from it. */
void tui_load(struct tui *tui);
void tui_find_matches(struct tui *tui);
/* Whether the search finds a text. */
bool tui_search_finds(const struct tui *tui, const char *text);
const char *tui_function_name(const struct tui *tui, uint32_t function);
const char *tui_module_name(const struct tui *tui, uint32_t function);
/* The selected function, or else the one with the most self weight, or else 0. */
uint32_t tui_function(const struct tui *tui);
/* Top-down or inverted. */
const struct tree *tui_tree(struct tui *tui);
/* The node that a trail leads to, as far as the tree has it. */
uint32_t trail_find(const struct tree *tree, const key_trail *trail);
void trail_set(key_trail *trail, const struct tree *tree, uint32_t node);
void tui_select_node(struct tui *tui, uint32_t node);
/* Selects the next or previous node that the search finds, not counting those below another. */
void tui_select_match(struct tui *tui, bool backwards);

/* tui.c */

void tui_open_pane(struct tui *tui, enum pane_id pane);
void tui_build_pane(struct tui *tui);
/* After a change in which samples count. */
void tui_reload(struct tui *tui);

/* draw.c */

void tui_draw(struct tui *tui, const struct pane *const *panes);
int pane_height(const struct tui *tui);
/* Untrusted text, fitted into `width` columns. */
void put_text(struct tui *tui, unsigned look, const char *text, int width);
/* These take the look of their row. A share is 7 columns wide, an amount 10. */
void put_share(struct tui *tui, unsigned look, uint64_t weight);
void put_amount(struct tui *tui, unsigned look, uint64_t weight);
/* Fills the rest of the row: the name, and the module if there is room. */
void put_function(struct tui *tui, unsigned look, uint32_t function, uint8_t marks);
void put_heading(struct tui *tui, const char *left, bool with_module);
/* Draws the rows in sight below a line of heading, with the cursor among them. */
void draw_rows(struct tui *tui, void (*draw_row)(struct tui *, const struct row *, unsigned look));
/* Moves the cursor, if the key is for that. */
bool move_cursor(struct tui *tui, int key);

/* text.c */

/* Between these two, what a text view writes to `page` becomes rows. */
void text_begin(struct tui *tui, struct page *page, size_t width);
void text_finish(struct tui *tui, struct page *page);
/* Makes rows of `error`, and frees it. */
void text_show_error(struct tui *tui, struct kiln_error *error);
void text_draw(struct tui *tui);
bool text_key(struct tui *tui, int key);
/* For `n` and `N`: moves the cursor to the next or previous row whose text the search finds. */
bool find_row(struct tui *tui, int key);
