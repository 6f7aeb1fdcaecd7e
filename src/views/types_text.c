#include "analysis/names.h"
#include "analysis/units.h"
#include "views/types.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_SITES = 3, COLD_CONTEXT = 1, SHORT_LAYOUT = 16, MAX_NAME_COLUMN = 40 };

static void print_heat(struct page *page, const struct heat *heat, uint64_t whole)
{
	page_share(page, share_of(heat->weight, whole));
	for (int kind = 0; kind < ACCESS_KINDS; kind++) {
		page_spaces(page, 1);
		page_share(page, share_of(heat->access_weight[kind], whole));
	}
}

enum { HEAT_WIDTH = 4 * SHARE_WIDTH + 3 };
static const char heat_heading[] = " Share  Loads Stores Atomic";

static size_t room(const struct page *page, size_t used)
{
	return page->width > used + 16 ? page->width - used : 16;
}

static const struct layout_row *hottest_row(const struct hot_type *type)
{
	const struct layout_row *best = NULL;
	for (size_t i = 0; i < type->row_count; i++)
		if (type->rows[i].heat.weight > (best ? best->heat.weight : 0))
			best = &type->rows[i];
	return best;
}

static void print_name(struct page *page, const char *name, size_t column)
{
	size_t used = name_append_fitted(page->output.text, name, room(page, HEAT_WIDTH + 32));
	page_spaces(page, 2 + (column > used ? column - used : 0));
}

static size_t widen(size_t column, const char *name)
{
	return MAX(column, MIN(strlen(name), MAX_NAME_COLUMN));
}

static void print_more(struct page *page, size_t count, size_t limit)
{
	if (count > limit)
		page_print(page, STYLE_DIM, "%*s and %zu more\n", HEAT_WIDTH + 11, "...",
			   count - limit);
	page_end_line(page);
}

static void print_types(struct page *page, const struct type_report *report, size_t limit)
{
	const struct hot_type *end = report->types + MIN(limit, report->type_count);
	size_t column = strlen("Type");
	for (const struct hot_type *type = report->types; type < end; type++)
		column = widen(column, type->name);
	page_print(page, STYLE_BOLD, "%s %10s  %-*s  Hottest field\n", heat_heading, "Size",
		   (int)column, "Type");
	for (const struct hot_type *type = report->types; type < end; type++) {
		print_heat(page, &type->heat, report->weight);
		page_print(page, STYLE_PLAIN, " %10" PRIu64 "  ", type->size);
		print_name(page, type->name, column);
		const struct layout_row *row = hottest_row(type);
		if (row)
			name_append_fitted(page->output.text, row->path,
					   room(page, HEAT_WIDTH + 15 + column));
		page_end_line(page);
	}
	print_more(page, report->type_count, limit);
}

static void print_globals(struct page *page, const struct type_report *report, size_t limit)
{
	const struct hot_global *end = report->globals + MIN(limit, report->global_count);
	size_t column = strlen("Global");
	for (const struct hot_global *global = report->globals; global < end; global++)
		column = widen(column, global->name);
	page_print(page, STYLE_BOLD, "%s %10s  %-*s  Type\n", heat_heading, "Size", (int)column,
		   "Global");
	for (const struct hot_global *global = report->globals; global < end; global++) {
		print_heat(page, &global->heat, report->weight);
		page_print(page, STYLE_PLAIN, " %10" PRIu64 "  ", global->size);
		print_name(page, global->name, column);
		name_append_fitted(page->output.text, global->type_name,
				   room(page, HEAT_WIDTH + 15 + column));
		page_print(page, STYLE_DIM, "%s\n", global->thread_local ? " (thread-local)" : "");
	}
	print_more(page, report->global_count, limit);
}

void types_print_summary(struct page *page, const struct type_report *report, size_t limit)
{
	if (report->type_count)
		print_types(page, report, limit);
	else
		page_print(page, STYLE_PLAIN, "No sample has a type.\n\n");
	if (report->global_count)
		print_globals(page, report, limit);
}

void types_print_misses(struct page *page, const struct type_report *report)
{
	uint64_t missed = 0;
	for (int reason = 0; reason < MISS_REASONS; reason++)
		missed += report->missed[reason].weight;
	page_print(page, STYLE_BOLD, "Not attributed: %s\n",
		   format_share(share_of(missed, report->weight)).text);
	for (int reason = 0; reason < MISS_REASONS; reason++)
		if (report->missed[reason].samples)
			page_print(page, STYLE_PLAIN, "%*s  %s\n", SHARE_WIDTH,
				   format_share(
					   share_of(report->missed[reason].weight, report->weight))
					   .text,
				   miss_reason_text(reason));
	if (report->cross_checked)
		page_print(page, STYLE_DIM,
			   "Data addresses confirm the field for %s of %s samples.\n",
			   format_count(report->cross_check_agreed).text,
			   format_count(report->cross_checked).text);
}

