/* The functions of a unit by address, and in each the tree of what was inlined into it. */
#include "binary/dwarf/internal.h"

enum { LONGEST_ORIGIN_CHAIN = 16, AT_GNU_DISCRIMINATOR = 0x2136 };

struct function_code {
	uint32_t offset;
	uint64_t address; /* of its first range */
	struct once read;
	VEC(struct dwarf_instance) instances; /* itself first; callers come before callees */
	struct range_map by_address;
};

struct dwarf_code {
	VEC(struct function_code) functions;
	struct range_map by_address;
	struct once origins_read;
	struct id_map by_origin; /* to an address */
};

/* What has no DW_AT_sibling costs as much to pass over as to look into. */
static bool may_hold_functions(const struct dwarf_entry *entry, enum dwarf_search search,
			       bool in_function)
{
	switch (entry->tag) {
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return !entry->abbrev->has_sibling || ((in_function || search == DWARF_THOROUGH) &&
						       !dwarf_language_is_c(entry->unit->language));
	case DW_TAG_subprogram:
		return !entry->abbrev->has_sibling || search != DWARF_QUICK;
	case DW_TAG_inlined_subroutine:
		return search == DWARF_THOROUGH;
	case DW_TAG_subroutine_type:
	case DW_TAG_array_type:
	case DW_TAG_call_site:
	case DW_TAG_GNU_call_site:
		return false;
	}
	return true;
}

static void add_function(struct dwarf_code *code, const struct dwarf_entry *entry)
{
	struct function_code function = {dwarf_entry_offset(entry)};
	size_t first = code->by_address.ranges.count;
	dwarf_add_ranges(dwarf_ranges(entry), &code->by_address, (uint32_t)code->functions.count);
	if (first == code->by_address.ranges.count)
		return;
	function.address = code->by_address.ranges.items[first].low;
	vec_push(&code->functions, function);
}

static struct dwarf_code *code_of(struct dwarf_unit *unit, enum dwarf_search search)
{
	if (!once_enter(&unit->code_read[search]))
		return unit->code[search];
	struct dwarf_code *code = unit->code[search] = g_new0(struct dwarf_code, 1);
	struct dwarf_walk walk = {0};
	size_t function_depth = SIZE_MAX;
	for (bool more = dwarf_unit_root(unit, &walk.entry); more;
	     more = dwarf_walk_next(
		     &walk, may_hold_functions(&walk.entry, search, walk.depth > function_depth))) {
		bool is_function = walk.entry.tag == DW_TAG_subprogram;
		if (walk.depth <= function_depth)
			function_depth = is_function ? walk.depth : SIZE_MAX;
		if (is_function && walk.entry.abbrev->has_code)
			add_function(code, &walk.entry);
	}
	vec_shrink(&code->functions);
	range_map_finish(&code->by_address, LOWEST_VALUE_WINS);
	once_leave(&unit->code_read[search]);
	return code;
}

void dwarf_code_destroy(struct dwarf_code *code)
{
	if (!code)
		return;
	vec_for_each (function, &code->functions) {
		vec_deinit(&function->instances);
		range_map_deinit(&function->by_address);
	}
	vec_deinit(&code->functions);
	range_map_deinit(&code->by_address);
	id_map_deinit(&code->by_origin);
	g_free(code);
}

static struct function_code *find_function(struct dwarf_unit *unit, uint64_t address,
					   enum dwarf_search deepest)
{
	for (enum dwarf_search search = DWARF_QUICK; search <= deepest; search++) {
		struct dwarf_code *code = code_of(unit, search);
		uint32_t index = range_map_find(&code->by_address, address);
		if (index != ID_NONE)
			return &code->functions.items[index];
	}
	return NULL;
}

static void add_instance(struct function_code *function, const struct dwarf_entry *entry)
{
	struct dwarf_instance instance = {.offset = dwarf_entry_offset(entry),
					  .call_file = UINT32_MAX};
	struct code_attributes code = {0};
	struct dwarf_attributes attributes = dwarf_attributes(entry);
	for (struct dwarf_value value; dwarf_next_attribute(&attributes, &value);) {
		if (value.name == DW_AT_call_file)
			instance.call_file = (uint32_t)value.number;
		else if (value.name == DW_AT_call_line)
			instance.call_line = (uint32_t)value.number;
		else if (value.name == DW_AT_call_column)
			instance.call_column = value.number > UINT16_MAX ? 0 : value.number;
		else if (value.name == AT_GNU_DISCRIMINATOR)
			instance.call_discriminator = value.number > UINT16_MAX ? 0 : value.number;
		else
			code_attributes_take(&code, &value);
	}
	uint32_t index = (uint32_t)vec_push(&function->instances, instance);
	dwarf_add_ranges(dwarf_ranges_of(entry->unit, &code), &function->by_address, index);
}

