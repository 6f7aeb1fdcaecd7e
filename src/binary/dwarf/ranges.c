/* The address ranges of entries, and the way from an address to its unit. */
#include "binary/dwarf/internal.h"

enum { SMALLEST_ENTRY = 3 };

struct dwarf_ranges dwarf_ranges_of(struct dwarf_unit *unit, const struct code_attributes *code)
{
	struct dwarf_ranges ranges = {unit, cursor_over((struct bytes){0}, false),
				      unit->base_address};
	uint64_t size;
	if (code->ranges.form)
		ranges.list = dwarf_range_list(code->ranges);
	else if (dwarf_address(code->low, &ranges.low) && !dwarf_address(code->high, &ranges.high))
		ranges.high = dwarf_constant(code->high, &size) ? ranges.low + size : 0;
	return ranges;
}

struct dwarf_ranges dwarf_ranges(const struct dwarf_entry *entry)
{
	struct code_attributes code = {0};
	struct dwarf_attributes attributes = dwarf_attributes(entry);
	for (struct dwarf_value value;
	     entry->abbrev->has_code && dwarf_next_attribute(&attributes, &value);)
		code_attributes_take(&code, &value);
	return dwarf_ranges_of(entry->unit, &code);
}

static void read_old_range(struct dwarf_ranges *ranges)
{
	unsigned size = ranges->unit->address_size;
	uint64_t low = cursor_uint(&ranges->list, size), high = cursor_uint(&ranges->list, size);
	if (!low && !high) {
		cursor_fail(&ranges->list);
	} else if (low == UINT64_MAX >> (64 - 8 * size)) {
		ranges->base = high;
	} else {
		ranges->low = ranges->base + low;
		ranges->high = ranges->base + high;
	}
}

static uint64_t read_address(struct dwarf_ranges *ranges, bool indexed)
{
	uint64_t address = 0;
	if (!indexed)
		return cursor_uint(&ranges->list, ranges->unit->address_size);
	if (!dwarf_indexed_address(ranges->unit, cursor_uleb(&ranges->list), &address))
		cursor_fail(&ranges->list);
	return address;
}

static void read_range(struct dwarf_ranges *ranges)
{
	struct cursor *list = &ranges->list;
	uint8_t kind = cursor_u8(list);
	bool indexed = kind <= DW_RLE_startx_length;
	switch (kind) {
	case DW_RLE_base_addressx:
	case DW_RLE_base_address:
		ranges->base = read_address(ranges, indexed);
		break;
	case DW_RLE_startx_endx:
	case DW_RLE_start_end:
		ranges->low = read_address(ranges, indexed);
		ranges->high = read_address(ranges, indexed);
		break;
	case DW_RLE_startx_length:
	case DW_RLE_start_length:
		ranges->low = read_address(ranges, indexed);
		ranges->high = ranges->low + cursor_uleb(list);
		break;
	case DW_RLE_offset_pair:
		ranges->low = ranges->base + cursor_uleb(list);
		ranges->high = ranges->base + cursor_uleb(list);
		break;
	default:
		cursor_fail(list);
	}
}

bool dwarf_next_range(struct dwarf_ranges *ranges, uint64_t *low, uint64_t *high)
{
	while (!ranges->list.failed) {
		*low = ranges->low;
		*high = ranges->high;
		ranges->high = 0;
		if (*low < *high && dwarf_is_live(ranges->unit->dwarf, *low))
			return true;
		ranges->entries_read++;
		if (ranges->unit->version == 5)
			read_range(ranges);
		else
			read_old_range(ranges);
	}
	return false;
}

void dwarf_add_ranges(struct dwarf_ranges ranges, struct range_map *map, uint32_t value)
{
	struct dwarf_unit *unit = ranges.unit;
	enum dwarf_section section = unit->version == 5 ? DWARF_RNGLISTS : DWARF_RANGES;
	/* Before version 5, the lists of a split unit are in its skeleton's file. */
	if (section == DWARF_RANGES && unit->skeleton)
		unit = unit->skeleton;
	bool has_list = cursor_left(&ranges.list);
	if (has_list && !dwarf_spend(unit, section, 0))
		return;
	for (uint64_t low, high; dwarf_next_range(&ranges, &low, &high);)
		if (!range_map_add(map, low, high, value))
			break;
	if (has_list)
		dwarf_spend(unit, section, ranges.entries_read * SMALLEST_ENTRY);
}

