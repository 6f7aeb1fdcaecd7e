/*
 * DWARF 2 to 5: units, their entries and attributes. Parts load on first use, entries are small
 * values that point into the sections, and all of it may be used from several threads. Damage
 * makes a call fail or a walk end, within the unit that holds it. Constants are from <dwarf.h>.
 */
#pragma once

#include "base/cursor.h"
#include "base/once.h"
#include "binary/binary.h"

#include <dwarf.h>

/* The debug data of one file: a binary's, dwz's shared file, a .dwo or a .dwp. */
struct dwarf;

enum dwarf_section {
	DWARF_INFO,
	DWARF_LINE,
	DWARF_STR,
	DWARF_ABBREV,
	DWARF_RNGLISTS,
	DWARF_RANGES,
	DWARF_STR_OFFSETS,
	DWARF_ADDR,
	DWARF_LINE_STR,
	DWARF_ARANGES,
	DWARF_TYPES,
	DWARF_LOC,
	DWARF_LOCLISTS,
	DWARF_SECTIONS,
};

/* How hard to look for a unit's functions. Few are inside functions, and fewer inside types. */
enum dwarf_search { DWARF_QUICK, DWARF_IN_FUNCTIONS, DWARF_THOROUGH, DWARF_SEARCHES };

struct dwarf_unit {
	struct dwarf *dwarf;
	struct dwarf_unit *skeleton; /* of a split unit, or NULL */
	struct bytes bytes;	     /* with its header */
	uint64_t id; /* a type's signature, or what ties a split unit to its skeleton */
	uint64_t base_address;
	uint16_t version;
	uint16_t language; /* DW_LANG_*, or 0 */
	uint8_t type;	   /* DW_UT_*, also before version 5 */
	uint8_t address_size, offset_size;
	bool swap;
	bool is_split; /* it is in a .dwo or .dwp file */

	/* The rest is the reader's own. */
	uint8_t header_size;
	const struct dwarf_abbrevs *abbrevs;
	uint64_t abbrev_offset, type_offset;
	uint64_t addr_base, str_offsets_base, rnglists_base, loclists_base, ranges_base;
	uint32_t package_offsets[DWARF_SECTIONS]; /* where its parts of a .dwp's sections start */
	struct once opened, split_found, lines_read, outline_made, code_read[DWARF_SEARCHES];
	struct dwarf_unit *split;
	struct dwarf_lines *lines;
	struct dwarf_outline *outline;
	struct dwarf_code *code[DWARF_SEARCHES];
};

struct dwarf_entry {
	struct dwarf_unit *unit;
	const struct dwarf_abbrev *abbrev;
	const uint8_t *start, *attributes;
	uint16_t tag;
	bool has_children;
};

/* An attribute as it is stored. Zero stands for a missing one, which the functions below accept. */
struct dwarf_value {
	struct dwarf_unit *unit;
	uint16_t name, form;
	uint64_t number;    /* a constant, flag, offset or index; DW_FORM_sdata is sign-extended */
	struct bytes block; /* of a block, an expression or DW_FORM_data16 */
};

/* NULL if the binary has no DWARF, in itself or in a debug file. */
struct dwarf *binary_dwarf(struct binary *binary);

/* Decompressed on first use. */
struct bytes dwarf_section(struct dwarf *dwarf, enum dwarf_section section);

/* All units: split ones in place of their skeletons, type units, and those of dwz's shared file. */
struct dwarf_unit *const *dwarf_units(struct dwarf *dwarf, size_t *count);

bool dwarf_unit_root(struct dwarf_unit *unit, struct dwarf_entry *root);

/* Unique among all entries of a binary, and never 0. It differs from run to run. */
static inline uint64_t dwarf_entry_id(const struct dwarf_entry *entry)
{
	return (uintptr_t)entry->start;
}

/* The entry at an offset from the start of the unit's header. */
bool dwarf_entry_at(struct dwarf_unit *unit, uint64_t offset, struct dwarf_entry *entry);

/* Here and below, the result may be stored over the argument. */
bool dwarf_first_child(const struct dwarf_entry *parent, struct dwarf_entry *child);
bool dwarf_next_sibling(const struct dwarf_entry *entry, struct dwarf_entry *sibling);

/* The nearest namespace, type or function around `entry`. False at the top of its unit. */
bool dwarf_enclosing(const struct dwarf_entry *entry, struct dwarf_entry *outer);

/* Visits all that is below an entry, in order: struct dwarf_walk walk = {entry}. */
struct dwarf_walk {
	struct dwarf_entry entry;
	size_t depth; /* 1 at a child */
};

/* With `descend` false, it passes over the children of the current entry. */
bool dwarf_walk_next(struct dwarf_walk *walk, bool descend);

struct dwarf_attributes {
	struct dwarf_unit *unit;
	const struct dwarf_spec *next, *end;
	struct cursor cursor;
};

struct dwarf_attributes dwarf_attributes(const struct dwarf_entry *entry);
bool dwarf_next_attribute(struct dwarf_attributes *attributes, struct dwarf_value *value);

/* One attribute, which has the form 0 if the entry lacks it. */
struct dwarf_value dwarf_attribute(const struct dwarf_entry *entry, uint16_t name);

/* The same, but it also looks through DW_AT_abstract_origin and DW_AT_specification. */
struct dwarf_value dwarf_inherited_attribute(const struct dwarf_entry *entry, uint16_t name);

/* NULL unless the value is a string. */
const char *dwarf_string(struct dwarf_value value);
bool dwarf_constant(struct dwarf_value value, uint64_t *constant);
bool dwarf_address(struct dwarf_value value, uint64_t *address);

/* Follows a reference: within the unit, to another, into dwz's file or to a type unit. */
bool dwarf_reference(struct dwarf_value value, struct dwarf_entry *target);

/* The path for a DW_AT_decl_file or DW_AT_call_file, or NULL. */
const char *dwarf_file(struct dwarf_value value);

/* An entry of .debug_addr. */
bool dwarf_indexed_address(struct dwarf_unit *unit, uint64_t index, uint64_t *address);

/*
 * A cursor at the location list that `value` names: in .debug_loclists from version 5, in
 * .debug_loc before, and in GNU's DW_LLE_GNU_* format if the unit is also split. It has failed if
 * there is none.
 */
struct cursor dwarf_location_list(struct dwarf_value value);

struct dwarf_ranges {
	struct dwarf_unit *unit;
	struct cursor list;
	uint64_t base, low, high, entries_read;
};

/* The code of an entry, without what the linker discarded. */
struct dwarf_ranges dwarf_ranges(const struct dwarf_entry *entry);
bool dwarf_next_range(struct dwarf_ranges *ranges, uint64_t *low, uint64_t *high);

/* The concrete DW_TAG_subprogram whose code holds `address`. */
bool dwarf_find_function(struct dwarf *dwarf, uint64_t address, struct dwarf_entry *function);

/* Appends "ns::Class<int>::member", spelt as the demangler would. False if it has no name. */
bool dwarf_qualified_name(const struct dwarf_entry *entry, GString *name);
