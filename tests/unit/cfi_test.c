#include "binary/cfi/cfi.h"
#include "binary/store.h"
#include "test.h"
#include "unwind/trace.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>

static const char *c_library_path(void)
{
	Dl_info library;
	void *libc = dlopen("libc.so.6", RTLD_NOW | RTLD_NOLOAD);
	assert_true(dladdr(dlsym(libc, "gnu_get_libc_version"), &library));
	dlclose(libc);
	return library.dli_fname;
}

static struct binary *open_c_library(struct binary_store *store)
{
	struct binary *binary;
	assert_ok(binary_store_open(store, c_library_path(), &binary));
	if (binary_header(binary)->machine != EM_X86_64)
		return NULL;
	return binary;
}

static const char *const register_names[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi",
					     "rbp", "rsp", "r8",  "r9",	 "r10", "r11",
					     "r12", "r13", "r14", "r15", "ra"};

/* In the words of readelf, which prints "u" for a register that has no rule yet. */
static char *describe_rule(struct cfi_rule rule)
{
	static const char *const formats[] = {"u", "u", "c%+d", "v%+d", "r%d", "exp", "vexp"};
	return g_strdup_printf(formats[rule.kind], rule.value);
}

static char **split_words(const char *line)
{
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	g_auto(GStrv) parts = g_strsplit(line, " ", -1);
	for (char **part = parts; *part; part++)
		if (**part && **part != '(') /* "r5 (rdi)" */
			g_ptr_array_add(words, g_strdup(*part));
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_steal(words, NULL);
}

static void compare_row(const struct cfi_row *row, char **columns, char **words)
{
	g_autofree char *cfa = row->cfa_is_expression
				       ? g_strdup("exp")
				       : g_strdup_printf("%s%+d", register_names[row->cfa_register],
							 row->cfa_offset);
	assert_string_equal(cfa, words[1]);
	for (size_t column = 2; columns[column]; column++) {
		for (size_t number = 0; number < G_N_ELEMENTS(register_names); number++) {
			if (strcmp(columns[column], register_names[number]) != 0)
				continue;
			g_autofree char *rule = describe_rule(row->rules[number]);
			assert_string_equal(rule,
					    strcmp(words[column], "s") == 0 ? "u" : words[column]);
		}
	}
}

static size_t compare_with_readelf(struct cfi *cfi, char **lines)
{
	g_auto(GStrv) columns = NULL;
	uint64_t start = 0, end = 0;
	size_t count = 0;
	for (; *lines; lines++) {
		g_auto(GStrv) words = split_words(*lines);
		if (g_strv_length(words) < 2)
			continue;
		uint64_t address = g_ascii_strtoull(words[0], NULL, 16), found_start, found_end;
		char *range = strstr(*lines, " pc=");
		if (range) {
			start = g_ascii_strtoull(range + 4, &range, 16);
			end = g_ascii_strtoull(range + 2, NULL, 16);
			assert_true(cfi_find_entry(cfi, end - 1, &found_start, &found_end));
			assert_int_equal(found_start, start);
			assert_int_equal(found_end, end);
		} else if (strstr(*lines, " CIE") || strstr(*lines, "ZERO")) {
			end = 0;
		} else if (strcmp(words[0], "LOC") == 0) {
			g_strfreev(columns);
			columns = g_steal_pointer(&words);
		} else if (address >= start && address < end) {
			struct cfi_row row;
			assert_true(cfi_find_row(cfi, address, &row));
			compare_row(&row, columns, words);
			count++;
		}
	}
	return count;
}

TEST(cfi_agrees_with_readelf_with_and_without_the_index)
{
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	struct binary *binary = open_c_library(store);
	const char *command[] = {"readelf", "-wN", "--debug-dump=frames-interp", c_library_path(),
				 NULL};
	g_autofree char *text = NULL;
	if (!binary || !g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL,
				     &text, NULL, NULL, NULL)) {
		print_message("needs readelf on x86-64\n");
		binary_store_destroy(g_steal_pointer(&store));
		skip();
	}
	g_autoptr(GPtrArray) lines = g_ptr_array_new();
	for (char *rest = text; rest;)
		g_ptr_array_add(lines, strsep(&rest, "\n"));
	g_ptr_array_add(lines, NULL);
	assert_true(compare_with_readelf(binary_cfi(binary), (char **)lines->pdata) > 10000);

	g_autoptr(Cfi) unindexed = cfi_create_from_sections(
		&(struct cfi_sections){.eh_frame = binary_section(binary, ".eh_frame"),
				       .machine = EM_X86_64,
				       .address_size = 8});
	assert_true(compare_with_readelf(unindexed, (char **)lines->pdata) > 10000);
}

