/* From an address to its unit, its line, and the functions that were inlined there. */
#pragma once

#include "binary/dwarf/dwarf.h"

struct dwarf_line {
	const char *file; /* or NULL */
	uint32_t line, column, discriminator;
};

/* A copy of a function's code: out of line, or inlined into `caller`. */
struct dwarf_instance {
	const struct dwarf_instance *caller;
	uint32_t offset; /* of its entry, in the unit */
	uint32_t call_file, call_line;
	uint16_t call_column, call_discriminator;
	_Atomic(const void *) meaning; /* for the user to keep what it has worked out */
};

/* Whether loading its sections is worth more than one thread. */
bool dwarf_is_large_and_unread(struct dwarf *dwarf);

/* The unit whose code holds `address`, or NULL. With split DWARF, it is the skeleton. */
struct dwarf_unit *dwarf_find_unit(struct dwarf *dwarf, uint64_t address);

/* The split unit of a skeleton if it can be found, and otherwise `unit` itself. */
struct dwarf_unit *dwarf_full_unit(struct dwarf_unit *unit);

bool dwarf_find_line(struct dwarf_unit *unit, uint64_t address, struct dwarf_line *line);

/* The innermost instance at `address` in a full unit, or NULL. */
const struct dwarf_instance *dwarf_find_instance(struct dwarf_unit *unit, uint64_t address,
						 enum dwarf_search search);

/* Where an inlined instance was called. */
struct dwarf_line dwarf_call_site(struct dwarf_unit *unit, const struct dwarf_instance *instance);

/* Follows DW_AT_abstract_origin to the entry that all copies of a function share. */
struct dwarf_entry dwarf_origin(struct dwarf_entry entry);

/* An address in an out-of-line copy of `origin`, if its own unit has one. */
bool dwarf_find_copy(const struct dwarf_entry *origin, uint64_t *address);

/* The linkage name of an entry or of its declaration, or NULL. */
const char *dwarf_linkage_name(const struct dwarf_entry *entry);

/* Whether its names are flat, and its types hold no functions. */
static inline bool dwarf_language_is_c(uint16_t language)
{
	enum { LANGUAGE_C17 = 0x2c, LANGUAGE_C23 = 0x3e };
	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11 || language == LANGUAGE_C17 || language == LANGUAGE_C23;
}
