#include "binary/elf_file.h"

#include "binary/decompress.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

/* A file and its sections may decompress to the allowance plus so many times its stored size. */
enum { ALLOWANCE = 128 << 20, ALLOWANCE_PER_BYTE = 100, MOST_SECTIONS = 1 << 20 };
#define LARGEST_FILE ((uint64_t)2 << 30)

struct table_place {
	uint64_t offset, count, entry_size;
};

static struct bytes table_bytes(const struct binary *binary, struct table_place place)
{
	uint64_t size;
	if (!place.offset || __builtin_mul_overflow(place.count, place.entry_size, &size))
		return (struct bytes){0};
	return bytes_slice(binary->image.bytes, place.offset, size);
}

/* Returns the offset of its name. */
static uint32_t read_section(const struct binary *binary, struct cursor cursor,
			     struct elf_section *section)
{
	unsigned word = binary->header.address_size;
	uint32_t name = cursor_u32(&cursor);
	section->type = cursor_u32(&cursor);
	section->flags = cursor_uint(&cursor, word);
	section->address = cursor_uint(&cursor, word);
	uint64_t offset = cursor_uint(&cursor, word);
	section->size = cursor_uint(&cursor, word);
	section->link = cursor_u32(&cursor);
	section->info = cursor_u32(&cursor);
	section->alignment = cursor_uint(&cursor, word);
	section->entry_size = cursor_uint(&cursor, word);
	if (section->type != SHT_NOBITS && section->type != SHT_NULL)
		section->stored = bytes_slice(binary->image.bytes, offset, section->size);
	return name;
}

static struct cursor table_entry(const struct binary *binary, struct table_place place,
				 uint64_t index)
{
	return cursor_over(bytes_slice(binary->image.bytes, place.offset + index * place.entry_size,
				       place.entry_size),
			   binary->header.swap);
}

/* A file runs without its section headers, so damage to them is no error. */
static void read_sections(struct binary *binary, struct table_place place, uint32_t names_index)
{
	if (!place.offset || place.entry_size < sizeof(Elf32_Shdr))
		return;
	/* Section 0 holds the numbers that are too large for the file header. */
	struct elf_section first = {0}, names = {0};
	read_section(binary, table_entry(binary, place, 0), &first);
	place.count = place.count ? place.count : first.size;
	if (place.count > MOST_SECTIONS)
		return;
	binary->section_table = table_bytes(binary, place);
	if (!binary->section_table.size)
		return;
	names_index = names_index == SHN_XINDEX ? first.link : names_index;
	read_section(binary, table_entry(binary, place, names_index), &names);
	vec_resize(&binary->sections, place.count);
	uint64_t room = 2 * (uint64_t)binary->image.bytes.size;
	for (size_t i = 0; i < place.count; i++) {
		struct elf_section *section = &binary->sections.items[i];
		uint32_t name = read_section(binary, table_entry(binary, place, i), section);
		section->name = name < names.stored.size ? (char *)names.stored.data + name : "";
		/* Sections do not overlap. If many did, reading them would outgrow the file. */
		if (section->stored.size > room)
			section->stored = (struct bytes){0};
		room -= section->stored.size;
	}
}

static bool holds_only_debug_data(const struct binary *binary)
{
	bool code_was_removed = false;
	vec_for_each (section, &binary->sections) {
		if (elf_section_is_code(section) && section->stored.size)
			return false;
		code_was_removed |= elf_section_is_code(section) && section->type == SHT_NOBITS;
	}
	return code_was_removed;
}