static void read_aranges(struct dwarf *dwarf)
{
	struct cursor all =
		cursor_over(dwarf_section(dwarf, DWARF_ARANGES), binary_header(dwarf->file)->swap);
	while (cursor_left(&all)) {
		size_t start = cursor_offset(&all);
		uint8_t offset_size;
		struct cursor set = dwarf_take_block(&all, &offset_size);
		uint16_t version = cursor_u16(&set);
		uint64_t offset = cursor_uint(&set, offset_size);
		uint8_t size = cursor_u8(&set), segment_size = cursor_u8(&set);
		if (set.failed || version != 2 || (size != 4 && size != 8) || segment_size)
			continue;
		/* The pairs are aligned to their own size, from the start of the set. */
		cursor_skip(&set, (start - (size_t)(set.at - all.start)) % (2 * size));
		uint32_t index = vec_push(&dwarf->arange_units, (struct arange_unit){offset});
		while (cursor_left(&set)) {
			uint64_t low = cursor_uint(&set, size), length = cursor_uint(&set, size);
			if (dwarf_is_live(dwarf, low))
				range_map_add(&dwarf->aranges, low, low + length, index);
		}
	}
	range_map_finish(&dwarf->aranges, LOWEST_VALUE_WINS);
}

static struct dwarf_unit *find_by_aranges(struct dwarf *dwarf, uint64_t address)
{
	if (once_enter(&dwarf->aranges_read)) {
		read_aranges(dwarf);
		once_leave(&dwarf->aranges_read);
	}
	uint32_t index = range_map_find(&dwarf->aranges, address);
	if (index == ID_NONE)
		return NULL;
	struct arange_unit *listed = &dwarf->arange_units.items[index];
	if (!listed->unit)
		listed->unit = dwarf_unit_at(dwarf, dwarf_section(dwarf, DWARF_INFO),
					     listed->offset, false, NULL);
	return listed->unit;
}

static void add_root_ranges(struct dwarf *dwarf, struct dwarf_unit *unit, uint32_t index)
{
	struct dwarf_entry root;
	if (dwarf_is_type_unit(unit) || !dwarf_unit_root(unit, &root) ||
	    root.tag == DW_TAG_partial_unit)
		return;
	struct dwarf_ranges ranges = dwarf_ranges(&root);
	if (unit->version < 4 && !ranges.high && !cursor_left(&ranges.list))
		dwarf_add_line_ranges(unit, &dwarf->roots, index);
	dwarf_add_ranges(ranges, &dwarf->roots, index);
}

/* Covers the units that .debug_aranges leaves out, which with clang is all of them. */
static void read_roots(struct dwarf *dwarf)
{
	struct id_map listed = {0};
	vec_for_each (range, &dwarf->aranges.ranges)
		id_map_at(&listed, dwarf->arange_units.items[range->value].offset);
	const struct dwarf_unit_list *list = dwarf_scan(dwarf);
	const uint8_t *section = dwarf_section(dwarf, DWARF_INFO).data;
	for (uint32_t i = 0; i < dwarf->info_count; i++) {
		struct dwarf_unit *unit = list->units.items[i];
		if (!id_map_find(&listed, (uint64_t)(unit->bytes.data - section)))
			add_root_ranges(dwarf, unit, i);
	}
	id_map_deinit(&listed);
	range_map_finish(&dwarf->roots, LOWEST_VALUE_WINS);
}

struct dwarf_unit *dwarf_find_unit(struct dwarf *dwarf, uint64_t address)
{
	if (!dwarf_is_live(dwarf, address))
		return NULL;
	struct dwarf_unit *unit = find_by_aranges(dwarf, address);
	if (!unit) {
		if (once_enter(&dwarf->roots_read)) {
			read_roots(dwarf);
			once_leave(&dwarf->roots_read);
		}
		uint32_t index = range_map_find(&dwarf->roots, address);
		unit = index == ID_NONE ? NULL : dwarf->scan.units.items[index];
	}
	return unit && dwarf_unit_open(unit) ? unit : NULL;
}
