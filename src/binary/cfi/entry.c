#include "binary/cfi/entry.h"

enum pointer_encoding {
	POINTER_NATIVE = 0x00,
	POINTER_ULEB = 0x01,
	POINTER_U16 = 0x02,
	POINTER_U32 = 0x03,
	POINTER_U64 = 0x04,
	POINTER_SLEB = 0x09,
	POINTER_S16 = 0x0a,
	POINTER_S32 = 0x0b,
	POINTER_S64 = 0x0c,
	POINTER_FORMAT = 0x0f,
	POINTER_FROM_ITSELF = 0x10,
	POINTER_FROM_SECTION = 0x30,
	POINTER_BASE = 0x70,
};

static uint64_t read_value(const struct frame_section *frames, struct cursor *cursor,
			   uint8_t encoding)
{
	switch (encoding & POINTER_FORMAT) {
	case POINTER_NATIVE:
		return cursor_uint(cursor, frames->address_size);
	case POINTER_ULEB:
		return cursor_uleb(cursor);
	case POINTER_U16:
		return cursor_u16(cursor);
	case POINTER_U32:
		return cursor_u32(cursor);
	case POINTER_U64:
	case POINTER_S64:
		return cursor_u64(cursor);
	case POINTER_SLEB:
		return (uint64_t)cursor_sleb(cursor);
	case POINTER_S16:
		return (uint64_t)(int16_t)cursor_u16(cursor);
	case POINTER_S32:
		return (uint64_t)(int32_t)cursor_u32(cursor);
	default:
		cursor_fail(cursor);
		return 0;
	}
}

uint64_t cfi_read_pointer(const struct frame_section *frames, struct cursor *cursor,
			  uint8_t encoding)
{
	uint64_t base = 0;
	if ((encoding & POINTER_BASE) == POINTER_FROM_ITSELF)
		base = frames->section.address + cursor_offset(cursor);
	else if ((encoding & POINTER_BASE) == POINTER_FROM_SECTION)
		base = frames->section.address;
	else if (encoding & POINTER_BASE)
		cursor_fail(cursor);
	uint64_t pointer = base + read_value(frames, cursor, encoding);
	return frames->address_size == 4 ? (uint32_t)pointer : pointer;
}

/* A cursor that starts after the entry's length and ends with the entry. */
static struct cursor open_entry(const struct frame_section *frames, uint64_t offset, bool *wide)
{
	struct cursor cursor = cursor_over(frames->section.bytes, frames->swap);
	cursor_seek(&cursor, offset);
	uint64_t length = cursor_u32(&cursor);
	*wide = length == UINT32_MAX;
	if (*wide)
		length = cursor_u64(&cursor);
	if (length > cursor_left(&cursor))
		cursor_fail(&cursor);
	else
		cursor.end = cursor.at + length;
	return cursor;
}

uint64_t cfi_next_entry(const struct frame_section *frames, uint64_t offset)
{
	bool wide;
	struct cursor cursor = open_entry(frames, offset, &wide);
	return cursor.failed ? 0 : cursor_offset(&cursor) + cursor_left(&cursor);
}

/* Reads an entry's id. False for a CIE; otherwise it tells where the entry's CIE is. */
static bool read_cie_offset(const struct frame_section *frames, struct cursor *cursor, bool wide,
			    uint64_t *offset)
{
	if (frames->is_eh_frame) {
		uint64_t here = cursor_offset(cursor), distance = cursor_u32(cursor);
		*offset = here - distance;
		return distance != 0;
	}
	*offset = wide ? cursor_u64(cursor) : cursor_u32(cursor);
	return *offset != (wide ? UINT64_MAX : UINT32_MAX);
}

static bool read_augmentation(const struct frame_section *frames, struct cursor *cursor,
			      const char *letters, struct cie *cie)
{
	cie->has_augmentation_data = *letters == 'z';
	if (!cie->has_augmentation_data) {
		cie->signal_frame = *letters == 'S';
		return !letters[cie->signal_frame];
	}
	struct cursor data = cursor_sub(cursor, cursor_uleb(cursor));
	for (letters++; *letters; letters++) {
		if (*letters == 'R')
			cie->pointer_encoding = cursor_u8(&data);
		else if (*letters == 'L')
			cursor_skip(&data, 1);
		else if (*letters == 'P')
			read_value(frames, &data, cursor_u8(&data));
		else if (*letters == 'S')
			cie->signal_frame = true;
		else if (*letters != 'B' && *letters != 'G') /* arm64's signing key and tags */
			break;
	}
	return !data.failed;
}

static bool read_cie(const struct frame_section *frames, uint64_t offset, struct cie *cie)
{
	bool wide;
	struct cursor cursor = open_entry(frames, offset, &wide);
	if (read_cie_offset(frames, &cursor, wide, &offset))
		return false;
	uint8_t version = cursor_u8(&cursor);
	const char *augmentation = cursor_string(&cursor);
	if (version != 1 && version != 3 && version != 4)
		return false;
	if (version == 4)
		cursor_skip(&cursor, 2); /* the sizes of an address and a segment selector */
	*cie = (struct cie){.code_alignment = cursor_uleb(&cursor)};
	cie->data_alignment = cursor_sleb(&cursor);
	cie->return_address = version == 1 ? cursor_u8(&cursor) : cursor_uleb(&cursor);
	bool understood = read_augmentation(frames, &cursor, augmentation, cie);
	cie->instructions = cursor;
	return understood && !cursor.failed;
}

bool cfi_read_fde(const struct frame_section *frames, uint64_t offset, struct fde *fde)
{
	bool wide;
	struct cursor cursor = open_entry(frames, offset, &wide);
	if (!read_cie_offset(frames, &cursor, wide, &offset) || cursor.failed ||
	    !read_cie(frames, offset, &fde->cie))
		return false;
	fde->start = cfi_read_pointer(frames, &cursor, fde->cie.pointer_encoding);
	fde->end = fde->start + read_value(frames, &cursor, fde->cie.pointer_encoding);
	if (fde->cie.has_augmentation_data)
		cursor_skip(&cursor, cursor_uleb(&cursor));
	fde->instructions = cursor;
	return !cursor.failed && fde->end > fde->start;
}
