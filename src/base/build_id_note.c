#include "base/build_id_note.h"

#include "base/cursor.h"

#include <elf.h>
#include <unistd.h>

enum { MAX_READ = 8192 };

static void skip_padding(struct cursor *cursor, uint64_t alignment)
{
	uint64_t padding = -cursor_offset(cursor) & (alignment == 8 ? 7 : 3);
	cursor_skip(cursor, MIN(padding, cursor_left(cursor)));
}

struct build_id build_id_from_notes(struct bytes notes, uint64_t alignment, bool swap)
{
	struct cursor cursor = cursor_over(notes, swap);
	while (cursor_left(&cursor)) {
		uint32_t name_size = cursor_u32(&cursor);
		uint32_t value_size = cursor_u32(&cursor);
		uint32_t type = cursor_u32(&cursor);
		struct bytes name = cursor_bytes(&cursor, name_size);
		skip_padding(&cursor, alignment);
		struct bytes value = cursor_bytes(&cursor, value_size);
		skip_padding(&cursor, alignment);
		if (type == NT_GNU_BUILD_ID && bytes_start_with(name, "GNU", 4) && value.size)
			return build_id_from_bytes(value);
	}
	return (struct build_id){0};
}

static struct bytes read_at(int fd, uint8_t buffer[MAX_READ], uint64_t offset, uint64_t size)
{
	ssize_t got = pread(fd, buffer, MIN(size, MAX_READ), (off_t)offset);
	return (struct bytes){buffer, MAX(got, 0)};
}

struct build_id build_id_from_file(int fd)
{
	uint8_t headers[MAX_READ], notes[MAX_READ];
	struct build_id id = {0};
	struct bytes start = read_at(fd, headers, 0, sizeof(Elf64_Ehdr));
	if (start.size < sizeof(Elf64_Ehdr) || !bytes_start_with(start, ELFMAG, SELFMAG))
		return id;
	bool wide = start.data[EI_CLASS] == ELFCLASS64;
	unsigned word = wide ? 8 : 4;
#define FIELD(cursor, type, field, size) \
	(cursor_seek(cursor, \
		     wide ? offsetof(Elf64_##type, field) : offsetof(Elf32_##type, field)), \
	 cursor_uint(cursor, size))
	struct cursor header = cursor_over(start, false);
	uint64_t table_offset = FIELD(&header, Ehdr, e_phoff, word);
	uint64_t count = FIELD(&header, Ehdr, e_phnum, 2);
	size_t entry_size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	struct cursor table =
		cursor_over(read_at(fd, headers, table_offset, count * entry_size), false);
	while (!id.size && cursor_left(&table) >= entry_size) {
		struct cursor entry = cursor_sub(&table, entry_size);
		if (FIELD(&entry, Phdr, p_type, 4) != PT_NOTE)
			continue;
		uint64_t offset = FIELD(&entry, Phdr, p_offset, word);
		uint64_t size = FIELD(&entry, Phdr, p_filesz, word);
		id = build_id_from_notes(read_at(fd, notes, offset, size),
					 FIELD(&entry, Phdr, p_align, word), false);
	}
#undef FIELD
	return id;
}