static void read_instances(struct dwarf_unit *unit, struct function_code *function)
{
	struct dwarf_walk walk = {0};
	if (!dwarf_entry_at(unit, function->offset, &walk.entry))
		return;
	struct nesting {
		size_t depth;
		uint32_t caller;
	};
	VEC(struct nesting) nestings = {0}; /* one for each instance */
	vec_push(&function->instances, (struct dwarf_instance){.offset = function->offset});
	vec_push(&nestings, (struct nesting){0});
	uint32_t open = 0;
	for (bool descend = true; dwarf_walk_next(&walk, descend);) {
		uint16_t tag = walk.entry.tag;
		descend = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
			  tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
		while (nestings.items[open].depth >= walk.depth)
			open = nestings.items[open].caller;
		if (tag == DW_TAG_inlined_subroutine) {
			add_instance(function, &walk.entry);
			open = (uint32_t)vec_push(&nestings, (struct nesting){walk.depth, open});
		}
	}
	vec_shrink(&function->instances);
	struct dwarf_instance *instances = function->instances.items;
	for (size_t i = 1; i < nestings.count; i++)
		instances[i].caller = &instances[nestings.items[i].caller];
	vec_deinit(&nestings);
	range_map_finish(&function->by_address, HIGHEST_VALUE_WINS);
}

const struct dwarf_instance *dwarf_find_instance(struct dwarf_unit *unit, uint64_t address,
						 enum dwarf_search search)
{
	struct function_code *function = find_function(unit, address, search);
	if (!function)
		return NULL;
	if (once_enter(&function->read)) {
		read_instances(unit, function);
		once_leave(&function->read);
	}
	uint32_t index = range_map_find(&function->by_address, address);
	return index == ID_NONE ? function->instances.items : &function->instances.items[index];
}

struct dwarf_line dwarf_call_site(struct dwarf_unit *unit, const struct dwarf_instance *instance)
{
	return (struct dwarf_line){dwarf_unit_file(unit, instance->call_file), instance->call_line,
				   instance->call_column, instance->call_discriminator};
}

bool dwarf_find_function(struct dwarf *dwarf, uint64_t address, struct dwarf_entry *function)
{
	struct dwarf_unit *unit = dwarf_find_unit(dwarf, address);
	if (!unit)
		return false;
	unit = dwarf_full_unit(unit);
	const struct function_code *found = find_function(unit, address, DWARF_THOROUGH);
	return found && dwarf_entry_at(unit, found->offset, function);
}

struct dwarf_entry dwarf_origin(struct dwarf_entry entry)
{
	for (int i = 0; i < LONGEST_ORIGIN_CHAIN; i++)
		if (!dwarf_reference(dwarf_attribute(&entry, DW_AT_abstract_origin), &entry))
			break;
	return entry;
}

static void read_origins(struct dwarf_unit *unit, struct dwarf_code *code)
{
	vec_for_each (function, &code->functions) {
		struct dwarf_entry entry;
		if (!dwarf_entry_at(unit, function->offset, &entry))
			continue;
		entry = dwarf_origin(entry);
		uint64_t *address = id_map_at(&code->by_origin, dwarf_entry_id(&entry));
		*address = function->address;
	}
	id_map_freeze(&code->by_origin);
}

bool dwarf_find_copy(const struct dwarf_entry *origin, uint64_t *address)
{
	struct dwarf_unit *unit = origin->unit;
	if (origin->abbrev->has_code) {
		struct dwarf_ranges ranges = dwarf_ranges(origin);
		return dwarf_next_range(&ranges, address, &(uint64_t){0});
	}
	struct dwarf_code *code = code_of(
		unit, dwarf_language_is_c(unit->language) ? DWARF_QUICK : DWARF_IN_FUNCTIONS);
	if (once_enter(&code->origins_read)) {
		read_origins(unit, code);
		once_leave(&code->origins_read);
	}
	const uint64_t *found = id_map_find(&code->by_origin, dwarf_entry_id(origin));
	if (found)
		*address = *found;
	return found;
}