static void read_segments(struct binary *binary, struct table_place place)
{
	unsigned word = binary->header.address_size;
	if (place.entry_size < sizeof(Elf32_Phdr) || !table_bytes(binary, place).size)
		return;
	uint64_t end = 0;
	for (size_t i = 0; i < place.count; i++) {
		struct cursor cursor = table_entry(binary, place, i);
		struct segment segment = {.type = cursor_u32(&cursor)};
		if (word == 8)
			segment.flags = cursor_u32(&cursor);
		segment.file_offset = cursor_uint(&cursor, word);
		segment.address = cursor_uint(&cursor, word);
		cursor_skip(&cursor, word);
		segment.file_size = cursor_uint(&cursor, word);
		segment.memory_size = cursor_uint(&cursor, word);
		if (word == 4)
			segment.flags = cursor_u32(&cursor);
		segment.alignment = cursor_uint(&cursor, word);
		if (binary->header.debug_only && segment.type == PT_LOAD) {
			/* objcopy rewrites offsets. Linkers take the first that suits the address.
			 */
			if (segment.file_size != segment.memory_size)
				segment.file_offset =
					end + (segment.address - end) % MAX(segment.alignment, 1);
			segment.file_size = segment.memory_size;
			end = segment.file_offset + segment.file_size;
		}
		vec_push(&binary->segments, segment);
	}
}

static struct kiln_error *read_headers(struct binary *binary)
{
	struct binary_header *header = &binary->header;
	struct bytes file = binary->image.bytes;
	if (file.size < EI_NIDENT || !bytes_start_with(file, ELFMAG, SELFMAG))
		return error_new(KILN_ERROR_FORMAT, "%s is not an ELF file", header->path);
	uint8_t class = file.data[EI_CLASS], order = file.data[EI_DATA];
	unsigned word = header->address_size = class == ELFCLASS64 ? 8 : 4;
	header->swap = (order == ELFDATA2MSB) != (G_BYTE_ORDER == G_BIG_ENDIAN);

	struct cursor cursor = cursor_over(file, header->swap);
	struct table_place segments, sections;
	cursor_skip(&cursor, EI_NIDENT);
	header->type = cursor_u16(&cursor);
	header->machine = cursor_u16(&cursor);
	cursor_skip(&cursor, 4);
	header->entry = cursor_uint(&cursor, word);
	segments.offset = cursor_uint(&cursor, word);
	sections.offset = cursor_uint(&cursor, word);
	cursor_skip(&cursor, 6);
	segments.entry_size = cursor_u16(&cursor);
	segments.count = cursor_u16(&cursor);
	sections.entry_size = cursor_u16(&cursor);
	sections.count = cursor_u16(&cursor);
	uint16_t names_index = cursor_u16(&cursor);
	if (!cursor.failed && (class == ELFCLASS32 || class == ELFCLASS64) &&
	    (order == ELFDATA2LSB || order == ELFDATA2MSB)) {
		read_sections(binary, sections, names_index);
		header->debug_only = holds_only_debug_data(binary);
		read_segments(binary, segments);
	}
	if (!binary->sections.count && !binary->segments.count)
		return error_new(KILN_ERROR_FORMAT,
				 "%s is damaged or cut short: its ELF headers cannot be read",
				 header->path);
	if (header->type == ET_REL)
		elf_lay_out(binary);
	return NULL;
}