TEST(cfi_of_damaged_sections_stays_in_bounds)
{
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	struct binary *binary;
	assert_ok(binary_store_open(store, c_library_path(), &binary));
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct section whole = binary_section(binary, ".eh_frame"),
		       text = binary_section(binary, ".text");
	size_t found = 0;
	for (int round = 0; round < 300; round++) {
		size_t size = (size_t)g_rand_int_range(random, 1, 4096);
		g_autofree uint8_t *copy = g_memdup2(whole.bytes.data, size);
		for (int i = 0; i < round % 30; i++)
			copy[g_rand_int(random) % size] = (uint8_t)g_rand_int(random);
		struct section damaged = {{copy, size}, whole.address};
		g_autoptr(Cfi) cfi = cfi_create_from_sections(&(struct cfi_sections){
			.eh_frame = damaged, .debug_frame = damaged, .address_size = 8});
		for (uint64_t address = text.address; address < text.address + 8192;
		     address += 61) {
			struct cfi_row row;
			if (!cfi_find_row(cfi, address, &row))
				continue;
			found++;
			assert_true(row.return_address < CFI_REGISTERS);
			assert_true(row.cfa_is_expression || row.cfa_register < CFI_REGISTERS);
		}
	}
	assert_true(found > 0);
}

static bool find_in_binary(void *binary, uint64_t address G_GNUC_UNUSED, struct code_region *region)
{
	*region = (struct code_region){.binary = binary};
	return true;
}

static bool find_in_text(void *binary, uint64_t address, struct code_region *region)
{
	struct section text = binary_section(binary, ".text");
	*region = (struct code_region){.binary = address & 0x10000 ? binary : NULL};
	region->generated = !region->binary;
	return address - text.address < text.bytes.size;
}

static bool read_text(void *binary, uint64_t address, void *buffer, size_t size)
{
	struct bytes bytes = bytes_slice(binary_bytes_at(binary, address), 0, size);
	return bytes.size && memcpy(buffer, bytes.data, size);
}

/* Half of the C library passes for generated code, so that every method gets its turn. */
TEST(unwinding_garbage_ends_and_gives_only_code)
{
	enum { WORDS = 512, STACK = 0x70000000 };
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	struct binary *binary;
	assert_ok(binary_store_open(store, c_library_path(), &binary));
	struct section text = binary_section(binary, ".text");
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	struct unwinder *unwinder = unwinder_create();
	size_t longest = 0;
	for (uint32_t round = 0; round < 300; round++) {
		uint64_t words[WORDS];
		for (size_t i = 0; i < WORDS; i++) {
			uint64_t choices[] = {text.address + g_rand_int(random) % text.bytes.size,
					      STACK + g_rand_int(random) % WORDS * 8, 0,
					      -(uint64_t)g_rand_int(random)};
			words[i] = choices[g_rand_int(random) % (2 + round % 3)];
		}
		struct stack_piece piece = {STACK,
					    {(const uint8_t *)words, sizeof words - round % 9}};
		struct unwind_sample sample = {
			.layout = register_layout_find(round % 4 ? "x86_64" : "aarch64",
						       round % 8 == 1),
			.registers.known = round % 5 ? UINT64_MAX : ~(UINT64_C(1) << X86_64_RBP),
			.pieces = &piece,
			.piece_count = 1,
			.chain = words,
			.chain_length = round % 7};
		memcpy(sample.registers.value, words + 100, sizeof sample.registers.value);
		sample.registers.value[sample.layout->sp] = STACK;
		sample.registers.value[sample.layout->pc] =
			text.address + g_rand_int(random) % text.bytes.size;
		struct unwind_target target = {1 + round % 8, find_in_text, read_text, binary};
		InstructionList frames = {0};
		unwinder_walk(unwinder, &target, &sample, &frames);
		assert_in_range(frames.count, 1, 40 * WORDS);
		vec_for_each (address, &frames)
			assert_in_range(*address, text.address, text.address + text.bytes.size);
		longest = MAX(longest, frames.count);
		vec_deinit(&frames);
	}
	unwinder_destroy(unwinder);
	assert_true(longest > 2);
}

/* A trace goes wrong only past a call that never returns, which a walk's checks then catch. */
TEST(tracing_finds_the_frame_that_the_compiler_described)
{
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	struct binary *binary = open_c_library(store);
	struct unwind_target target = {1, find_in_binary, NULL, binary};
	struct code_reader code = {&target, register_layout_find("x86_64", false)};
	struct instruction instruction;
	uint64_t address = binary ? binary_section(binary, ".text").address + 0x8000 : 0, start,
		 end;
	size_t tried = 0, traced = 0, right = 0;
	for (; binary && tried < 1000 && code_decode(&code, address, &instruction);
	     address += 631) {
		struct cfi_row expected, row;
		if (!code_function(&code, address, &start, &end))
			continue;
		while (code_decode(&code, start, &instruction) &&
		       start + instruction.size <= address)
			start += instruction.size;
		if (instruction.operation == OP_NOP ||
		    !cfi_find_row(binary_cfi(binary), start, &expected) ||
		    expected.cfa_is_expression || expected.cfa_register != X86_64_RSP)
			continue;
		tried++;
		if (!trace_to_return(&code, start, false, &row))
			continue;
		traced++;
		right += row.cfa_register == X86_64_RSP && row.cfa_offset == expected.cfa_offset;
	}
	code_reader_deinit(&code);
	if (!tried) {
		print_message("needs the x86-64 decoder\n");
		binary_store_destroy(g_steal_pointer(&store));
		skip();
	}
	assert_true(traced >= tried * 9 / 10);
	assert_true(right >= traced * 95 / 100);
}
