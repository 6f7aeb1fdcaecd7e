#include "symbolize/types/variables.h"

#include "symbolize/types/field_path.h"

/* Of the scopes that are open, and of the ranges of all variables of a function. */
enum { MAX_SCOPE_DEPTH = 512, MAX_RANGES = 1 << 20 };

struct collector {
	struct variables *out;
	struct type_table *table;
	const struct convention *convention;
	struct storage frame_base;
	uint64_t entry;
};

static void add_fact(struct collector *collector, struct register_fact fact, int64_t offset)
{
	fact.offset = (int32_t)offset;
	if (fact.type && fact.offset == offset && fact.number < GENERAL_REGISTERS &&
	    fact.number != collector->convention->stack_pointer)
		vec_push(&collector->out->facts, fact);
}

/* An iterator of libstdc++ points to a link, and a typedef in it names the node of that link. */
static void add_node(struct collector *collector, struct data_type *type, struct register_fact fact)
{
	if (type->kind != TYPE_RECORD || type->size != 8 ||
	    !g_str_has_prefix(type_name(collector->table, type), "std::_"))
		return;
	struct dwarf_entry child;
	for (bool more = dwarf_first_child(&type->entry, &child); more;
	     more = dwarf_next_sibling(&child, &child)) {
		const char *name = dwarf_string(dwarf_attribute(&child, DW_AT_name));
		if (g_strcmp0(name, "_Node") != 0 && g_strcmp0(name, "_Link_type") != 0)
			continue;
		fact.type = type_from_entry(collector->table, child);
		if (fact.type->kind == TYPE_POINTER)
			fact.type = type_target(collector->table, fact.type);
		vec_push(&collector->out->nodes, fact);
		return;
	}
}

static void add_storage(struct collector *collector, struct data_type *type, struct storage storage,
			uint64_t low, uint64_t high)
{
	const struct convention *convention = collector->convention;
	if (storage.offset != (int32_t)storage.offset)
		return;
	if (storage.kind == STORAGE_FRAME) {
		storage.kind = collector->frame_base.kind;
		storage.number = collector->frame_base.number;
		storage.offset += (int32_t)collector->frame_base.offset;
	}
	struct register_fact fact = {low, high, .number = storage.number};
	if (storage.kind == STORAGE_ENTRY) {
		fact.low = collector->entry;
		fact.high = fact.low + 1;
	}
	if (storage.kind == STORAGE_REGISTER || storage.kind == STORAGE_ENTRY) {
		if (storage.piece_size ? storage.piece_size != 8 : type->size != 8)
			return;
		if (!storage.offset)
			add_node(collector, type, fact);
		fact.type = type_pointee_at(collector->table, type, storage.piece_offset);
		fact.is_weak = storage.offset != 0;
		add_fact(collector, fact, -storage.offset);
		return;
	}
	if (type->kind <= TYPE_SCALAR)
		return;
	bool in_memory = storage.kind == STORAGE_MEMORY;
	if (storage.kind == STORAGE_CFA ||
	    (in_memory && (storage.number == convention->stack_pointer ||
			   storage.number == convention->frame_pointer)))
		vec_push(&collector->out->on_stack,
			 (struct stack_variable){
				 low, high, type, storage.offset, storage.piece_size ?: type->size,
				 storage.piece_offset, in_memory ? storage.number : BASE_CFA});
	/* An object that is passed by a hidden reference, or an array of variable length. */
	if (in_memory && type->kind > TYPE_POINTER && !storage.piece_size && !storage.offset) {
		fact.type = type;
		fact.is_weak = true;
		add_fact(collector, fact, 0);
	}
}

static void add_expression(struct collector *collector, struct data_type *type,
			   struct storage_reader pieces, uint64_t low, uint64_t high)
{
	struct storage storage;
	/* gcc keeps empty ranges, which hold between two instructions. */
	while (low <= high && storage_next(&pieces, &storage) &&
	       collector->out->facts.count + collector->out->nodes.count +
			       collector->out->on_stack.count <
		       MAX_RANGES)
		add_storage(collector, type, storage, low, high);
}

static void add_variable(struct collector *collector, const struct dwarf_entry *entry,
			 struct dwarf_ranges scope)
{
	struct dwarf_value location = dwarf_attribute(entry, DW_AT_location);
	if (!location.form)
		return;
	struct data_type *type =
		type_from_attribute(collector->table, dwarf_inherited_attribute(entry, DW_AT_type));
	uint64_t low, high;
	struct bytes expression = location.block;
	if (expression.data) {
		while (dwarf_next_range(&scope, &low, &high))
			add_expression(collector, type, storage_reader(entry->unit, expression),
				       low, high);
		return;
	}
	for (struct location_list list = location_list(location);
	     location_list_next(&list, &low, &high, &expression);)
		add_expression(collector, type, storage_reader(entry->unit, expression), low, high);
}

static void add_call(struct collector *collector, const struct dwarf_entry *site)
{
	bool is_gnu = site->tag == DW_TAG_GNU_call_site;
	uint64_t address;
	struct dwarf_entry callee;
	if (dwarf_address(dwarf_attribute(site, is_gnu ? DW_AT_low_pc : DW_AT_call_return_pc),
			  &address) &&
	    dwarf_reference(
		    dwarf_attribute(site, is_gnu ? DW_AT_abstract_origin : DW_AT_call_origin),
		    &callee))
		*id_map_at(&collector->out->callees, address) =
			(uintptr_t)type_from_entry(collector->table, callee);
}

static struct storage read_frame_base(const struct dwarf_entry *function)
{
	struct storage base;
	struct dwarf_value value = dwarf_attribute(function, DW_AT_frame_base);
	/* DWARF 2 has no operation for the CFA, so gcc spells it out in a list. */
	if (value.form && !value.block.data && function->unit->version == 2)
		return (struct storage){.kind = STORAGE_CFA};
	struct storage_reader reader = storage_reader(function->unit, value.block);
	if (!storage_next(&reader, &base))
		return (struct storage){0};
	if (base.kind == STORAGE_REGISTER)
		base.kind = STORAGE_MEMORY;
	return base;
}

void variables_init(struct variables *variables, struct type_table *table,
		    const struct dwarf_entry *function, const struct convention *convention)
{
	*variables = (struct variables){0};
	struct collector collector = {variables, table, convention, read_frame_base(function)};
	VEC(struct dwarf_ranges) scopes = {0}; /* by depth */
	struct dwarf_ranges ranges = dwarf_ranges(function);
	vec_push(&scopes, ranges);
	uint64_t low, high;
	(void)dwarf_next_range(&ranges, &collector.entry, &high);
	struct dwarf_walk walk = {*function};
	for (bool descend = true; dwarf_walk_next(&walk, descend);) {
		uint16_t tag = walk.entry.tag;
		scopes.count = walk.depth;
		struct dwarf_ranges scope = *vec_last(&scopes);
		descend = walk.depth < MAX_SCOPE_DEPTH &&
			  (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
			   tag == DW_TAG_GNU_formal_parameter_pack);
		if (descend) {
			ranges = dwarf_ranges(&walk.entry);
			struct dwarf_ranges first = ranges;
			vec_push(&scopes, dwarf_next_range(&first, &low, &high) ? ranges : scope);
		} else if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
			add_variable(&collector, &walk.entry, scope);
		} else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) {
			add_call(&collector, &walk.entry);
		}
	}
	vec_deinit(&scopes);
}

void variables_deinit(struct variables *variables)
{
	vec_deinit(&variables->facts);
	vec_deinit(&variables->on_stack);
	vec_deinit(&variables->nodes);
	id_map_deinit(&variables->callees);
}
