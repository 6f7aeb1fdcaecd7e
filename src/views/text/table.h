/* Rows of text in aligned columns, with names shortened until they fit the page. */
#pragma once

#include "views/text/page.h"

enum { TABLE_MOST_COLUMNS = 20 };

enum column_kind {
	COLUMN_NUMBER, /* to the right, and never shortened */
	COLUMN_TEXT,
	COLUMN_PATH,
	COLUMN_NAME, /* of a function */
};

struct column {
	const char *title;
	enum column_kind kind;
};

struct cell {
	const char *text;
	const char *before, *after; /* dim, and never shortened; either may be NULL */
	const char
		*longer_after; /* takes the place of `after` in a last column that has the room */
	enum style style;
};

/* Zero is empty. Add all columns, then the cells row by row. */
struct table {
	struct column columns[TABLE_MOST_COLUMNS];
	size_t column_count;
	VEC(struct cell) cells;
	struct arena arena;
};

void table_add_column(struct table *table, const char *title, enum column_kind kind);

/* Returns the cell, which lasts until the next. Its text is a copy. */
struct cell *table_add(struct table *table, enum style style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

struct cell *table_add_share(struct table *table, double share);

/* Leaves out columns whose cells are all empty. */
void table_print(const struct table *table, struct page *page);

void table_deinit(struct table *table);
