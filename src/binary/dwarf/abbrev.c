/* Abbreviation tables, with what is needed to pass over an entry without decoding it. */
#include "binary/dwarf/internal.h"

enum { LARGEST_TABLE = (1 << 24) - 1, MOST_ATTRIBUTES = 1024 };

static void read_specs(struct dwarf_abbrevs *table, const struct dwarf_unit *unit,
		       struct cursor *cursor, struct dwarf_abbrev *abbrev)
{
	for (;;) {
		uint64_t name = cursor_uleb(cursor), form = cursor_uleb(cursor);
		if (!name && !form)
			return;
		if (abbrev->spec_count == MOST_ATTRIBUTES || (name | form) > UINT16_MAX) {
			cursor_fail(cursor);
			return;
		}
		unsigned size = dwarf_form_size(unit, form);
		vec_push(&table->specs,
			 (struct dwarf_spec){name, form, size, cursor_offset(cursor)});
		if (form == DW_FORM_implicit_const)
			cursor_sleb(cursor);
		if (size != VARIABLE_SIZE && abbrev->fixed_count == abbrev->spec_count) {
			abbrev->fixed_count++;
			abbrev->fixed_size += size;
		}
		abbrev->spec_count++;
		abbrev->has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
		abbrev->has_sibling |= name == DW_AT_sibling;
		abbrev->ends_in_sibling = name == DW_AT_sibling && form == DW_FORM_ref4;
	}
}

static int by_code(const void *a, const void *b)
{
	return COMPARE(((const struct dwarf_abbrev *)a)->code,
		       ((const struct dwarf_abbrev *)b)->code);
}

struct dwarf_abbrevs *dwarf_abbrevs_read(const struct dwarf_unit *unit, struct bytes bytes)
{
	struct dwarf_abbrevs *table = g_new0(struct dwarf_abbrevs, 1);
	table->bytes = bytes_slice(bytes, 0, MIN(bytes.size, LARGEST_TABLE));
	vec_reserve(&table->entries, 256);
	vec_reserve(&table->specs, 2048);
	struct cursor cursor = cursor_over(table->bytes, false);
	bool sorted = true;
	for (uint32_t code, last = 0; (code = (uint32_t)cursor_uleb(&cursor)); last = code) {
		struct dwarf_abbrev abbrev = {.code = code, .tag = (uint16_t)cursor_uleb(&cursor)};
		abbrev.has_children = cursor_u8(&cursor);
		read_specs(table, unit, &cursor, &abbrev);
		if (cursor.failed)
			break;
		sorted &= code > last;
		vec_push(&table->entries, abbrev);
	}
	table->bytes.size = cursor_offset(&cursor);
	vec_push(&table->specs, (struct dwarf_spec){0});
	vec_shrink(&table->entries);
	vec_shrink(&table->specs);
	const struct dwarf_spec *specs = table->specs.items;
	vec_for_each (abbrev, &table->entries) {
		abbrev->specs = specs;
		specs += abbrev->spec_count;
	}
	if (!sorted)
		vec_sort(&table->entries, by_code);
	return table;
}

const struct dwarf_abbrev *dwarf_abbrevs_search(const struct dwarf_abbrevs *abbrevs, uint64_t code)
{
	struct dwarf_abbrev wanted = {.code = (uint32_t)code};
	if (!abbrevs->entries.count || code > UINT32_MAX)
		return NULL;
	return bsearch(&wanted, abbrevs->entries.items, abbrevs->entries.count, sizeof wanted,
		       by_code);
}

void dwarf_abbrevs_destroy(struct dwarf_abbrevs *abbrevs)
{
	vec_deinit(&abbrevs->entries);
	vec_deinit(&abbrevs->specs);
	g_free(abbrevs);
}
