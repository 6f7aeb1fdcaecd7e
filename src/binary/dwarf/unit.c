/* Finds units and reads their headers. */
#include "binary/dwarf/internal.h"
#include "binary/elf_file.h"

static bool read_header(struct dwarf_unit *unit, struct bytes section, uint64_t offset,
			bool old_type_unit)
{
	struct cursor outer = cursor_over(section, unit->swap);
	cursor_seek(&outer, offset);
	struct cursor cursor = dwarf_take_block(&outer, &unit->offset_size);
	unit->version = cursor_u16(&cursor);
	if (unit->version < 2 || unit->version > 5)
		return false;
	if (unit->version == 5) {
		unit->type = cursor_u8(&cursor);
		unit->address_size = cursor_u8(&cursor);
		unit->abbrev_offset = cursor_uint(&cursor, unit->offset_size);
	} else {
		unit->type = unit->is_split
				     ? (old_type_unit ? DW_UT_split_type : DW_UT_split_compile)
				     : (old_type_unit ? DW_UT_type : DW_UT_compile);
		unit->abbrev_offset = cursor_uint(&cursor, unit->offset_size);
		unit->address_size = cursor_u8(&cursor);
	}
	if (dwarf_is_type_unit(unit)) {
		unit->id = cursor_u64(&cursor);
		unit->type_offset = cursor_uint(&cursor, unit->offset_size);
	} else if (unit->version == 5 && unit->type >= DW_UT_skeleton) {
		unit->id = cursor_u64(&cursor);
	}
	unit->bytes = bytes_slice(section, offset, cursor_offset(&outer) - offset);
	unit->header_size = (uint8_t)(cursor.at - unit->bytes.data);
	return !cursor.failed && unit->type && unit->type <= DW_UT_split_type &&
	       (unit->address_size == 4 || unit->address_size == 8) &&
	       unit->bytes.size <= UINT32_MAX &&
	       unit->abbrev_offset < dwarf_section(unit->dwarf, DWARF_ABBREV).size;
}

static struct dwarf_unit blank_unit(struct dwarf *dwarf)
{
	return (struct dwarf_unit){
		.dwarf = dwarf, .swap = dwarf->file->header.swap, .is_split = dwarf->is_split};
}

struct dwarf_unit *dwarf_unit_at(struct dwarf *dwarf, struct bytes section, uint64_t offset,
				 bool old_type_unit, const uint32_t *package_offsets)
{
	struct dwarf_unit unit = blank_unit(dwarf);
	if (!read_header(&unit, section, offset, old_type_unit))
		return NULL;
	if (package_offsets)
		memcpy(unit.package_offsets, package_offsets, sizeof unit.package_offsets);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&dwarf->lock);
	uint64_t *known = id_map_at(&dwarf->units_by_start, (uintptr_t)unit.bytes.data);
	if (!*known)
		*known = (uintptr_t)g_memdup2(&unit, sizeof unit);
	return (struct dwarf_unit *)(uintptr_t)*known;
}

static void report_damage(struct dwarf *dwarf)
{
	if (!atomic_exchange(&dwarf->main->told_of_damage, true))
		binary_warn(dwarf->file, "%s: some of its DWARF is damaged, and is left out",
			    dwarf->file->header.path);
}

void dwarf_report_damage(struct dwarf_unit *unit)
{
	report_damage(unit->dwarf);
}

/* The next offset with a header that leads to another header or to the end of the section. */
static uint64_t find_next_header(struct dwarf *dwarf, struct bytes section, uint64_t offset,
				 bool old_types)
{
	struct dwarf_unit unit = blank_unit(dwarf);
	for (; offset < section.size; offset++) {
		if (!read_header(&unit, section, offset, old_types))
			continue;
		uint64_t next = offset + unit.bytes.size;
		if (next == section.size || read_header(&unit, section, next, old_types))
			break;
	}
	return offset;
}

static void scan_section(struct dwarf *dwarf, struct bytes section, bool old_types)
{
	uint64_t resume = 0;
	for (uint64_t offset = 0; offset < section.size;) {
		struct dwarf_unit *unit = dwarf_unit_at(dwarf, section, offset, old_types, NULL);
		if (unit) {
			vec_push(&dwarf->scan.units, unit);
			resume = offset + unit->header_size;
			offset += unit->bytes.size;
			continue;
		}
		/* Either this header or the last unit's length is wrong. */
		report_damage(dwarf);
		offset = find_next_header(dwarf, section, resume, old_types);
		resume = offset + 1;
	}
}

static void scan_other_sections(struct dwarf *dwarf, enum dwarf_section kind)
{
	const uint8_t *scanned = dwarf_section(dwarf, DWARF_INFO).data;
	for (struct elf_section *at = NULL; (at = dwarf_next_section(dwarf, kind, at));) {
		struct bytes section = elf_section_contents(dwarf->file, at);
		if (section.data != scanned)
			scan_section(dwarf, section, kind == DWARF_TYPES);
	}
}

const struct dwarf_unit_list *dwarf_scan(struct dwarf *dwarf)
{
	if (!once_enter(&dwarf->scanned))
		return &dwarf->scan;
	if (!dwarf_package_list(dwarf, &dwarf->scan)) {
		scan_section(dwarf, dwarf_section(dwarf, DWARF_INFO), false);
		dwarf->info_count = dwarf->scan.units.count;
		scan_other_sections(dwarf, DWARF_INFO);
		scan_other_sections(dwarf, DWARF_TYPES);
	}
	vec_for_each (unit, &dwarf->scan.units)
		if (dwarf_is_type_unit(*unit))
			*id_map_at(&dwarf->types_by_signature, (*unit)->id) = (uintptr_t)*unit;
	id_map_freeze(&dwarf->types_by_signature);
	once_leave(&dwarf->scanned);
	return &dwarf->scan;
}

