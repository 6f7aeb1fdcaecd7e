#include "views/text/table.h"

#include "analysis/names.h"
#include "analysis/units.h"
#include "base/escape.h"

enum { GAP = 2, LEAST_WIDTH = 10, MOST_PADDING = 100 };

void table_add_column(struct table *table, const char *title, enum column_kind kind)
{
	g_assert(table->column_count < TABLE_MOST_COLUMNS);
	table->columns[table->column_count++] = (struct column){title, kind};
}

struct cell *table_add(struct table *table, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	vec_push(&table->cells, (struct cell){.text = arena_copy(&table->arena, text, strlen(text)),
					      .style = style});
	return vec_last(&table->cells);
}

struct cell *table_add_share(struct table *table, double share)
{
	return table_add(table, share_style(share), "%*s", SHARE_WIDTH,
			 share > 0 ? format_share(share).text : "-");
}

static size_t trimmings_width(const struct cell *cell)
{
	return text_width(cell->before ?: "") + text_width(cell->after ?: "");
}

static void measure(const struct table *table, size_t *widths)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct cell *cell = &table->cells.items[i];
		size_t column = i % table->column_count;
		escape_text(g_string_truncate(safe, 0), cell->text);
		size_t width = text_width(safe->str) + trimmings_width(cell);
		if (width)
			widths[column] = MAX(MAX(widths[column], width),
					     text_width(table->columns[column].title));
	}
}

/* Takes from the widest column, where names, which say the most, count as a third as wide. */
static void shrink(const struct table *table, size_t *widths, size_t page_width)
{
	size_t total = 0;
	for (size_t i = 0; i < table->column_count; i++) {
		widths[i] = MIN(widths[i], page_width);
		total += widths[i] ? widths[i] + GAP : 0;
	}
	for (; total > page_width + GAP; total--) {
		size_t *widest = NULL, most = 0;
		for (size_t i = 0; i < table->column_count; i++) {
			size_t claim = widths[i] * (table->columns[i].kind == COLUMN_NAME ? 1 : 3);
			if (table->columns[i].kind != COLUMN_NUMBER && widths[i] > LEAST_WIDTH &&
			    claim > most) {
				most = claim;
				widest = &widths[i];
			}
		}
		if (!widest)
			return;
		--*widest;
	}
}

static void print_cell(struct page *page, const struct cell *cell, enum column_kind kind,
		       size_t width)
{
	size_t (*const fitters[])(GString *, const char *, size_t) = {
		text_append_fitted, text_append_fitted, path_append_fitted, name_append_fitted};
	size_t used = trimmings_width(cell), room = MAX(width, used + LEAST_WIDTH) - used;
	if (page->width == PAGE_UNLIMITED)
		width = MIN(width, MOST_PADDING);
	if (kind == COLUMN_NUMBER)
		page_spaces(page, width - MIN(width, text_width(cell->text) + used));
	page_print(page, STYLE_DIM, "%s", cell->before ?: "");
	if (cell->style && *cell->text)
		page_style(page, cell->style);
	used += fitters[kind](page->output.text, cell->text, room);
	if (cell->style && *cell->text)
		page_style(page, STYLE_PLAIN);
	page_print(page, STYLE_DIM, "%s", cell->after ?: "");
	page_spaces(page, GAP + (kind == COLUMN_NUMBER ? 0 : width - MIN(width, used)));
}

static void print_row(const struct table *table, struct page *page, const struct cell *cells,
		      const size_t *widths)
{
	size_t start = 0, last = table->column_count - 1;
	for (size_t i = 0; i < last; i++) {
		if (widths[i])
			print_cell(page, &cells[i], table->columns[i].kind, widths[i]);
		start += widths[i] ? widths[i] + GAP : 0;
	}
	struct cell cell = cells[last];
	size_t width = widths[last], room = MAX(page->width, start) - start;
	if (cell.longer_after &&
	    room >= text_width(cell.longer_after) + name_least_width(cell.text)) {
		cell.after = cell.longer_after;
		width = room;
	}
	if (width)
		print_cell(page, &cell, table->columns[last].kind, width);
	page_end_line(page);
}

void table_print(const struct table *table, struct page *page)
{
	size_t widths[TABLE_MOST_COLUMNS] = {0};
	measure(table, widths);
	shrink(table, widths, page->width);
	struct cell titles[TABLE_MOST_COLUMNS];
	bool has_titles = false;
	for (size_t i = 0; i < table->column_count; i++) {
		titles[i] = (struct cell){.text = table->columns[i].title, .style = STYLE_BOLD};
		has_titles |= *titles[i].text != 0;
	}
	if (has_titles && table->cells.count)
		print_row(table, page, titles, widths);
	for (size_t i = 0; i < table->cells.count && !page->output.errnum; i += table->column_count)
		print_row(table, page, &table->cells.items[i], widths);
}

void table_deinit(struct table *table)
{
	vec_deinit(&table->cells);
	arena_deinit(&table->arena);
}
