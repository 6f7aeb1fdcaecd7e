/* Reads ELF symbol and relocation tables, and applies relocations to debug sections. */
#include "binary/elf_file.h"

static size_t symbol_size(const struct binary *binary)
{
	return binary->header.address_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

struct elf_symbol_table elf_symbol_table(struct binary *binary, struct elf_section *section)
{
	struct elf_symbol_table table = {.binary = binary};
	if (!section)
		return table;
	table.entries = elf_section_contents(binary, section);
	table.count = table.entries.size / symbol_size(binary);
	struct elf_section *strings = elf_section_at(binary, section->link);
	if (strings && strings->type == SHT_STRTAB)
		table.strings = elf_section_contents(binary, strings);
	struct elf_section *indexes = binary->sections.count >= SHN_LORESERVE
					      ? elf_section_of_type(binary, SHT_SYMTAB_SHNDX)
					      : NULL;
	if (indexes)
		table.section_indexes = indexes->stored;
	return table;
}

/* The last chain of a GNU hash table ends at the last symbol. */
static uint64_t count_gnu_hashed(const struct binary *binary, struct bytes table)
{
	struct cursor cursor = cursor_over(table, binary->header.swap);
	uint32_t buckets = cursor_u32(&cursor), first = cursor_u32(&cursor), last = 0;
	cursor_skip(&cursor, (uint64_t)cursor_u32(&cursor) * binary->header.address_size + 4);
	for (uint32_t i = 0; i < buckets && !cursor.failed; i++) {
		uint32_t start = cursor_u32(&cursor);
		last = MAX(last, start);
	}
	if (last < first)
		return 0;
	cursor_skip(&cursor, (uint64_t)(last - first) * 4);
	while (!(cursor_u32(&cursor) & 1) && !cursor.failed)
		last++;
	return (uint64_t)last + 1;
}

struct elf_symbol_table elf_dynamic_symbol_table(struct binary *binary)
{
	struct elf_symbol_table table = {.binary = binary};
	struct cursor cursor = cursor_over((struct bytes){0}, false);
	vec_for_each (segment, &binary->segments)
		if (segment->type == PT_DYNAMIC)
			cursor = cursor_over(binary_bytes_at(binary, segment->address),
					     binary->header.swap);
	uint64_t count = 0;
	for (uint64_t tag; (tag = cursor_uint(&cursor, binary->header.address_size));) {
		struct bytes target =
			binary_bytes_at(binary, cursor_uint(&cursor, binary->header.address_size));
		if (tag == DT_SYMTAB) {
			table.entries = target;
		} else if (tag == DT_STRTAB) {
			table.strings = target;
		} else if (tag == DT_GNU_HASH && !count) {
			count = count_gnu_hashed(binary, target);
		} else if (tag == DT_HASH) {
			struct cursor hash = cursor_over(target, binary->header.swap);
			cursor_skip(&hash, 4);
			count = cursor_u32(&hash);
		}
	}
	table.count = MIN(count, table.entries.size / symbol_size(binary));
	return table;
}

struct elf_symbol elf_symbol_at(const struct elf_symbol_table *table, size_t index)
{
	const struct binary *binary = table->binary;
	size_t size = symbol_size(binary);
	struct cursor cursor =
		cursor_over(bytes_slice(table->entries, index * size, size), binary->header.swap);
	struct elf_symbol symbol = {.name = cursor_u32(&cursor)};
	if (size == sizeof(Elf32_Sym)) {
		symbol.address = cursor_u32(&cursor);
		symbol.size = cursor_u32(&cursor);
	}
	uint8_t info = cursor_u8(&cursor);
	symbol.type = ELF64_ST_TYPE(info);
	symbol.binding = ELF64_ST_BIND(info);
	symbol.visibility = ELF64_ST_VISIBILITY(cursor_u8(&cursor));
	symbol.section = cursor_u16(&cursor);
	if (size == sizeof(Elf64_Sym)) {
		symbol.address = cursor_u64(&cursor);
		symbol.size = cursor_u64(&cursor);
	}
	if (symbol.section == SHN_XINDEX) {
		cursor = cursor_over(table->section_indexes, binary->header.swap);
		cursor_seek(&cursor, index * 4);
		symbol.section = cursor_u32(&cursor);
	} else if (symbol.section >= SHN_LORESERVE) {
		symbol.section = 0;
	}
	if (binary->header.type == ET_REL && elf_section_at(binary, symbol.section))
		symbol.address += elf_section_at(binary, symbol.section)->address;
	return symbol;
}

bool elf_next_relocation(const struct binary *binary, const struct elf_section *section,
			 struct cursor *cursor, struct elf_relocation *relocation)
{
	unsigned word = binary->header.address_size;
	relocation->offset = cursor_uint(cursor, word);
	uint64_t info = cursor_uint(cursor, word);
	uint64_t addend = section->type == SHT_RELA ? cursor_uint(cursor, word) : 0;
	relocation->addend = word == 8 ? (int64_t)addend : (int32_t)addend;
	relocation->symbol = (uint32_t)(word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
	relocation->type = (uint32_t)(word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info));
	return !cursor->failed;
}

/* Code that stays comes first, then code for start-up only, then data. */
static int layout_rank(const struct elf_section *section)
{
	if (!elf_section_is_code(section))
		return 2;
	return g_str_has_prefix(section->name, ".init");
}

void elf_lay_out(struct binary *binary)
{
	uint64_t address = 0;
	for (int rank = 0; rank <= 2; rank++) {
		vec_for_each (section, &binary->sections) {
			if (!(section->flags & SHF_ALLOC) || layout_rank(section) != rank)
				continue;
			section->address = address + -address % MAX(section->alignment, 1);
			address = section->address + section->size;
		}
	}
	vec_for_each (section, &binary->sections) {
		struct elf_section *target = elf_section_at(binary, section->info);
		if ((section->type == SHT_RELA || section->type == SHT_REL) && target &&
		    !(target->flags & SHF_ALLOC) && strstr(target->name, "debug_") &&
		    target->type != SHT_SYMTAB && target->type != SHT_STRTAB)
			target->relocations = (uint32_t)(section - binary->sections.items);
	}
}

/* Debug sections use only absolute addresses and offsets. Gives 0 for other kinds. */
static unsigned relocation_width(uint16_t machine, uint32_t type)
{
	static const struct {
		uint16_t machine, of_4_bytes, of_8_bytes;
	} kinds[] = {
		{EM_X86_64, R_X86_64_32, R_X86_64_64},
		{EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64},
		{EM_386, R_386_32, 0},
		{EM_ARM, R_ARM_ABS32, 0},
		{EM_PPC, R_PPC_ADDR32, 0},
		{EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64},
		{EM_S390, R_390_32, R_390_64},
	};
	for (size_t i = 0; type && i < G_N_ELEMENTS(kinds); i++)
		if (kinds[i].machine == machine)
			return type == kinds[i].of_4_bytes   ? 4
			       : type == kinds[i].of_8_bytes ? 8
							     : 0;
	return 0;
}

static void store(uint8_t *place, unsigned size, uint64_t value, bool swap)
{
	bool big_endian = swap == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
	for (unsigned i = 0; i < size; i++)
		place[big_endian ? size - 1 - i : i] = (uint8_t)(value >> 8 * i);
}

void elf_relocate(struct binary *binary, const struct elf_section *section, uint8_t *contents,
		  size_t size)
{
	struct elf_section *list = elf_section_at(binary, section->relocations);
	struct elf_symbol_table symbols =
		elf_symbol_table(binary, elf_section_of_type(binary, SHT_SYMTAB));
	struct cursor cursor = cursor_over(list->stored, binary->header.swap);
	for (struct elf_relocation next; elf_next_relocation(binary, list, &cursor, &next);) {
		unsigned width = relocation_width(binary->header.machine, next.type);
		struct cursor place = cursor_over((struct bytes){contents, size}, cursor.swap);
		cursor_seek(&place, next.offset);
		uint64_t in_place = cursor_uint(&place, width);
		uint64_t addend = list->type == SHT_REL ? in_place : (uint64_t)next.addend;
		if (!place.failed)
			store(contents + next.offset, width,
			      elf_symbol_at(&symbols, next.symbol).address + addend, cursor.swap);
	}
}
