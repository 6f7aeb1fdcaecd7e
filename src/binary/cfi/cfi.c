#include "base/once.h"
#include "base/vec.h"
#include "binary/cfi/entry.h"

#include <elf.h>

struct indexed_entry {
	uint64_t start, offset;
};

/* A section's entries by address: in the linker's table or, without one, in `entries`. */
struct frame_index {
	struct frame_section frames;
	struct bytes table; /* pairs of 32-bit distances from `table_base`: code, entry */
	uint64_t table_base;
	VEC(struct indexed_entry) entries;
};

struct cfi {
	struct binary *binary;
	struct frame_index eh_frame, debug_frame;
	struct once debug_frame_indexed;
};

static int compare_entries(const void *a, const void *b)
{
	const struct indexed_entry *left = a, *right = b;
	return COMPARE(left->start, right->start);
}

static void index_entries(struct frame_index *index)
{
	for (uint64_t offset = 0, next; (next = cfi_next_entry(&index->frames, offset));
	     offset = next) {
		struct fde fde;
		/* Linkers give the entries of discarded code the address 0. */
		if (cfi_read_fde(&index->frames, offset, &fde) && fde.start)
			vec_push(&index->entries, (struct indexed_entry){fde.start, offset});
	}
	vec_sort(&index->entries, compare_entries);
}

/* Takes the table of .eh_frame_hdr if it is usable. Returns the address of .eh_frame, or 0. */
static uint64_t read_header(struct frame_index *index, struct section section)
{
	struct frame_section header = index->frames;
	header.section = section;
	struct cursor cursor = cursor_over(section.bytes, header.swap);
	if (cursor_u8(&cursor) != 1)
		return 0;
	uint8_t address_encoding = cursor_u8(&cursor), count_encoding = cursor_u8(&cursor),
		table_encoding = cursor_u8(&cursor);
	uint64_t address = cfi_read_pointer(&header, &cursor, address_encoding);
	if (count_encoding != POINTER_OMITTED && table_encoding == POINTER_FROM_TABLE_32) {
		uint64_t count = cfi_read_pointer(&header, &cursor, count_encoding);
		index->table = cursor_bytes(&cursor, MIN(count, UINT32_MAX) * 8);
		index->table_base = section.address;
	}
	return address;
}

static struct indexed_entry entry_at(const struct frame_index *index, size_t position)
{
	if (!index->table.size)
		return index->entries.items[position];
	struct cursor pair =
		cursor_over(bytes_slice(index->table, position * 8, 8), index->frames.swap);
	uint64_t start = index->table_base + (uint64_t)(int32_t)cursor_u32(&pair);
	uint64_t entry = index->table_base + (uint64_t)(int32_t)cursor_u32(&pair);
	return (struct indexed_entry){start, entry - index->frames.section.address};
}

static bool search(const struct frame_index *index, uint64_t address, struct fde *fde)
{
	size_t low = 0, high = index->table.size ? index->table.size / 8 : index->entries.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		if (entry_at(index, middle).start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* An empty function's entry has the same start as the next one's. */
	for (size_t tries = MIN(low, 2); tries > 0; tries--)
		if (cfi_read_fde(&index->frames, entry_at(index, --low).offset, fde) &&
		    address >= fde->start && address < fde->end)
			return true;
	return false;
}

static const struct frame_section *find_fde(struct cfi *cfi, uint64_t address, struct fde *fde)
{
	if (search(&cfi->eh_frame, address, fde))
		return &cfi->eh_frame.frames;
	if (once_enter(&cfi->debug_frame_indexed)) {
		if (cfi->binary)
			cfi->debug_frame.frames.section =
				binary_debug_section(cfi->binary, ".debug_frame");
		index_entries(&cfi->debug_frame);
		once_leave(&cfi->debug_frame_indexed);
	}
	return search(&cfi->debug_frame, address, fde) ? &cfi->debug_frame.frames : NULL;
}

static struct cfi *create(const struct cfi_sections *sections, struct binary *binary)
{
	struct cfi *cfi = g_new0(struct cfi, 1);
	cfi->binary = binary;
	cfi->debug_frame.frames = (struct frame_section){
		.section = sections->debug_frame,
		.swap = sections->swap,
		.address_size = sections->address_size,
		.machine = sections->machine,
	};
	struct frame_section *frames = &cfi->eh_frame.frames;
	*frames = cfi->debug_frame.frames;
	frames->is_eh_frame = true;
	frames->section = sections->eh_frame;
	uint64_t address = read_header(&cfi->eh_frame, sections->eh_frame_hdr);
	if (!frames->section.bytes.size && address && binary)
		frames->section = (struct section){binary_bytes_at(binary, address), address};
	if (!cfi->eh_frame.table.size)
		index_entries(&cfi->eh_frame);
	return cfi;
}

struct cfi *cfi_create_from_sections(const struct cfi_sections *sections)
{
	return create(sections, NULL);
}

static void *create_part(struct binary *binary)
{
	const struct binary_header *header = binary_header(binary);
	struct cfi_sections sections = {
		.eh_frame = binary_section(binary, ".eh_frame"),
		.machine = header->machine,
		.address_size = header->address_size,
		.swap = header->swap,
	};
	/* The program header serves files without section headers too. */
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_GNU_EH_FRAME)
			sections.eh_frame_hdr = (struct section){
				binary_bytes_at(binary, segments[i].address), segments[i].address};
	return create(&sections, binary);
}

void cfi_destroy(struct cfi *cfi)
{
	if (!cfi)
		return;
	vec_deinit(&cfi->eh_frame.entries);
	vec_deinit(&cfi->debug_frame.entries);
	g_free(cfi);
}

static void destroy_part(void *cfi)
{
	cfi_destroy(cfi);
}

struct cfi *binary_cfi(struct binary *binary)
{
	return binary_part(binary, PART_CFI, create_part, destroy_part);
}

bool cfi_find_entry(struct cfi *cfi, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct fde fde;
	if (!find_fde(cfi, address, &fde))
		return false;
	*start = fde.start;
	*end = fde.end;
	return true;
}

bool cfi_find_row(struct cfi *cfi, uint64_t address, struct cfi_row *row)
{
	struct fde fde;
	const struct frame_section *frames = find_fde(cfi, address, &fde);
	return frames && cfi_run(frames, &fde, address, row);
}