struct kiln_error *elf_create(struct image *image, const char *path, struct binary **binary)
{
	uint64_t allowance = ALLOWANCE + (uint64_t)image->bytes.size * ALLOWANCE_PER_BYTE;
	if (compression_of_file(image->bytes) != COMPRESSION_NONE) {
		struct image packed = *image;
		*image = (struct image){0};
		bool unpacked = decompress_file(packed.bytes, MIN(allowance, LARGEST_FILE), image);
		image_deinit(&packed);
		if (!unpacked)
			return error_new(KILN_ERROR_FORMAT,
					 "%s is damaged, or decompresses past the limit of %d MB "
					 "plus %d times its size, "
					 "or 2 GB; decompress it first",
					 path, ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
		allowance -= image->bytes.size;
	}
	struct binary *made = g_new0(struct binary, 1);
	made->image = *image;
	made->allowance = (int64_t)allowance;
	*image = (struct image){0};
	made->header.path = g_strdup(path);
	struct kiln_error *error = read_headers(made);
	if (error) {
		elf_destroy(made);
		return error;
	}
	elf_identify(made);
	*binary = made;
	return NULL;
}

void elf_destroy(struct binary *binary)
{
	if (!binary)
		return;
	for (size_t i = BINARY_PARTS; i--;)
		if (binary->parts[i].value && binary->parts[i].destroy)
			binary->parts[i].destroy(binary->parts[i].value);
	vec_for_each (section, &binary->sections)
		image_deinit(&section->copy);
	for (struct dependency *at = binary->dependencies, *next; at; at = next) {
		next = at->next;
		g_free(at);
	}
	vec_deinit(&binary->sections);
	vec_deinit(&binary->segments);
	image_deinit(&binary->image);
	g_free((char *)binary->header.path);
	g_free(binary);
}

/* Old GNU tools mark a compressed section by naming it .zdebug_info for .debug_info. */
static bool has_zdebug_name(const struct elf_section *section)
{
	return strncmp(section->name, ".zdebug_", 8) == 0;
}

bool elf_section_is_compressed(const struct elf_section *section)
{
	return (section->flags & SHF_COMPRESSED) || has_zdebug_name(section);
}

struct elf_section *elf_find_section(struct binary *binary, const char *name,
				     struct elf_section *previous)
{
	size_t first = previous ? (size_t)(previous - binary->sections.items) + 1 : 0;
	for (size_t i = first; *name && i < binary->sections.count; i++) {
		struct elf_section *section = &binary->sections.items[i];
		if (section->stored.size &&
		    (strcmp(section->name, name) == 0 ||
		     (has_zdebug_name(section) && strcmp(section->name + 2, name + 1) == 0)))
			return section;
	}
	return NULL;
}

struct elf_section *elf_section_of_type(struct binary *binary, uint32_t type)
{
	vec_for_each (section, &binary->sections)
		if (section->type == type && section->stored.size)
			return section;
	return NULL;
}

static bool decompress_section(struct binary *binary, struct elf_section *section)
{
	struct cursor cursor = cursor_over(section->stored, binary->header.swap);
	enum compression method = COMPRESSION_ZLIB;
	uint64_t size;
	if (section->flags & SHF_COMPRESSED) {
		unsigned word = binary->header.address_size;
		uint32_t type = cursor_u32(&cursor);
		if (type != ELFCOMPRESS_ZLIB)
			method = type == ELFCOMPRESS_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_NONE;
		cursor_skip(&cursor, word - 4);
		size = cursor_uint(&cursor, word);
		cursor_skip(&cursor, word);
	} else {
		cursor.swap = G_BYTE_ORDER == G_LITTLE_ENDIAN;
		cursor_skip(&cursor, strlen("ZLIB"));
		size = cursor_u64(&cursor);
	}
	if (size > INT64_MAX || (int64_t)size > binary->allowance) {
		binary_warn(binary,
			    "%s: its sections decompress past the limit of %d MB plus %d times its "
			    "size",
			    binary->header.path, ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
		return false;
	}
	binary->allowance -= (int64_t)size;
	return decompress_exactly(method, cursor_bytes(&cursor, cursor_left(&cursor)), size,
				  &section->copy);
}

struct bytes elf_section_contents(struct binary *binary, struct elf_section *section)
{
	if (!section)
		return (struct bytes){0};
	if (!section->relocations && !elf_section_is_compressed(section))
		return section->stored;
	if (once_enter(&section->loaded)) {
		bool copied = elf_section_is_compressed(section)
				      ? decompress_section(binary, section)
				      : image_copy(&section->copy, section->stored);
		section->contents = section->copy.bytes;
		image_release(&binary->image, section->stored);
		if (copied && section->relocations)
			elf_relocate(binary, section, (uint8_t *)section->contents.data,
				     section->contents.size);
		if (!copied)
			binary_warn(binary, "%s: cannot read its section %s", binary->header.path,
				    section->name);
		once_leave(&section->loaded);
	}
	return section->contents;
}