struct dwarf_unit *dwarf_unit_holding(struct dwarf *dwarf, uint64_t offset)
{
	struct dwarf_unit *const *units = dwarf_scan(dwarf)->units.items;
	struct bytes place = bytes_slice(dwarf_section(dwarf, DWARF_INFO), offset, 1);
	if (!dwarf->info_count || !place.size)
		return NULL;
	for (size_t count = dwarf->info_count; count > 1; count -= count / 2)
		units += units[count / 2]->bytes.data <= place.data ? count / 2 : 0;
	return *units;
}

struct dwarf_unit *dwarf_type_unit(struct dwarf *dwarf, uint64_t signature)
{
	dwarf_scan(dwarf);
	const uint64_t *unit = id_map_find(&dwarf->types_by_signature, signature);
	return unit ? (struct dwarf_unit *)(uintptr_t)*unit : NULL;
}

/* Units share a table only if they also agree on the sizes of forms. */
static const struct dwarf_abbrevs *shared_abbrevs(struct dwarf_unit *unit)
{
	struct dwarf *dwarf = unit->dwarf;
	struct cursor cursor = dwarf_section_at(unit, DWARF_ABBREV, unit->abbrev_offset);
	uint64_t key = (uint64_t)cursor_offset(&cursor) << 3 | (unit->version == 2) << 2 |
		       (unit->address_size == 8) << 1 | (unit->offset_size == 8);
	g_mutex_lock(&dwarf->lock);
	const uint64_t *known = id_map_find(&dwarf->abbrevs_by_start, key);
	uint64_t table = known ? *known : 0;
	g_mutex_unlock(&dwarf->lock);
	if (table)
		return (struct dwarf_abbrevs *)(uintptr_t)table;

	if (!dwarf_spend(unit, DWARF_ABBREV, 0))
		return NULL;
	struct dwarf_abbrevs *made =
		dwarf_abbrevs_read(unit, cursor_bytes(&cursor, cursor_left(&cursor)));
	dwarf_spend(unit, DWARF_ABBREV, made->bytes.size);
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&dwarf->lock);
	uint64_t *slot = id_map_at(&dwarf->abbrevs_by_start, key);
	if (*slot)
		dwarf_abbrevs_destroy(made);
	else
		*slot = (uintptr_t)made;
	return (struct dwarf_abbrevs *)(uintptr_t)*slot;
}

static void read_root(struct dwarf_unit *unit, const struct dwarf_entry *root)
{
	if (unit->is_split && unit->version == 5) {
		/* Its tables start right after the headers of their sections. */
		unsigned length_size = unit->offset_size == 8 ? 12 : 4;
		unit->str_offsets_base = length_size + 4;
		unit->rnglists_base = unit->loclists_base = length_size + 8;
	}
	struct dwarf_value low = {0};
	struct dwarf_attributes attributes = dwarf_attributes(root);
	for (struct dwarf_value value; dwarf_next_attribute(&attributes, &value);) {
		switch (value.name) {
		case DW_AT_low_pc:
			low = value;
			break;
		case DW_AT_language:
			unit->language = (uint16_t)value.number;
			break;
		case DW_AT_addr_base:
		case DW_AT_GNU_addr_base:
			unit->addr_base = value.number;
			break;
		case DW_AT_str_offsets_base:
			unit->str_offsets_base = value.number;
			break;
		case DW_AT_rnglists_base:
			unit->rnglists_base = value.number;
			break;
		case DW_AT_loclists_base:
			unit->loclists_base = value.number;
			break;
		case DW_AT_GNU_ranges_base:
			unit->ranges_base = value.number;
			break;
		case DW_AT_GNU_dwo_id:
			unit->id = value.number;
			unit->type = unit->is_split ? unit->type : DW_UT_skeleton;
			break;
		}
	}
	if (!unit->is_split)
		dwarf_address(low, &unit->base_address);
}

bool dwarf_unit_open(struct dwarf_unit *unit)
{
	if (once_enter(&unit->opened)) {
		unit->abbrevs = shared_abbrevs(unit);
		struct dwarf_entry root;
		if (unit->abbrevs &&
		    dwarf_decode_entry(unit, unit->bytes.data + unit->header_size, &root))
			read_root(unit, &root);
		else
			unit->abbrevs = NULL;
		once_leave(&unit->opened);
	}
	return unit->abbrevs;
}

bool dwarf_unit_root(struct dwarf_unit *unit, struct dwarf_entry *root)
{
	return dwarf_entry_at(unit, unit->header_size, root);
}

static void list_units(struct dwarf *dwarf, struct dwarf_unit_list *list, bool only_types)
{
	vec_for_each (unit, &dwarf_scan(dwarf)->units)
		if ((!only_types || dwarf_is_type_unit(*unit)) && dwarf_unit_open(*unit))
			vec_push(&list->units, dwarf_full_unit(*unit));
}

struct dwarf_unit *const *dwarf_units(struct dwarf *dwarf, size_t *count)
{
	struct dwarf_unit_list *list = &dwarf->list;
	if (once_enter(&dwarf->listed)) {
		list_units(dwarf, list, false);
		g_autoptr(GHashTable) split_files = g_hash_table_new(NULL, NULL);
		for (size_t i = 0, own = list->units.count; i < own; i++) {
			struct dwarf *file = list->units.items[i]->dwarf;
			if (file->is_split && g_hash_table_add(split_files, file))
				list_units(file, list, true);
		}
		if (dwarf_supplement(dwarf))
			list_units(dwarf_supplement(dwarf), list, false);
		once_leave(&dwarf->listed);
	}
	*count = list->units.count;
	return list->units.items;
}
