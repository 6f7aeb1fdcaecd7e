/* Names for code that linkers and the kernel leave without symbols. */
#include "base/intern.h"
#include "binary/cfi/cfi.h"
#include "binary/symbol_list.h"

enum { LONGEST_JUMPING_ENTRY = 64 };

static bool is_indirect_relocation(uint16_t machine, uint32_t type)
{
	return (machine == EM_X86_64 && type == R_X86_64_IRELATIVE) ||
	       (machine == EM_AARCH64 && type == R_AARCH64_IRELATIVE);
}

static bool is_slot_relocation(uint16_t machine, uint32_t type)
{
	if (machine == EM_AARCH64)
		return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
	/* i386 has the same numbers. */
	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

static void map_resolvers(const struct listed_symbols *listed, struct id_map *resolvers)
{
	vec_for_each (symbol, &listed->all) {
		if (!symbol->is_indirect)
			continue;
		uint64_t *known = id_map_at(resolvers, symbol->address);
		if (!*known || strspn(symbol->name, "_") < strspn((char *)(uintptr_t)*known, "_"))
			*known = (uintptr_t)symbol->name;
	}
}

struct slots {
	struct id_map names;	    /* by the address of a slot in the GOT */
	VEC(const char *) in_order; /* of .rela.plt */
};

static void read_slots(struct binary *binary, const struct listed_symbols *listed,
		       struct slots *slots)
{
	struct id_map resolvers = {0};
	map_resolvers(listed, &resolvers);
	struct elf_symbol_table table =
		elf_symbol_table(binary, elf_section_of_type(binary, SHT_DYNSYM));
	uint16_t machine = binary->header.machine;
	vec_for_each (section, &binary->sections) {
		if ((section->type != SHT_RELA && section->type != SHT_REL) ||
		    !(section->flags & SHF_ALLOC))
			continue;
		bool of_plt = g_str_has_suffix(section->name, ".plt");
		struct cursor cursor = cursor_over(section->stored, binary->header.swap);
		for (struct elf_relocation next;
		     elf_next_relocation(binary, section, &cursor, &next);) {
			const char *name = NULL;
			const uint64_t *resolver;
			if (is_slot_relocation(machine, next.type))
				name = elf_symbol_name(&table,
						       elf_symbol_at(&table, next.symbol).name);
			else if (is_indirect_relocation(machine, next.type) &&
				 (resolver = id_map_find(&resolvers, (uint64_t)next.addend)))
				name = (const char *)(uintptr_t)*resolver;
			if (name)
				*id_map_at(&slots->names, next.offset) = (uintptr_t)name;
			if (of_plt)
				vec_push(&slots->in_order, name);
		}
	}
	id_map_deinit(&resolvers);
}

static const char *slot_name(struct slots *slots, uint64_t slot)
{
	const uint64_t *name = id_map_find(&slots->names, slot);
	return name ? (const char *)(uintptr_t)*name : NULL;
}

static struct cursor little_endian(struct bytes code)
{
	return cursor_over(code, G_BYTE_ORDER == G_BIG_ENDIAN);
}

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
	uint64_t sign = (uint64_t)1 << (bits - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}

static bool take(struct cursor *code, const char *bytes, size_t size)
{
	bool there = bytes_start_with((struct bytes){code->at, cursor_left(code)}, bytes, size);
	cursor_skip(code, there ? size : 0);
	return there;
}

static const char *x86_stub_name(struct binary *binary, struct slots *slots, struct bytes stub,
				 uint64_t address)
{
	bool wide = binary->header.machine == EM_X86_64;
	struct cursor code = little_endian(stub);
	take(&code, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4); /* endbr */
	if (take(&code, "\x68", 1)) { /* push: the lazy half of a stub that is in two parts */
		uint32_t index = cursor_u32(&code) / (wide ? 1 : sizeof(Elf32_Rel));
		return index < slots->in_order.count ? slots->in_order.items[index] : NULL;
	}
	if (take(&code, "\x41\xbb", 2)) /* mold's mov to r11d */
		cursor_skip(&code, 4);
	take(&code, "\xf2", 1); /* bnd */
	if (take(&code, "\xff\x25", 2)) {
		uint64_t operand = (uint64_t)(int32_t)cursor_u32(&code);
		return slot_name(slots, wide ? address + cursor_offset(&code) + operand
					     : (uint32_t)operand);
	}
	if (wide || !take(&code, "\xff\xa3", 2)) /* through ebx, which holds the GOT */
		return NULL;
	uint64_t got = binary_section(binary, ".got.plt").address;
	got = got ? got : binary_section(binary, ".got").address;
	return slot_name(slots, (uint32_t)(got + cursor_u32(&code)));
}

static void add_stub(struct listed_symbols *listed, uint64_t address, uint64_t size,
		     const char *target)
{
	if (!target || !*target)
		return;
	size_t length = strcspn(target, "@");
	char *name = arena_alloc(&listed->names, length + sizeof "@plt");
	memcpy(mempcpy(name, target, length), "@plt", sizeof "@plt");
	vec_push(&listed->all, (struct listed_symbol){address, name, .size = (uint32_t)size});
}

static void list_x86_stubs(struct binary *binary, const struct elf_section *section,
			   struct slots *slots, struct listed_symbols *listed)
{
	/* Stubs that cannot bind lazily are a jump and two bytes of padding. */
	struct bytes code = section->stored;
	uint64_t size = code.size >= 8 && code.data[0] == 0xff && code.data[6] == 0x66 ? 8 : 16;
	for (uint64_t at = 0; at + size <= code.size; at += size)
		add_stub(listed, section->address + at, size,
			 x86_stub_name(binary, slots, bytes_slice(code, at, size),
				       section->address + at));
}

/* A stub is an optional bti, then adrp x16 and ldr x17, and it ends in br x17. */
static void list_arm64_stubs(const struct elf_section *section, struct slots *slots,
			     struct listed_symbols *listed)
{
	struct cursor code = little_endian(section->stored);
	for (uint64_t start = 0, slot = 0; cursor_left(&code) >= 4;) {
		uint64_t at = cursor_offset(&code);
		uint32_t word = cursor_u32(&code);
		if ((word & 0x9f00001f) == 0x90000010) {
			uint64_t pages = (word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3);
			slot = (((section->address + at) >> 12) + sign_extend(pages, 21)) << 12;
		} else if ((word & 0xffc003ff) == 0xf9400211) {
			slot += (word >> 10 & 0xfff) * 8;
		} else if (word == 0xd61f0220) {
			add_stub(listed, section->address + start, at + 4 - start,
				 slot_name(slots, slot));
			start = at + 4;
		} else if (word == 0xd503201f && start == at) { /* nop */
			start += 4;
		}
	}
}

void list_plt_stubs(struct binary *binary, struct listed_symbols *listed)
{
	static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
	uint16_t machine = binary->header.machine;
	if ((machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64) ||
	    binary->header.type == ET_REL)
		return;
	struct slots slots = {0};
	read_slots(binary, listed, &slots);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		const struct elf_section *section = elf_find_section(binary, names[i], NULL);
		if (section && machine == EM_AARCH64)
			list_arm64_stubs(section, &slots, listed);
		else if (section)
			list_x86_stubs(binary, section, &slots, listed);
	}
	id_map_deinit(&slots.names);
	vec_deinit(&slots.in_order);
}

