/* What types are called, and what tells them apart. */
#include "symbolize/types/data_type.h"

#include <inttypes.h>

static void append_entry(GString *out, struct dwarf_entry entry, int depth);

static void append_target(GString *out, const struct dwarf_entry *entry, int depth)
{
	struct dwarf_entry target;
	if (depth < MAX_TYPE_DEPTH && dwarf_reference(dwarf_attribute(entry, DW_AT_type), &target))
		append_entry(out, target, depth + 1);
	else
		g_string_append(out, "void");
}

static void append_dimensions(GString *out, const struct dwarf_entry *array)
{
	struct dwarf_entry child;
	for (bool more = dwarf_first_child(array, &child); more;
	     more = dwarf_next_sibling(&child, &child))
		g_string_append_printf(out, "[%.0" PRId64 "]", subrange_count(&child));
}

static void append_entry(GString *out, struct dwarf_entry entry, int depth)
{
	(void)dwarf_reference(dwarf_attribute(&entry, DW_AT_signature), &entry);
	if (dwarf_qualified_name(&entry, out))
		return;
	if (tag_is_record(entry.tag) || entry.tag == DW_TAG_enumeration_type) {
		g_string_append(out, "(anonymous)");
		return;
	}
	append_target(out, &entry, depth);
	if (entry.tag == DW_TAG_array_type)
		append_dimensions(out, &entry);
	else if (entry.tag == DW_TAG_subroutine_type)
		g_string_append(out, " ()");
	else if (entry.tag == DW_TAG_pointer_type)
		g_string_append(out, g_str_has_suffix(out->str, "*") ? "*" : " *");
	else if (entry.tag == DW_TAG_reference_type || entry.tag == DW_TAG_rvalue_reference_type)
		g_string_append(out, entry.tag == DW_TAG_reference_type ? " &" : " &&");
}

void type_append_declared(GString *out, struct dwarf_value value)
{
	struct dwarf_entry entry;
	if (dwarf_reference(value, &entry))
		append_entry(out, entry, 0);
	else
		g_string_append(out, "void");
}

/* An anonymous record goes by its typedef or, failing that, by the variable that it is for. */
static bool append_borrowed_name(GString *out, const struct data_type *type)
{
	if (type->alias.unit)
		return dwarf_qualified_name(&type->alias, out);
	struct dwarf_walk walk = {0};
	if (!dwarf_unit_root(type->entry.unit, &walk.entry))
		return false;
	for (bool descend = true; dwarf_walk_next(&walk, descend);) {
		descend = walk.entry.tag == DW_TAG_namespace;
		if (walk.entry.tag != DW_TAG_typedef && walk.entry.tag != DW_TAG_variable)
			continue;
		struct dwarf_entry target = walk.entry;
		for (int steps = 0; steps < 3 && !tag_is_record(target.tag); steps++)
			if (!dwarf_reference(dwarf_attribute(&target, DW_AT_type), &target) ||
			    target.tag == DW_TAG_pointer_type)
				break;
		if (target.start == type->entry.start)
			return dwarf_qualified_name(&walk.entry, out);
	}
	return false;
}

const char *type_name(struct type_table *table, struct data_type *type)
{
	if (type->name)
		return type->name;
	g_autoptr(GString) name = g_string_new(NULL);
	if (type->kind != TYPE_RECORD ||
	    (!dwarf_qualified_name(&type->entry, name) && !append_borrowed_name(name, type)))
		append_entry(name, type->entry, 0);
	return type->name = arena_copy(&table->arena, name->str, name->len);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
	return hash ^ hash >> 29;
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
	while (text && *text)
		hash = mix(hash, (uint8_t)*text++);
	return hash;
}

static uint64_t signature_of(struct type_table *table, struct data_type *type, int depth)
{
	if (type->signature || depth > MAX_TYPE_DEPTH)
		return type->signature;
	type->signature = 1; /* ends a cycle */
	uint64_t hash = mix(type->kind + 1, type->size);
	if (type->kind == TYPE_ARRAY) {
		hash = mix(hash, signature_of(table, type->target, depth + 1));
	} else if (type->kind == TYPE_RECORD) {
		/* An anonymous record's borrowed name depends on how it was reached. */
		if (dwarf_inherited_attribute(&type->entry, DW_AT_name).form)
			hash = mix_text(hash, type_name(table, type));
		hash = mix(hash, entry_constant(&type->entry, DW_AT_decl_line, 0));
		type_read_members(table, type);
		for (uint32_t i = 0; i < type->member_count; i++) {
			const struct member *member = &type->members[i];
			hash = mix(mix_text(hash, member->name),
				   member->offset << 8 | member->bit_size);
			/* Compilers spell the names of scalars differently. */
			hash = mix(hash, member->type->kind > TYPE_POINTER
						 ? signature_of(table, member->type, depth + 1)
						 : (uint64_t)member->type->size << 8 |
							   member->type->kind << 1 |
							   member->type->is_float);
		}
	} else {
		hash = mix_text(hash, type_name(table, type));
	}
	return type->signature = hash | 1;
}

uint64_t type_signature(struct type_table *table, struct data_type *type)
{
	return signature_of(table, type, 0);
}
