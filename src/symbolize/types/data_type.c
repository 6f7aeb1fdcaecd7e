#include "symbolize/types/data_type.h"

#include "symbolize/types/globals.h"

/* Sizes and offsets stay below this, so that sums of them cannot overflow. */
#define MAX_TYPE_SIZE (INT64_C(1) << 46)

void type_table_init(struct type_table *table, struct global_index *globals)
{
	*table = (struct type_table){.globals = globals, .void_type = {.name = "void"}};
}

void type_table_deinit(struct type_table *table)
{
	id_map_deinit(&table->by_entry);
	arena_deinit(&table->arena);
}

static int64_t bounded(uint64_t size)
{
	return size < MAX_TYPE_SIZE ? (int64_t)size : 0;
}

int64_t subrange_count(const struct dwarf_entry *subrange)
{
	uint64_t upper = entry_constant(subrange, DW_AT_upper_bound, UINT64_MAX);
	return bounded(entry_constant(subrange, DW_AT_count,
				      upper + 1 - entry_constant(subrange, DW_AT_lower_bound, 0)));
}

static struct data_type *read_type(struct type_table *table, struct dwarf_entry entry, int depth);

static struct data_type *read_target(struct type_table *table, const struct dwarf_entry *entry,
				     int depth)
{
	struct dwarf_entry target;
	return dwarf_reference(dwarf_inherited_attribute(entry, DW_AT_type), &target)
		       ? read_type(table, target, depth + 1)
		       : &table->void_type;
}

static struct data_type *new_type(struct type_table *table, struct dwarf_entry entry,
				  enum type_kind kind, int64_t size)
{
	struct data_type *type = arena_new(&table->arena, struct data_type, 1);
	*type = (struct data_type){.entry = entry, .kind = kind, .size = size};
	return type;
}

/* Each dimension becomes an array of the next. */
static struct data_type *read_array(struct type_table *table, struct dwarf_entry entry, int depth)
{
	int64_t counts[MAX_TYPE_DEPTH];
	size_t rank = 0;
	struct dwarf_entry child;
	for (bool more = dwarf_first_child(&entry, &child); more && rank < MAX_TYPE_DEPTH;
	     more = dwarf_next_sibling(&child, &child))
		if (child.tag == DW_TAG_subrange_type)
			counts[rank++] = subrange_count(&child);
	struct data_type *type = read_target(table, &entry, depth);
	while (rank-- > 0) {
		if (!type->size || counts[rank] > MAX_TYPE_SIZE / type->size)
			return &table->void_type;
		struct data_type *array =
			new_type(table, entry, TYPE_ARRAY, counts[rank] * type->size);
		array->count = counts[rank];
		array->target = type;
		type = array;
	}
	return type;
}

/* libstdc++ keeps the element of a list or map in a buffer of bytes, which stands for it. */
static bool find_buffered_type(const struct dwarf_entry *record, struct dwarf_entry *parameter)
{
	const char *name = dwarf_string(dwarf_attribute(record, DW_AT_name));
	if (!name || (!g_str_has_prefix(name, "__aligned_membuf<") &&
		      !g_str_has_prefix(name, "__aligned_buffer<")))
		return false;
	for (bool more = dwarf_first_child(record, parameter); more;
	     more = dwarf_next_sibling(parameter, parameter))
		if (parameter->tag == DW_TAG_template_type_parameter)
			return true;
	return false;
}

static struct data_type *read_record(struct type_table *table, struct dwarf_entry entry, int depth)
{
	struct dwarf_entry definition;
	if (dwarf_reference(dwarf_attribute(&entry, DW_AT_signature), &definition))
		return read_type(table, definition, depth + 1);
	if (find_buffered_type(&entry, &definition))
		return read_target(table, &definition, depth);
	if (!dwarf_attribute(&entry, DW_AT_declaration).form)
		return new_type(table, entry, TYPE_RECORD,
				bounded(entry_constant(&entry, DW_AT_byte_size, 0)));
	if (global_index_find_definition(table->globals, &entry, &definition))
		return read_type(table, definition, depth + 1);
	return &table->void_type;
}

static struct data_type *read_new_type(struct type_table *table, struct dwarf_entry entry,
				       int depth)
{
	struct data_type *type;
	switch (entry.tag) {
	case DW_TAG_typedef:
		type = read_target(table, &entry, depth);
		if (type->kind == TYPE_RECORD && !type->alias.unit)
			type->alias = entry;
		return type;
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
	case DW_TAG_atomic_type:
		return read_target(table, &entry, depth);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return new_type(table, entry, TYPE_POINTER, entry.unit->address_size);
	case DW_TAG_array_type:
		return read_array(table, entry, depth);
	case DW_TAG_subprogram:
	case DW_TAG_subroutine_type:
		return new_type(table, entry, TYPE_FUNCTION, 0);
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		type = new_type(table, entry, TYPE_SCALAR,
				bounded(entry_constant(&entry, DW_AT_byte_size, 0)));
		type->is_float = entry_constant(&entry, DW_AT_encoding, 0) == DW_ATE_float;
		return type->size ? type : read_target(table, &entry, depth);
	case DW_TAG_ptr_to_member_type:
		type = read_target(table, &entry, depth);
		return new_type(table, entry, TYPE_SCALAR, type->kind == TYPE_FUNCTION ? 16 : 8);
	default:
		return tag_is_record(entry.tag) ? read_record(table, entry, depth)
						: &table->void_type;
	}
}

