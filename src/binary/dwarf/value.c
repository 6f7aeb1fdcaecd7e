/* The forms in which attributes are stored, and what their values mean. */
#include "binary/dwarf/internal.h"

unsigned dwarf_form_size(const struct dwarf_unit *unit, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_ref1:
	case DW_FORM_flag:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return unit->address_size;
	case DW_FORM_ref_addr:
		return unit->version == 2 ? unit->address_size : unit->offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return unit->offset_size;
	}
	return VARIABLE_SIZE;
}

void dwarf_read_value(struct cursor *cursor, struct dwarf_value *value)
{
	while (value->form == DW_FORM_indirect)
		value->form = (uint16_t)cursor_uleb(cursor);
	switch (value->form) {
	case DW_FORM_flag_present:
		value->number = 1;
		break;
	case DW_FORM_sdata:
		value->number = (uint64_t)cursor_sleb(cursor);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value->number = cursor_uleb(cursor);
		break;
	case DW_FORM_string:
		value->block.data = (const uint8_t *)cursor_string(cursor);
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		value->block = cursor_bytes(cursor, cursor_uleb(cursor));
		break;
	case DW_FORM_block1:
		value->block = cursor_bytes(cursor, cursor_u8(cursor));
		break;
	case DW_FORM_block2:
		value->block = cursor_bytes(cursor, cursor_u16(cursor));
		break;
	case DW_FORM_block4:
		value->block = cursor_bytes(cursor, cursor_u32(cursor));
		break;
	case DW_FORM_data16:
		value->block = cursor_bytes(cursor, 16);
		break;
	default:
		/* An unknown form has no size, which fails the cursor. */
		value->number = cursor_uint(cursor, dwarf_form_size(value->unit, value->form));
	}
}

/* An image ends in a zero byte, so a string cannot run out of it. */
static const char *string_at(struct dwarf *dwarf, enum dwarf_section section, uint64_t offset)
{
	return dwarf ? (const char *)bytes_slice(dwarf_section(dwarf, section), offset, 1).data
		     : NULL;
}

static bool read_indexed(const struct dwarf_unit *unit, enum dwarf_section section, uint64_t base,
			 uint64_t index, unsigned size, uint64_t *result)
{
	struct cursor cursor = dwarf_section_at(unit, section, base);
	cursor_skip(&cursor, MIN(index, UINT32_MAX) * size);
	*result = cursor_uint(&cursor, size);
	return !cursor.failed;
}

const char *dwarf_string(struct dwarf_value value)
{
	struct dwarf_unit *unit = value.unit;
	uint64_t offset;
	switch (value.form) {
	case DW_FORM_string:
		return (const char *)value.block.data;
	case DW_FORM_strp:
		return string_at(unit->dwarf, DWARF_STR, value.number);
	case DW_FORM_line_strp:
		return string_at(unit->dwarf, DWARF_LINE_STR, value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return string_at(dwarf_supplement(unit->dwarf), DWARF_STR, value.number);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		if (read_indexed(unit, DWARF_STR_OFFSETS, unit->str_offsets_base, value.number,
				 unit->offset_size, &offset))
			return string_at(unit->dwarf, DWARF_STR, offset);
	}
	return NULL;
}

bool dwarf_constant(struct dwarf_value value, uint64_t *constant)
{
	switch (value.form) {
	case DW_FORM_data1:
	case DW_FORM_data2:
	case DW_FORM_data4:
	case DW_FORM_data8:
	case DW_FORM_sdata:
	case DW_FORM_udata:
	case DW_FORM_implicit_const:
	case DW_FORM_flag:
	case DW_FORM_flag_present:
		*constant = value.number;
		return true;
	}
	return false;
}

bool dwarf_indexed_address(struct dwarf_unit *unit, uint64_t index, uint64_t *address)
{
	unit = unit->skeleton ? unit->skeleton : unit;
	return read_indexed(unit, DWARF_ADDR, unit->addr_base, index, unit->address_size, address);
}

bool dwarf_address(struct dwarf_value value, uint64_t *address)
{
	switch (value.form) {
	case DW_FORM_addr:
		*address = value.number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		return dwarf_indexed_address(value.unit, value.number, address);
	}
	return false;
}

static bool entry_in_file(struct dwarf *dwarf, uint64_t offset, struct dwarf_entry *entry)
{
	struct dwarf_unit *unit = dwarf ? dwarf_unit_holding(dwarf, offset) : NULL;
	if (!unit)
		return false;
	uint64_t start = (uint64_t)(unit->bytes.data - dwarf_section(dwarf, DWARF_INFO).data);
	return dwarf_entry_at(unit, offset - start, entry);
}

bool dwarf_reference(struct dwarf_value value, struct dwarf_entry *target)
{
	struct dwarf_unit *unit = value.unit;
	switch (value.form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		return dwarf_entry_at(unit, value.number, target);
	case DW_FORM_ref_addr:
		return entry_in_file(unit->dwarf, value.number, target);
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt:
		return entry_in_file(dwarf_supplement(unit->dwarf), value.number, target);
	case DW_FORM_ref_sig8:
		unit = dwarf_type_unit(unit->dwarf, value.number);
		return unit && dwarf_entry_at(unit, unit->type_offset, target);
	}
	return false;
}

const char *dwarf_file(struct dwarf_value value)
{
	uint64_t index;
	return dwarf_constant(value, &index) ? dwarf_unit_file(value.unit, index) : NULL;
}

/* `base` is where the unit's table of offsets is, for a value that indexes it. */
static struct cursor list_in(struct dwarf_value value, enum dwarf_section section, uint64_t base)
{
	uint64_t offset = UINT64_MAX;
	if (value.form == DW_FORM_loclistx || value.form == DW_FORM_rnglistx) {
		bool found = read_indexed(value.unit, section, base, value.number,
					  value.unit->offset_size, &offset);
		offset = found ? offset + base : UINT64_MAX;
	} else if (value.form == DW_FORM_sec_offset ||
		   (value.unit->version < 4 &&
		    (value.form == DW_FORM_data4 || value.form == DW_FORM_data8))) {
		offset = value.number;
	}
	return dwarf_section_at(value.unit, section, offset);
}

struct cursor dwarf_location_list(struct dwarf_value value)
{
	if (value.form)
		return list_in(value, value.unit->version == 5 ? DWARF_LOCLISTS : DWARF_LOC,
			       value.unit->loclists_base);
	struct cursor none = cursor_over((struct bytes){0}, false);
	cursor_fail(&none);
	return none;
}

struct cursor dwarf_range_list(struct dwarf_value value)
{
	struct dwarf_unit *unit = value.unit;
	if (unit->version == 5)
		return list_in(value, DWARF_RNGLISTS, unit->rnglists_base);
	/* In GNU's split DWARF the lists stay in the binary. */
	if (unit->skeleton)
		return dwarf_section_at(unit->skeleton, DWARF_RANGES,
					unit->skeleton->ranges_base + value.number);
	return list_in(value, DWARF_RANGES, 0);
}
