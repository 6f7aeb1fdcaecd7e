/* The global offset table, through which position-independent code reaches variables. */
#include "symbolize/types/program.h"

#include <elf.h>

struct relocation {
	uint64_t address, addend;
	uint32_t type, symbol;
};

/* The value of a symbol that the binary defines itself; 0 for the null symbol. */
static bool symbol_value(struct program *program, struct bytes symbols, uint32_t index,
			 uint64_t *value)
{
	struct cursor cursor = cursor_over(symbols, binary_header(program->binary)->swap);
	cursor_seek(&cursor, (uint64_t)index * sizeof(Elf64_Sym) + offsetof(Elf64_Sym, st_shndx));
	uint16_t section = cursor_u16(&cursor);
	*value = cursor_u64(&cursor);
	return !index || section != SHN_UNDEF;
}

static uint64_t word_at(struct program *program, uint64_t address)
{
	struct cursor cursor = cursor_over(binary_bytes_at(program->binary, address),
					   binary_header(program->binary)->swap);
	return cursor_u64(&cursor);
}

static bool read_slot(struct program *program, struct bytes symbols, struct relocation relocation,
		      struct got_slot *slot)
{
	if (!symbol_value(program, symbols, relocation.symbol, &slot->value))
		return false;
	slot->value += relocation.addend;
	switch (relocation.type) {
	case R_X86_64_GLOB_DAT:
	case R_X86_64_RELATIVE:
	case R_AARCH64_GLOB_DAT:
	case R_AARCH64_RELATIVE:
		slot->kind = GOT_ADDRESS;
		return true;
	case R_X86_64_TPOFF64:
	case R_AARCH64_TLS_TPREL:
		slot->kind = GOT_THREAD_OFFSET;
		return true;
	case R_X86_64_DTPMOD64:
	case R_AARCH64_TLS_DTPMOD:
		slot->kind = GOT_THREAD_ARGUMENT;
		if (!relocation.symbol)
			slot->value = word_at(program, relocation.address + 8);
		return true;
	case R_X86_64_TLSDESC:
	case R_AARCH64_TLSDESC:
		slot->kind = GOT_THREAD_DESCRIPTOR;
		return true;
	default:
		return false;
	}
}

static void read_relocations(struct program *program, const char *section)
{
	struct bytes symbols = binary_section(program->binary, ".dynsym").bytes;
	struct cursor cursor = cursor_over(binary_section(program->binary, section).bytes,
					   binary_header(program->binary)->swap);
	while (cursor_left(&cursor) >= sizeof(Elf64_Rela)) {
		uint64_t address = cursor_u64(&cursor), info = cursor_u64(&cursor);
		struct relocation relocation = {address, cursor_u64(&cursor), ELF64_R_TYPE(info),
						ELF64_R_SYM(info)};
		struct got_slot slot;
		if (!code_range_has(program->got, address))
			continue;
		bool is_own = read_slot(program, symbols, relocation, &slot);
		*id_map_at(&program->got_by_address, address) =
			is_own ? vec_push(&program->got_slots, slot) : ID_NONE;
		if (!is_own && relocation.symbol)
			*id_map_at(&program->imports, address) = relocation.symbol;
	}
}

void program_read_got(struct program *program)
{
	read_relocations(program, ".rela.dyn");
	read_relocations(program, ".rela.plt");
}

const char *program_import_at(struct program *program, uint64_t address)
{
	const uint64_t *index = id_map_find(&program->imports, address);
	if (!index)
		return NULL;
	bool swap = binary_header(program->binary)->swap;
	struct cursor symbol = cursor_over(binary_section(program->binary, ".dynsym").bytes, swap);
	struct cursor names = cursor_over(binary_section(program->binary, ".dynstr").bytes, swap);
	cursor_seek(&symbol, *index * sizeof(Elf64_Sym));
	cursor_seek(&names, cursor_u32(&symbol));
	return cursor_string(&names);
}

bool program_got_slot(struct program *program, uint64_t address, struct got_slot *slot)
{
	if (!code_range_has(program->got, address))
		return false;
	const uint64_t *index = id_map_find(&program->got_by_address, address);
	if (index && *index == ID_NONE)
		return false;
	/* A static link and packed relocations both leave the address in the slot. */
	*slot = index ? program->got_slots.items[*index]
		      : (struct got_slot){GOT_ADDRESS, word_at(program, address)};
	return index || (int64_t)slot->value > 0;
}
