/*
 * The types of a binary, read from DWARF as they are needed. Typedefs and qualifiers are looked
 * through, and a declaration stands for its definition if there is just one. A table is for one
 * thread at a time.
 */
#pragma once

#include "base/arena.h"
#include "base/intern.h"
#include "binary/dwarf/dwarf.h"

struct global_index;

/* Types that nest deeper are unknown below this. */
enum { MAX_TYPE_DEPTH = 24 };

enum type_kind {
	TYPE_VOID, /* and what is only declared */
	TYPE_SCALAR,
	TYPE_POINTER, /* and references */
	TYPE_ARRAY,
	TYPE_RECORD, /* a struct, class or union, or a Rust enum */
	TYPE_FUNCTION,
};

/* Of a record, or a parameter of a function. */
struct member {
	const char *name; /* NULL for a base class and for an anonymous struct or union */
	struct data_type *type;
	struct dwarf_value declared; /* its DW_AT_type */
	int64_t offset, size;	     /* a bit-field has the bytes that hold its bits */
	uint8_t bit_offset, bit_size;
	bool is_base;
};

struct data_type {
	struct dwarf_entry entry;
	int64_t size;
	int64_t count; /* of an array; 0 if it has no bound */
	uint8_t kind;  /* enum type_kind */
	bool is_float;

	/* These are filled in by the functions below. */
	bool has_members, is_open_ended;
	uint32_t member_count;
	struct member *members;
	struct data_type *target;
	struct dwarf_entry alias; /* a typedef of it */
	const char *name;
	uint64_t signature;
};

struct type_table {
	struct global_index *globals;
	struct id_map by_entry;
	struct arena arena;
	struct data_type void_type;
};

void type_table_init(struct type_table *table, struct global_index *globals);
void type_table_deinit(struct type_table *table);

/* Never NULL. The entry of a function gives its type. */
struct data_type *type_from_entry(struct type_table *table, struct dwarf_entry entry);

/* The type that a DW_AT_type refers to. */
struct data_type *type_from_attribute(struct type_table *table, struct dwarf_value value);

/* What a pointer points to, an array holds or a function returns. */
struct data_type *type_target(struct type_table *table, struct data_type *type);

/* Fills in `members`, by offset, and `is_open_ended`: whether it ends in a flexible array. */
void type_read_members(struct type_table *table, struct data_type *type);

/* Qualified, and without a keyword. */
const char *type_name(struct type_table *table, struct data_type *type);

/* Appends the type of a DW_AT_type as it was written, typedefs included. */
void type_append_declared(GString *out, struct dwarf_value value);

/* Equal for the copies of one type in all units and binaries; not for mere namesakes. */
uint64_t type_signature(struct type_table *table, struct data_type *type);

static inline bool type_equal(struct type_table *table, struct data_type *a, struct data_type *b)
{
	return a == b || (a->kind == b->kind && a->size == b->size &&
			  type_signature(table, a) == type_signature(table, b));
}

/* The type itself, or the innermost element of an array. */
static inline struct data_type *type_element(struct data_type *type)
{
	while (type->kind == TYPE_ARRAY)
		type = type->target;
	return type;
}

static inline bool tag_is_record(uint16_t tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

/* A constant attribute, or `otherwise`. */
static inline uint64_t entry_constant(const struct dwarf_entry *entry, uint16_t name,
				      uint64_t otherwise)
{
	uint64_t constant;
	return dwarf_constant(dwarf_attribute(entry, name), &constant) ? constant : otherwise;
}

/* The count of elements of a DW_TAG_subrange_type; 0 if it is not a constant. */
int64_t subrange_count(const struct dwarf_entry *subrange);
