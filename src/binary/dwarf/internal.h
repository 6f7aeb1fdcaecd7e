/* What the files of the DWARF reader share. */
#pragma once

#include "base/arena.h"
#include "binary/dwarf/lookup.h"
#include "binary/range_map.h"

struct elf_section;

struct dwarf_unit_list {
	VEC(struct dwarf_unit *) units;
};

struct dwarf {
	struct binary *file;   /* holds the sections */
	struct binary *binary; /* whose code they describe */
	struct dwarf *main;    /* the binary's own, which may be this one */
	bool is_split;
	uint64_t code_start, code_end;
	struct {
		struct once loaded;
		struct bytes bytes;
		_Atomic(uint64_t) spent;
	} sections[DWARF_SECTIONS];

	GMutex lock; /* for the next two */
	struct id_map units_by_start, abbrevs_by_start;

	struct once scanned;
	struct dwarf_unit_list scan;
	size_t info_count; /* so many of `scan` are in the first .debug_info, in order */
	struct id_map types_by_signature;

	struct once listed;
	struct dwarf_unit_list list;

	struct once aranges_read, roots_read;
	struct range_map aranges; /* to a position in `arange_units` */
	VEC(struct arange_unit) arange_units;
	struct range_map roots; /* to a position in `scan` */

	struct once supplement_found, package_found;
	struct dwarf *supplement, *package;
	VEC(struct dwarf *) split_files; /* under `lock` */
	atomic_bool told_of_missing_split, told_of_damage;
};

struct arange_unit {
	uint64_t offset;
	_Atomic(struct dwarf_unit *) unit;
};

enum { VARIABLE_SIZE = 0xff };

/* One attribute of an abbreviation. */
struct dwarf_spec {
	uint16_t name, form;
	uint32_t size : 8;	   /* or VARIABLE_SIZE */
	uint32_t constant_at : 24; /* of an implicit constant, from the start of the table */
};

struct dwarf_abbrev {
	const struct dwarf_spec *specs;
	uint32_t code;
	uint16_t tag, spec_count;
	/* The first `fixed_count` attributes take `fixed_size` bytes. */
	uint16_t fixed_count, fixed_size;
	bool has_children, has_code, has_sibling;
	bool ends_in_sibling; /* a 4-byte DW_AT_sibling is last, where gcc puts it */
};

struct dwarf_abbrevs {
	struct bytes bytes;
	VEC(struct dwarf_abbrev) entries; /* by code */
	VEC(struct dwarf_spec) specs;
};

struct dwarf *dwarf_create(struct binary *file, struct dwarf *main, bool is_split);
void dwarf_destroy(struct dwarf *dwarf);
struct elf_section *dwarf_next_section(struct dwarf *dwarf, enum dwarf_section section,
				       struct elf_section *previous);

/*
 * Counts bytes of a section that were turned into tables. Units and entries that all point at the
 * same bytes would take the square of the file's size, so past a limit it is false from then on.
 */
bool dwarf_spend(struct dwarf_unit *unit, enum dwarf_section section, uint64_t size);

/* A cursor at `offset` in the unit's part of a section. */
struct cursor dwarf_section_at(const struct dwarf_unit *unit, enum dwarf_section section,
			       uint64_t offset);

/* Reads a 32-bit or 64-bit length, and returns a cursor over what it covers. */
struct cursor dwarf_take_block(struct cursor *cursor, uint8_t *offset_size);

/* The unit whose header is at `offset`. `package_offsets` is NULL outside a .dwp. */
struct dwarf_unit *dwarf_unit_at(struct dwarf *dwarf, struct bytes section, uint64_t offset,
				 bool old_type_unit, const uint32_t *package_offsets);

static inline bool dwarf_is_type_unit(const struct dwarf_unit *unit)
{
	return unit->type == DW_UT_type || unit->type == DW_UT_split_type;
}

/* The units of this file alone. */
const struct dwarf_unit_list *dwarf_scan(struct dwarf *dwarf);

/* The last unit that starts at or before this offset in .debug_info. */
struct dwarf_unit *dwarf_unit_holding(struct dwarf *dwarf, uint64_t offset);
struct dwarf_unit *dwarf_type_unit(struct dwarf *dwarf, uint64_t signature);

/* Reads the abbreviations and the root's attributes. False if the unit is damaged. */
bool dwarf_unit_open(struct dwarf_unit *unit);
void dwarf_report_damage(struct dwarf_unit *unit);

/* dwz's shared file, or NULL. */
struct dwarf *dwarf_supplement(struct dwarf *dwarf);

/* Appends all units of a .dwp. False if the file is none. */
bool dwarf_package_list(struct dwarf *package, struct dwarf_unit_list *list);

struct dwarf_abbrevs *dwarf_abbrevs_read(const struct dwarf_unit *unit, struct bytes bytes);
void dwarf_abbrevs_destroy(struct dwarf_abbrevs *abbrevs);
const struct dwarf_abbrev *dwarf_abbrevs_search(const struct dwarf_abbrevs *abbrevs, uint64_t code);

static inline uint32_t dwarf_entry_offset(const struct dwarf_entry *entry)
{
	return (uint32_t)(entry->start - entry->unit->bytes.data);
}

/* False at the end of a list of children. The unit has its abbreviations. */
bool dwarf_decode_entry(struct dwarf_unit *unit, const uint8_t *start, struct dwarf_entry *entry);

/* The bytes that a value of this form takes in `unit`, or VARIABLE_SIZE. */
unsigned dwarf_form_size(const struct dwarf_unit *unit, uint64_t form);

/* Reads a value of the form in `value`, in the unit in `value`. */
void dwarf_read_value(struct cursor *cursor, struct dwarf_value *value);

/* The attributes that say where an entry's code is. */
struct code_attributes {
	struct dwarf_value low, high, ranges;
};

static inline void code_attributes_take(struct code_attributes *code,
					const struct dwarf_value *value)
{
	if (value->name == DW_AT_low_pc)
		code->low = *value;
	else if (value->name == DW_AT_high_pc)
		code->high = *value;
	else if (value->name == DW_AT_ranges)
		code->ranges = *value;
}

struct cursor dwarf_range_list(struct dwarf_value value);
struct dwarf_ranges dwarf_ranges_of(struct dwarf_unit *unit, const struct code_attributes *code);

/* Adds all that are left of `ranges`. For tables that are made once, as it spends. */
void dwarf_add_ranges(struct dwarf_ranges ranges, struct range_map *map, uint32_t value);

/* Linkers give discarded code the address 0, 1 or -1. */
static inline bool dwarf_is_live(const struct dwarf *dwarf, uint64_t address)
{
	return address >= dwarf->code_start && address < dwarf->code_end;
}

const char *dwarf_unit_file(struct dwarf_unit *unit, uint64_t index);

/* Adds the code that the unit's line table covers. */
void dwarf_add_line_ranges(struct dwarf_unit *unit, struct range_map *map, uint32_t value);

void dwarf_lines_destroy(struct dwarf_lines *lines);
void dwarf_outline_destroy(struct dwarf_outline *outline);
void dwarf_code_destroy(struct dwarf_code *code);
