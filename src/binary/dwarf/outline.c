/*
 * Entries do not point to their parents, so these are found from the root down. The children of
 * each entry on the way are listed once.
 */
#include "binary/dwarf/internal.h"

enum { DEEPEST_NESTING = 256 };

struct children {
	size_t first, count; /* in `offsets` */
};

struct dwarf_outline {
	GMutex lock;
	struct id_map listed; /* from a parent's offset to a position in `lists`, plus one */
	VEC(struct children) lists;
	VEC(uint32_t) offsets;
};

static bool is_container(uint16_t tag)
{
	return tag == DW_TAG_namespace || tag == DW_TAG_module || tag == DW_TAG_structure_type ||
	       tag == DW_TAG_class_type || tag == DW_TAG_union_type ||
	       tag == DW_TAG_enumeration_type || tag == DW_TAG_interface_type ||
	       tag == DW_TAG_subprogram;
}

/* Of a run of children without any of their own, only the first is listed. */
static struct children children_of(struct dwarf_outline *outline, const struct dwarf_entry *parent)
{
	uint64_t *position = id_map_at(&outline->listed, dwarf_entry_offset(parent));
	if (!*position) {
		size_t first = outline->offsets.count;
		struct dwarf_entry child;
		for (bool more = dwarf_first_child(parent, &child), after_parent = false; more;
		     after_parent = child.has_children, more = dwarf_next_sibling(&child, &child))
			if (child.has_children || after_parent)
				vec_push(&outline->offsets, dwarf_entry_offset(&child));
		*position = 1 + vec_push(&outline->lists,
					 (struct children){first, outline->offsets.count - first});
	}
	return outline->lists.items[*position - 1];
}

/* Moves `entry` to its child that has `offset` below it. */
static bool descend(struct dwarf_outline *outline, struct dwarf_entry *entry, uint32_t offset)
{
	struct children children = children_of(outline, entry);
	if (!children.count)
		return false;
	const uint32_t *at = outline->offsets.items + children.first;
	for (size_t count = children.count; count > 1; count -= count / 2)
		at += at[count / 2] <= offset ? count / 2 : 0;
	return *at < offset && dwarf_entry_at(entry->unit, *at, entry) && entry->has_children;
}

bool dwarf_enclosing(const struct dwarf_entry *entry, struct dwarf_entry *outer)
{
	struct dwarf_unit *unit = entry->unit;
	uint32_t offset = dwarf_entry_offset(entry);
	struct dwarf_entry at;
	if (!dwarf_unit_root(unit, &at))
		return false;
	if (once_enter(&unit->outline_made)) {
		unit->outline = g_new0(struct dwarf_outline, 1);
		once_leave(&unit->outline_made);
	}
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&unit->outline->lock);
	bool found = false;
	for (int depth = 0; depth < DEEPEST_NESTING && descend(unit->outline, &at, offset);
	     depth++) {
		if (is_container(at.tag)) {
			*outer = at;
			found = true;
		}
	}
	return found;
}

void dwarf_outline_destroy(struct dwarf_outline *outline)
{
	if (!outline)
		return;
	id_map_deinit(&outline->listed);
	vec_deinit(&outline->lists);
	vec_deinit(&outline->offsets);
	g_free(outline);
}
