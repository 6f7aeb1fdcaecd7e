#include "symbolize/types/program.h"

#include "binary/dwarf/lookup.h"
#include "binary/symbols.h"

#include <elf.h>

/* Smaller constants are numbers, or offsets of the kernel's per-CPU variables. */
enum { LOWEST_FIXED_ADDRESS = 0x100000 };

static void read_segments(struct program *program)
{
	size_t count;
	const struct segment *segments = binary_segments(program->binary, &count);
	struct code_range all = {UINT64_MAX, 0};
	array_for_each (at, segments, count) {
		if (at->type == PT_LOAD && at->address >= LOWEST_FIXED_ADDRESS) {
			all.start = MIN(all.start, at->address);
			all.end = MAX(all.end, at->address + at->memory_size);
		}
		if (at->type != PT_TLS)
			continue;
		/* On arm64, a control block of 16 bytes lies between the pointer and the block. */
		uint64_t alignment = MAX(at->alignment, 1);
		uint64_t size = program->convention->tls_below_pointer ? at->memory_size : 16;
		size = (uint32_t)((size + alignment - 1) / alignment * alignment);
		program->thread_pointer =
			program->convention->tls_below_pointer ? (int64_t)size : -(int64_t)size;
	}
	if (binary_header(program->binary)->type == ET_EXEC)
		program->fixed = all;
}

struct kiln_error *program_init(struct program *program, struct binary *binary,
				struct global_index *globals)
{
	*program = (struct program){.binary = binary, .globals = globals};
	type_table_init(&program->types, globals);
	TRY(decoder_create(binary_header(binary)->machine, &program->decoder));
	program->convention = program->decoder->convention;
	program->dwarf = binary_dwarf(binary);
	read_segments(program);
	struct section got = binary_section(binary, ".got");
	struct section for_calls = binary_section(binary, ".got.plt");
	program->got = (struct code_range){got.address, got.address + got.bytes.size};
	/* arm64 keeps TLS descriptors in the second table, which follows the first. */
	if (got.address && for_calls.address > got.address)
		program->got.end = for_calls.address + for_calls.bytes.size;
	program_read_got(program);
	return NULL;
}

void program_deinit(struct program *program)
{
	type_table_deinit(&program->types);
	decoder_destroy(program->decoder);
	vec_deinit(&program->got_slots);
	id_map_deinit(&program->got_by_address);
	id_map_deinit(&program->callees);
	id_map_deinit(&program->imports);
}

/* Compilers call these without a declaration that says so. */
static bool is_known_not_to_return(const char *name)
{
	static const char *const names[] = {"__stack_chk_fail",
					    "__assert_fail",
					    "abort",
					    "exit",
					    "_exit",
					    "__cxa_throw",
					    "__cxa_rethrow",
					    "_Unwind_Resume",
					    "__clang_call_terminate",
					    NULL};
	g_autofree char *stem = g_strndup(name, strcspn(name, "@"));
	return g_strv_contains(names, stem) ||
	       (g_str_has_prefix(name, "_ZSt") && strstr(name, "__throw_"));
}

static uint8_t retpoline_register(const char *name)
{
	static const char prefix[] = "__x86_indirect_thunk_";
	static const char *const registers[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
						"rbp", "rsp", "r8",  "r9",  "r10", "r11",
						"r12", "r13", "r14", "r15"};
	for (size_t i = 0; g_str_has_prefix(name, prefix) && i < G_N_ELEMENTS(registers); i++)
		if (strcmp(name + strlen(prefix), registers[i]) == 0)
			return i;
	return NO_REGISTER;
}

const struct callee *program_callee(struct program *program, uint64_t address,
				    struct data_type *declared)
{
	uint64_t *known = id_map_at(&program->callees, address);
	struct callee *callee = (struct callee *)(uintptr_t)*known;
	if (callee && (callee->type || !declared))
		return callee;
	callee = arena_new(&program->types.arena, struct callee, 1);
	*known = (uintptr_t)callee;
	struct symbol symbol;
	if (!symbols_find_address(program->binary, SYMBOL_CODE, address, NULL, &symbol))
		symbol = (struct symbol){.address = address, .name = ""};
	callee->through = retpoline_register(symbol.name);
	callee->never_returns = is_known_not_to_return(symbol.name);
	struct dwarf_entry entry;
	if (!declared && program->dwarf && symbol.address == address &&
	    callee->through == NO_REGISTER && dwarf_find_function(program->dwarf, address, &entry))
		declared = type_from_entry(&program->types, entry);
	if (!declared || declared->kind != TYPE_FUNCTION)
		return callee;
	entry = declared->entry;
	callee->type = declared;
	callee->never_returns |= dwarf_inherited_attribute(&entry, DW_AT_noreturn).form != 0;
	callee->has_no_result = dwarf_language_is_c(entry.unit->language) &&
				dwarf_inherited_attribute(&entry, DW_AT_prototyped).form &&
				!dwarf_inherited_attribute(&entry, DW_AT_type).form;
	callee->follows_convention =
		!strchr(symbol.name, '.') &&
		dwarf_inherited_attribute(&entry, DW_AT_external).form &&
		entry.unit->language != DW_LANG_Rust && entry.unit->language != DW_LANG_Go &&
		entry_constant(&entry, DW_AT_calling_convention, 0) != DW_CC_nocall;
	return callee;
}

const struct global *program_global_at(struct program *program, uint64_t address,
				       bool is_thread_local, struct data_type **type,
				       int64_t *offset)
{
	const struct global *global = global_index_find(program->globals, address, is_thread_local);
	if (!global)
		return NULL;
	*type = type_from_attribute(&program->types, global_type_attribute(global));
	uint64_t inside = address - global->address;
	*offset = (int64_t)(inside + global->piece_offset);
	type_read_members(&program->types, *type);
	if (inside < (global->piece_size ?: (uint64_t)(*type)->size))
		return global;
	/* Only the symbol has the size of an initialized flexible array. */
	struct symbol symbol;
	bool is_open = (*type)->is_open_ended || ((*type)->kind == TYPE_ARRAY && !(*type)->count);
	return is_open && !is_thread_local &&
			       symbols_find_address(program->binary, SYMBOL_DATA, address, NULL,
						    &symbol) &&
			       symbol.address == global->address && !symbol.size_is_guessed
		       ? global
		       : NULL;
}