static struct data_type *read_type(struct type_table *table, struct dwarf_entry entry, int depth)
{
	uint64_t *known = id_map_find(&table->by_entry, dwarf_entry_id(&entry));
	if (known)
		return (struct data_type *)(uintptr_t)*known;
	if (depth > 2 * MAX_TYPE_DEPTH)
		return &table->void_type;
	struct data_type *type = read_new_type(table, entry, depth);
	*id_map_at(&table->by_entry, dwarf_entry_id(&entry)) = (uintptr_t)type;
	return type;
}

struct data_type *type_from_entry(struct type_table *table, struct dwarf_entry entry)
{
	return read_type(table, entry, 0);
}

struct data_type *type_from_attribute(struct type_table *table, struct dwarf_value value)
{
	struct dwarf_entry entry;
	return dwarf_reference(value, &entry) ? read_type(table, entry, 0) : &table->void_type;
}

struct data_type *type_target(struct type_table *table, struct data_type *type)
{
	if (!type->target)
		type->target = type->kind == TYPE_POINTER || type->kind == TYPE_FUNCTION
				       ? read_target(table, &type->entry, 0)
				       : &table->void_type;
	return type->target;
}

/* A constant, or DWARF 2's expression for one. A virtual base has any other expression. */
static bool read_member_offset(struct dwarf_value value, uint64_t *offset)
{
	if (dwarf_constant(value, offset))
		return true;
	struct cursor cursor = cursor_over(value.block, false);
	if (cursor_u8(&cursor) != DW_OP_plus_uconst)
		return false;
	*offset = cursor_uleb(&cursor);
	return !cursor.failed && !cursor_left(&cursor);
}

static bool read_member(struct type_table *table, const struct dwarf_entry *entry,
			struct member *member)
{
	*member = (struct member){.is_base = entry->tag == DW_TAG_inheritance};
	uint64_t offset = 0, bit_size = 0, first_bit = 0, unit_size = 0;
	struct dwarf_value value, from_top = {0};
	for (struct dwarf_attributes all = dwarf_attributes(entry);
	     dwarf_next_attribute(&all, &value);) {
		if (value.name == DW_AT_declaration || (value.name == DW_AT_data_member_location &&
							!read_member_offset(value, &offset)))
			return false;
		if (value.name == DW_AT_name)
			member->name = dwarf_string(value);
		else if (value.name == DW_AT_type)
			member->declared = value;
		else if (value.name == DW_AT_bit_size)
			bit_size = value.number;
		else if (value.name == DW_AT_data_bit_offset)
			first_bit = value.number;
		else if (value.name == DW_AT_bit_offset)
			from_top = value;
		else if (value.name == DW_AT_byte_size)
			unit_size = value.number;
	}
	member->type = type_from_attribute(table, member->declared);
	/* DW_AT_bit_offset counts from the most significant bit of the storage unit. */
	if (from_top.form)
		first_bit = (unit_size ?: (uint64_t)member->type->size) * 8 - from_top.number -
			    bit_size;
	first_bit += offset * 8;
	member->offset = bounded(first_bit / 8);
	member->bit_offset = first_bit % 8;
	member->bit_size = MIN(bit_size, 128);
	member->size =
		bit_size ? (member->bit_offset + member->bit_size + 7) / 8 : member->type->size;
	return true;
}

static int compare_members(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	const struct member *x = a, *y = b;
	return COMPARE(x->offset, y->offset) ?: COMPARE(x->bit_offset, y->bit_offset);
}

static void read_members(struct type_table *table, struct data_type *type, int depth)
{
	if (type->has_members || (type->kind != TYPE_RECORD && type->kind != TYPE_FUNCTION))
		return;
	type->has_members = true;
	VEC(struct member) members = {0};
	struct dwarf_walk walk = {type->entry};
	/* The variants of a Rust enum are members that overlap. */
	for (bool descend = true; dwarf_walk_next(&walk, descend);) {
		uint16_t tag = walk.entry.tag;
		descend = tag == DW_TAG_variant_part || tag == DW_TAG_variant;
		struct member member = {0};
		if (tag == DW_TAG_formal_parameter)
			member.type = read_target(table, &walk.entry, 0);
		else if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
			 !read_member(table, &walk.entry, &member))
			continue;
		if (!member.name && member.type->kind == TYPE_SCALAR && !member.bit_size)
			member.name = "<tag>";
		vec_push(&members, member);
	}
	if (members.count) {
		g_qsort_with_data(members.items, (int)members.count, sizeof *members.items,
				  compare_members, NULL);
		type->members = arena_copy(&table->arena, members.items,
					   members.count * sizeof *members.items);
		type->member_count = members.count;
		/* Before C99, a last array of one element stood for a flexible one. */
		struct data_type *last = vec_last(&members)->type;
		if (depth < MAX_TYPE_DEPTH)
			read_members(table, last, depth + 1);
		type->is_open_ended =
			last->kind == TYPE_ARRAY ? last->count <= 1 : last->is_open_ended;
	}
	vec_deinit(&members);
}

void type_read_members(struct type_table *table, struct data_type *type)
{
	read_members(table, type, 0);
}