/* Where the last instruction of a function jumps to, or 0. */
static uint64_t final_jump(struct binary *binary, const struct listed_symbol *symbol)
{
	uint64_t end = symbol->address + symbol->size;
	if (binary->header.machine == EM_AARCH64) {
		struct cursor code = little_endian(binary_bytes_at(binary, end - 4));
		uint32_t word = cursor_u32(&code);
		return word >> 26 == 5 ? end - 4 + sign_extend(word, 26) * 4 : 0;
	}
	struct cursor near = little_endian(binary_bytes_at(binary, end - 5)),
		      nearer = little_endian(binary_bytes_at(binary, end - 2));
	if (symbol->size >= 5 && take(&near, "\xe9", 1))
		return end + sign_extend(cursor_u32(&near), 32);
	return take(&nearer, "\xeb", 1) ? end + sign_extend(cursor_u8(&nearer), 8) : 0;
}

void list_vdso_bodies(struct binary *binary, struct listed_symbols *listed)
{
	enum { MOST_VDSO_SYMBOLS = 64 };
	size_t count = listed->all.count;
	bool is_vdso = false;
	for (size_t i = 0; count <= MOST_VDSO_SYMBOLS && i < count; i++)
		is_vdso |= g_str_has_prefix(listed->all.items[i].name, "__vdso_") ||
			   g_str_has_prefix(listed->all.items[i].name, "__kernel_");
	for (size_t i = 0; is_vdso && i < count; i++) {
		struct listed_symbol body = listed->all.items[i];
		uint64_t target =
			body.size <= LONGEST_JUMPING_ENTRY ? final_jump(binary, &body) : 0;
		uint64_t end;
		if (!target || !cfi_find_entry(binary_cfi(binary), target, &body.address, &end))
			continue;
		bool named = false;
		for (size_t j = 0; j < count; j++)
			named |= listed->all.items[j].address == body.address;
		body.size = (uint32_t)(end - body.address);
		if (!named)
			vec_push(&listed->all, body);
	}
}