static void print_sites(struct page *page, const struct layout_row *row, uint64_t whole,
			size_t limit)
{
	for (size_t i = 0; i < MIN(row->site_count, limit); i++) {
		const struct field_site *site = &row->sites[i];
		const char *slash = strrchr(site->file, '/');
		page_spaces(page, HEAT_WIDTH + 18);
		page_print(page, STYLE_DIM, "%*s %s:%u in ", SHARE_WIDTH,
			   format_share(share_of(site->heat.weight, whole)).text,
			   slash ? slash + 1 : site->file, site->line);
		page_style(page, STYLE_DIM);
		name_append_fitted(page->output.text, site->function, room(page, HEAT_WIDTH + 48));
		page_style(page, STYLE_PLAIN);
		page_end_line(page);
	}
}

static void print_row(struct page *page, const struct layout_row *row, uint64_t whole,
		      size_t column)
{
	if (row->heat.samples)
		print_heat(page, &row->heat, whole);
	else
		page_spaces(page, HEAT_WIDTH);
	char offset[32], size[32];
	snprintf(offset, sizeof offset, row->bit_size ? "%" PRIu64 ":%u" : "%" PRIu64, row->offset,
		 row->bit_offset);
	snprintf(size, sizeof size, row->bit_size ? ":%" PRIu64 : "%" PRIu64,
		 row->bit_size ?: row->size);
	page_print(page, row->heat.samples ? STYLE_PLAIN : STYLE_DIM, " %7s %6s  ", offset, size);
	if (row->is_hole) {
		page_print(page, STYLE_YELLOW, "(hole)\n");
		return;
	}
	print_name(page, row->path, column);
	page_style(page, STYLE_DIM);
	name_append_fitted(page->output.text, row->type_name, room(page, HEAT_WIDTH + 19 + column));
	page_style(page, STYLE_PLAIN);
	page_end_line(page);
}

static bool is_near_heat(const struct hot_type *type, size_t index)
{
	for (size_t i = index - MIN(index, COLD_CONTEXT);
	     i <= index + COLD_CONTEXT && i < type->row_count; i++)
		if (type->rows[i].heat.samples)
			return true;
	return false;
}

static void print_title(struct page *page, const struct type_report *report,
			const struct hot_type *type)
{
	page_style(page, STYLE_BOLD);
	g_string_append_printf(page->output.text, "%s%s", type->keyword, *type->keyword ? " " : "");
	name_append_fitted(page->output.text, type->name, room(page, 40));
	page_style(page, STYLE_PLAIN);
	page_print(page, STYLE_PLAIN, ": %" PRIu64 " bytes, %s of the profile\n", type->size,
		   format_share(share_of(type->heat.weight, report->weight)).text);
	if (*type->file)
		page_print(page, STYLE_DIM, "%s:%u in %s\n", type->file, type->line, type->module);
}

void types_print_layout(struct page *page, const struct type_report *report,
			const struct hot_type *type, bool whole)
{
	print_title(page, report, type);
	bool shows_all = whole || type->row_count <= SHORT_LAYOUT;
	size_t column = strlen("Field"), skipped = 0;
	uint64_t in_fields = 0, line = 0;
	for (size_t i = 0; i < type->row_count; i++)
		if (shows_all || is_near_heat(type, i))
			column = widen(column, type->rows[i].path);
	if (type->row_count)
		page_print(page, STYLE_BOLD, "%s  Offset   Size  Field\n", heat_heading);
	for (size_t i = 0; i <= type->row_count; i++) {
		if (i < type->row_count && !shows_all && !is_near_heat(type, i)) {
			skipped++;
			continue;
		}
		if (skipped)
			page_print(page, STYLE_DIM, "%*s %zu without samples\n", HEAT_WIDTH + 20,
				   "...", skipped);
		skipped = 0;
		if (i == type->row_count)
			break;
		const struct layout_row *row = &type->rows[i];
		if (row->offset / CACHE_LINE_SIZE > line)
			page_print(page, STYLE_CYAN, "%*s cache line %" PRIu64 "\n",
				   HEAT_WIDTH + 16,
				   page->unicode ? "                             ──────────────"
						 : "--------------",
				   line = row->offset / CACHE_LINE_SIZE);
		print_row(page, row, type->heat.weight, column);
		print_sites(page, row, type->heat.weight, whole ? SIZE_MAX : MAX_SITES);
		in_fields += row->heat.weight;
	}
	if (type->row_count && in_fields < type->heat.weight)
		page_print(page, STYLE_DIM, "%*s  in bytes that several fields share\n",
			   SHARE_WIDTH,
			   format_share(1 - share_of(in_fields, type->heat.weight)).text);
	for (size_t i = 0; i < type->finding_count; i++)
		page_wrap(page, STYLE_YELLOW, "! ", type->findings[i]);
}
