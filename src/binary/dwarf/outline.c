/* Entries do not point to their parents, so this keeps each unit's namespaces, types and functions.
 */
#include "binary/dwarf/internal.h"

struct container {
	uint32_t start, end; /* offsets in the unit; all that is between them is inside */
	uint32_t outer;	     /* a position in the outline, or ID_NONE */
	uint32_t depth;
};

struct dwarf_outline {
	VEC(struct container) containers;
};

static bool is_container(const struct dwarf_entry *entry)
{
	switch (entry->tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_interface_type:
	case DW_TAG_subprogram:
		return entry->has_children;
	}
	return false;
}

static struct dwarf_outline *read_outline(struct dwarf_unit *unit)
{
	struct dwarf_outline *outline = g_new0(struct dwarf_outline, 1);
	struct dwarf_walk walk = {0};
	if (!dwarf_unit_root(unit, &walk.entry))
		return outline;
	/* Inlined copies hold nothing with a name of its own. */
	for (uint32_t open = ID_NONE;
	     dwarf_walk_next(&walk, walk.entry.tag != DW_TAG_inlined_subroutine);) {
		uint32_t offset = (uint32_t)(walk.entry.start - unit->bytes.data);
		struct container *all = outline->containers.items;
		for (; open != ID_NONE && all[open].depth >= walk.depth; open = all[open].outer)
			all[open].end = offset;
		if (is_container(&walk.entry))
			open = (uint32_t)vec_push(
				&outline->containers,
				(struct container){offset, UINT32_MAX, open, (uint32_t)walk.depth});
	}
	vec_shrink(&outline->containers);
	return outline;
}

bool dwarf_enclosing(const struct dwarf_entry *entry, struct dwarf_entry *outer)
{
	struct dwarf_unit *unit = entry->unit;
	if (once_enter(&unit->outline_read)) {
		unit->outline = read_outline(unit);
		once_leave(&unit->outline_read);
	}
	const struct container *all = unit->outline->containers.items;
	uint32_t offset = (uint32_t)(entry->start - unit->bytes.data), at = 0;
	if (!all || all[0].start >= offset)
		return false;
	for (size_t count = unit->outline->containers.count; count > 1; count -= count / 2)
		at += all[at + count / 2].start < offset ? count / 2 : 0;
	while (at != ID_NONE && all[at].end <= offset)
		at = all[at].outer;
	return at != ID_NONE && dwarf_entry_at(unit, all[at].start, outer);
}

void dwarf_outline_destroy(struct dwarf_outline *outline)
{
	if (outline)
		vec_deinit(&outline->containers);
	g_free(outline);
}
