/* Walks entries and reads their attributes. */
#include "binary/dwarf/internal.h"

/* Walks spend their time here, and are fast only while the cursor stays in registers. */
#define HOT __attribute__((always_inline)) static inline

enum { LONGEST_INHERITANCE = 16 };

static inline struct cursor cursor_at(const struct dwarf_unit *unit, const uint8_t *at)
{
	struct cursor cursor = cursor_over(unit->bytes, unit->swap);
	cursor.at = at;
	return cursor;
}

/* NULL at the end of a list of children, and on damage, which fails the cursor. */
HOT const struct dwarf_abbrev *read_abbrev(struct dwarf_unit *unit, struct cursor *cursor)
{
	uint64_t code = cursor_uleb(cursor);
	if (!code)
		return NULL;
	const struct dwarf_abbrevs *table = unit->abbrevs;
	if (G_LIKELY(code <= table->entries.count && table->entries.items[code - 1].code == code))
		return &table->entries.items[code - 1];
	const struct dwarf_abbrev *abbrev = dwarf_abbrevs_search(table, code);
	if (!abbrev) {
		dwarf_report_damage(unit);
		cursor_fail(cursor);
	}
	return abbrev;
}

HOT bool read_entry(struct dwarf_unit *unit, struct cursor *cursor, struct dwarf_entry *entry)
{
	const uint8_t *start = cursor->at;
	const struct dwarf_abbrev *abbrev = read_abbrev(unit, cursor);
	if (abbrev)
		*entry = (struct dwarf_entry){unit,	  abbrev,      start,
					      cursor->at, abbrev->tag, abbrev->has_children};
	return abbrev;
}

bool dwarf_decode_entry(struct dwarf_unit *unit, const uint8_t *start, struct dwarf_entry *entry)
{
	struct cursor cursor = cursor_at(unit, start);
	return read_entry(unit, &cursor, entry);
}

bool dwarf_entry_at(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry)
{
	return offset >= unit->header_size && offset < unit->bytes.size && dwarf_unit_open(unit) &&
	       dwarf_decode_entry(unit, unit->bytes.data + offset, entry);
}

HOT void skip_value(struct dwarf_unit *unit, struct cursor *cursor, struct dwarf_spec spec)
{
	if (G_LIKELY(spec.size != VARIABLE_SIZE)) {
		cursor_skip(cursor, spec.size);
	} else if (spec.form == DW_FORM_exprloc) {
		cursor_skip(cursor, cursor_uleb(cursor));
	} else if (spec.form == DW_FORM_string) {
		cursor_string(cursor);
	} else {
		/* A copy, so that the caller's cursor can stay in registers. */
		struct cursor copy = *cursor;
		dwarf_read_value(&copy, &(struct dwarf_value){.unit = unit, .form = spec.form});
		*cursor = copy;
	}
}

HOT void skip_attributes(struct dwarf_unit *unit, struct cursor *cursor,
			 const struct dwarf_abbrev *abbrev)
{
	cursor_skip(cursor, abbrev->fixed_size);
	for (unsigned i = abbrev->fixed_count; i < abbrev->spec_count; i++)
		skip_value(unit, cursor, abbrev->specs[i]);
}

/* With the cursor just past an entry's attributes, moves past its children if it says how far. */
HOT bool jump_to_sibling(const struct dwarf_entry *entry, struct cursor *cursor)
{
	if (!entry->abbrev->has_sibling || cursor->failed)
		return false;
	uint64_t offset;
	if (entry->abbrev->ends_in_sibling) {
		cursor->at -= 4;
		offset = cursor_u32(cursor);
	} else {
		struct dwarf_value value = dwarf_attribute(entry, DW_AT_sibling);
		offset = value.form == DW_FORM_ref_addr ? 0 : value.number;
	}
	if (offset <= cursor_offset(cursor) || offset > entry->unit->bytes.size)
		return false;
	cursor_seek(cursor, offset);
	return true;
}

