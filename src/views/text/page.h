/* A page of text for a terminal or a pipe, and the pieces that all text views draw with. */
#pragma once

#include "analysis/quality.h"
#include "base/json.h"
#include "base/output.h"

struct page {
	struct output output; /* append to `output.text` */
	size_t width;	      /* columns to fit names into; PAGE_UNLIMITED for whole names */
	size_t height;	      /* lines of the terminal, or 0 if there is none */
	bool color;
	bool unicode; /* lines and bars may be drawn with more than ASCII */
};

enum { PAGE_UNLIMITED = 1 << 30 };

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_MAGENTA,
	STYLE_CYAN,
};

/* Holds until the next call. Does nothing without colour. */
void page_style(struct page *page, enum style style);

/* Appends formatted text in a style. It is escaped, but for line breaks in `format`'s end. */
void page_print(struct page *page, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* A paragraph, broken at spaces. Its later lines are indented by the width of `first`. */
void page_wrap(struct page *page, enum style style, const char *first, const char *text);

void page_spaces(struct page *page, size_t count);

/* Ends the line, without trailing spaces. */
void page_end_line(struct page *page);

/* A share in SHARE_WIDTH columns, coloured by its size. Nothing is a dim dash. */
enum { SHARE_WIDTH = 6 };
void page_share(struct page *page, double share);
enum style share_style(double share);

/* The line or two that say what was recorded and how much of it is selected. */
void page_heading(struct page *page, const struct selection *selection);

/* The quality notes with their remedies. Returns how many there are. */
size_t page_warnings(struct page *page, const struct selection *selection);

/* The same, or a line that says that there are none. */
void page_quality(struct page *page, const struct selection *selection);

/* The same as the member "notes" of the open object. */
void json_quality(struct json *json, const struct selection *selection);

/* The members of one note. */
void json_quality_note(struct json *json, const struct quality_note *note);

/* A string of the profile, or null if it is empty. */
void json_text(struct json *json, const char *key, const struct profile *profile, uint32_t id);