static void skip_children(const struct dwarf_entry *parent, struct cursor *outer)
{
	struct cursor cursor = *outer;
	for (size_t depth = 1; depth && !cursor.failed;) {
		struct dwarf_entry entry;
		if (!read_entry(parent->unit, &cursor, &entry)) {
			depth--;
			continue;
		}
		skip_attributes(parent->unit, &cursor, entry.abbrev);
		depth += entry.has_children && !jump_to_sibling(&entry, &cursor);
	}
	*outer = cursor;
}

HOT struct cursor cursor_after(const struct dwarf_entry *entry, bool with_children)
{
	struct cursor cursor = cursor_at(entry->unit, entry->attributes);
	skip_attributes(entry->unit, &cursor, entry->abbrev);
	if (with_children && entry->has_children && !jump_to_sibling(entry, &cursor)) {
		struct cursor copy = cursor;
		skip_children(entry, &copy);
		return copy;
	}
	return cursor;
}

bool dwarf_first_child(const struct dwarf_entry *parent, struct dwarf_entry *child)
{
	if (!parent->has_children)
		return false;
	struct cursor cursor = cursor_after(parent, false);
	return read_entry(parent->unit, &cursor, child);
}

bool dwarf_next_sibling(const struct dwarf_entry *entry, struct dwarf_entry *sibling)
{
	struct cursor cursor = cursor_after(entry, true);
	return read_entry(entry->unit, &cursor, sibling);
}

bool dwarf_walk_next(struct dwarf_walk *walk, bool descend)
{
	descend &= walk->entry.has_children;
	if (!walk->depth && !descend)
		return false;
	struct cursor cursor = cursor_after(&walk->entry, !descend);
	for (walk->depth += descend; walk->depth && !cursor.failed; walk->depth--)
		if (read_entry(walk->entry.unit, &cursor, &walk->entry))
			return true;
	return false;
}

struct dwarf_attributes dwarf_attributes(const struct dwarf_entry *entry)
{
	const struct dwarf_abbrev *abbrev = entry->abbrev;
	return (struct dwarf_attributes){entry->unit, abbrev->specs,
					 abbrev->specs + abbrev->spec_count,
					 cursor_at(entry->unit, entry->attributes)};
}

static inline bool read_attribute(struct dwarf_unit *unit, struct cursor *cursor,
				  struct dwarf_spec spec, struct dwarf_value *value)
{
	*value = (struct dwarf_value){unit, spec.name, spec.form};
	if (spec.size - 1U < 8) {
		value->number = spec.size == 1 ? cursor_u8(cursor) : cursor_uint(cursor, spec.size);
	} else if (spec.form == DW_FORM_implicit_const) {
		struct cursor table = cursor_over(unit->abbrevs->bytes, false);
		cursor_seek(&table, spec.constant_at);
		value->number = (uint64_t)cursor_sleb(&table);
	} else {
		dwarf_read_value(cursor, value);
	}
	return !cursor->failed;
}

bool dwarf_next_attribute(struct dwarf_attributes *attributes, struct dwarf_value *value)
{
	if (attributes->next == attributes->end)
		return false;
	return read_attribute(attributes->unit, &attributes->cursor, *attributes->next++, value);
}

struct dwarf_value dwarf_attribute(const struct dwarf_entry *entry, uint16_t name)
{
	struct dwarf_attributes all = dwarf_attributes(entry);
	const struct dwarf_spec *wanted = all.next;
	while (wanted < all.end && wanted->name != name)
		wanted++;
	if (wanted == all.end)
		return (struct dwarf_value){0};
	for (; all.next < wanted; all.next++)
		skip_value(all.unit, &all.cursor, *all.next);
	struct dwarf_value value;
	return read_attribute(all.unit, &all.cursor, *wanted, &value) ? value
								      : (struct dwarf_value){0};
}

struct dwarf_value dwarf_inherited_attribute(const struct dwarf_entry *entry, uint16_t name)
{
	struct dwarf_entry at = *entry;
	for (int i = 0; i < LONGEST_INHERITANCE; i++) {
		struct dwarf_value value = dwarf_attribute(&at, name);
		if (value.form ||
		    !(dwarf_reference(dwarf_attribute(&at, DW_AT_abstract_origin), &at) ||
		      dwarf_reference(dwarf_attribute(&at, DW_AT_specification), &at)))
			return value;
	}
	return (struct dwarf_value){0};
}
