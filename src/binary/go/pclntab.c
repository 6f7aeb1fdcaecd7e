#include "binary/go/pclntab.h"

#include "binary/elf_file.h"

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* Positions in runtime.moduledata, in words, and in a function's tables. */
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_FUNC_DATA_1_18 = 38, MODULE_FUNC_DATA_1_20 = 40 };
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };

struct go_table {
	struct binary *binary;
	struct bytes names, units, files, programs, functions;
	uint64_t address, names_address;
	uint64_t function_count, text;
	uint8_t quantum;
	bool swap, since_1_20;
	uint64_t module; /* the address of runtime.moduledata, or 0 */
	struct bytes func_data;
};

struct go_function {
	uint64_t entry, end;
	uint32_t name, sp_program, file_program, line_program, unit, start_line;
	uint32_t inline_program, inline_tree;
	uint8_t flags;
};

static struct bytes tail(struct bytes bytes, uint64_t offset)
{
	return bytes_slice(bytes, offset, bytes.size - offset);
}

static uint32_t u32_at(const struct go_table *table, struct bytes bytes, uint64_t offset)
{
	struct cursor cursor = cursor_over(bytes, table->swap);
	cursor_seek(&cursor, offset);
	uint32_t value = cursor_u32(&cursor);
	return cursor.failed ? UINT32_MAX : value;
}

static bool read_header(struct go_table *table, struct bytes bytes, uint64_t address)
{
	struct cursor cursor = cursor_over(bytes, table->swap);
	uint32_t magic = cursor_u32(&cursor);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_u16(&cursor))
		return false;
	table->since_1_20 = magic == MAGIC_1_20;
	table->quantum = cursor_u8(&cursor);
	unsigned word = cursor_u8(&cursor);
	table->function_count = cursor_uint(&cursor, word);
	cursor_skip(&cursor, word);
	table->text = cursor_uint(&cursor, word);
	struct bytes *parts[] = {&table->names, &table->units, &table->files, &table->programs,
				 &table->functions};
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		if (!(*parts[i] = tail(bytes, cursor_uint(&cursor, word))).size)
			return false;
	table->address = address;
	table->names_address = address + (uint64_t)(table->names.data - bytes.data);
	return !cursor.failed && word == table->binary->header.address_size && table->quantum &&
	       table->function_count && table->function_count < table->functions.size / 8;
}

/* Finds the first RELA relocation at `place`, or with a zero `place`, the first that gives
 * `target`. */
static struct elf_relocation find_relocation(struct binary *binary, uint64_t place, uint64_t target)
{
	vec_for_each (section, &binary->sections) {
		struct cursor cursor = cursor_over(section->stored, binary->header.swap);
		for (struct elf_relocation next;
		     section->type == SHT_RELA && (section->flags & SHF_ALLOC) &&
		     elf_next_relocation(binary, section, &cursor, &next);)
			if (place ? next.offset == place : (uint64_t)next.addend == target)
				return next;
	}
	return (struct elf_relocation){0};
}

/* lld leaves a pointer in position-independent code to its relocation alone. */
static uint64_t module_word(const struct go_table *table, unsigned index)
{
	unsigned word = table->binary->header.address_size;
	uint64_t place = table->module + index * word;
	struct cursor cursor = cursor_over(binary_bytes_at(table->binary, place), table->swap);
	uint64_t value = cursor_uint(&cursor, word);
	return value ? value : (uint64_t)find_relocation(table->binary, place, 0).addend;
}

/* The module's record starts with pointers to the table and to the table's names. */
static uint64_t search_module(const struct go_table *table)
{
	unsigned word = table->binary->header.address_size;
	vec_for_each (section, &table->binary->sections) {
		struct cursor cursor = cursor_over(section->stored, table->swap);
		for (uint64_t last = 0, value; (section->flags & SHF_WRITE) && !cursor.failed;
		     last = value) {
			value = cursor_uint(&cursor, word);
			if (last == table->address && value == table->names_address)
				return section->address + cursor_offset(&cursor) - 2 * word;
		}
	}
	uint64_t names = find_relocation(table->binary, 0, table->names_address).offset;
	return names ? names - MODULE_NAMES * word : 0;
}

static bool find_table(struct go_table *table)
{
	struct binary *binary = table->binary;
	static const char *const homes[] = {".gopclntab", ".data.rel.ro.gopclntab"};
	for (size_t i = 0; i < G_N_ELEMENTS(homes); i++) {
		struct section section = binary_section(binary, homes[i]);
		if (read_header(table, section.bytes, section.address))
			return true;
	}
	/* An external linker may fold it into another section. */
	if (!elf_find_section(binary, ".go.buildinfo", NULL))
		return false;
	struct section section = binary_section(binary, ".data.rel.ro");
	for (size_t at = 0; at < section.bytes.size; at += 8)
		if (read_header(table, tail(section.bytes, at), section.address + at))
			return true;
	return false;
}

static void *create_table(struct binary *binary)
{
	struct go_table table = {binary, .swap = binary->header.swap};
	if (!find_table(&table))
		return NULL;
	table.module = search_module(&table);
	if (table.module) {
		table.text = module_word(&table, MODULE_TEXT);
		table.func_data = binary_bytes_at(
			binary, module_word(&table, table.since_1_20 ? MODULE_FUNC_DATA_1_20
								     : MODULE_FUNC_DATA_1_18));
	}
	/* From Go 1.26 only the module's record says where the code is. */
	return table.text ? g_memdup2(&table, sizeof table) : NULL;
}

static const struct go_table *table_of(struct binary *binary)
{
	return binary_part(binary, PART_GO, create_table, g_free);
}

static bool read_function(const struct go_table *table, uint64_t index,
			  struct go_function *function)
{
	function->entry = table->text + u32_at(table, table->functions, index * 8);
	function->end = table->text + u32_at(table, table->functions, index * 8 + 8);
	struct cursor cursor =
		cursor_over(tail(table->functions, u32_at(table, table->functions, index * 8 + 4)),
			    table->swap);
	cursor_skip(&cursor, 4);
	function->name = cursor_u32(&cursor);
	cursor_skip(&cursor, 8);
	function->sp_program = cursor_u32(&cursor);
	function->file_program = cursor_u32(&cursor);
	function->line_program = cursor_u32(&cursor);
	uint64_t program_count = cursor_u32(&cursor);
	function->unit = cursor_u32(&cursor);
	function->start_line = table->since_1_20 ? cursor_u32(&cursor) : 0;
	cursor_skip(&cursor, 1);
	function->flags = cursor_u8(&cursor);
	cursor_skip(&cursor, 1);
	uint64_t data_count = cursor_u8(&cursor);
	function->inline_program =
		u32_at(table, cursor_bytes(&cursor, program_count * 4), PCDATA_INLINE_INDEX * 4);
	function->inline_tree =
		u32_at(table, cursor_bytes(&cursor, data_count * 4), FUNCDATA_INLINE_TREE * 4);
	return !cursor.failed && function->name < table->names.size;
}

static bool find_function(const struct go_table *table, uint64_t address,
			  struct go_function *function)
{
	if (!table || address < table->text)
		return false;
	uint64_t index = 0, offset = address - table->text;
	for (uint64_t count = table->function_count; count > 1; count -= count / 2)
		if (u32_at(table, table->functions, (index + count / 2) * 8) <= offset)
			index += count / 2;
	return read_function(table, index, function) && function->entry <= address &&
	       address < function->end;
}

/* A program is pairs of a change in value and a length of code. Gives -1 where it says nothing. */
static int32_t value_at(const struct go_table *table, uint32_t program, uint64_t offset)
{
	struct cursor cursor = cursor_over(tail(table->programs, program), false);
	uint32_t value = UINT32_MAX;
	for (uint64_t end = 0; program;) {
		uint32_t change = (uint32_t)cursor_uleb(&cursor);
		if (cursor.failed || (!change && end))
			break;
		value += (change >> 1) ^ -(change & 1);
		end += cursor_uleb(&cursor) * table->quantum;
		if (offset < end)
			return (int32_t)value;
	}
	return -1;
}

static const char *string_at(struct bytes strings, uint32_t offset)
{
	return (const char *)bytes_slice(strings, offset, 1).data;
}

bool binary_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame)
{
	const struct go_table *table = table_of(binary);
	struct go_function function;
	if (!find_function(table, address, &function))
		return false;
	*frame = (struct go_frame){string_at(table->names, function.name), function.entry,
				   value_at(table, function.sp_program, address - function.entry),
				   function.flags};
	return frame->sp_delta >= 0;
}

/* Names the function that was inlined at `offset`, and moves that to the place of its call. */
static bool leave_inlined(const struct go_table *table, const struct go_function *function,
			  uint64_t *offset, struct go_place *place)
{
	int32_t index = value_at(table, function->inline_program, *offset);
	uint64_t size = table->since_1_20 ? 16 : 20;
	if (index < 0)
		return false;
	struct cursor call = cursor_over(
		bytes_slice(table->func_data, function->inline_tree + (uint64_t)index * size, size),
		table->swap);
	cursor_skip(&call, table->since_1_20 ? 4 : 12);
	uint32_t name = cursor_u32(&call), called_at = cursor_u32(&call);
	if (call.failed || name >= table->names.size || (name && table->names.data[name - 1]) ||
	    called_at >= function->end - function->entry)
		return false;
	place->function = string_at(table->names, name);
	place->start_line = table->since_1_20 ? cursor_u32(&call) : 0;
	*offset = called_at;
	return true;
}

size_t go_find_places(struct binary *binary, uint64_t address,
		      struct go_place places[GO_MAX_PLACES], uint64_t *entry)
{
	const struct go_table *table = table_of(binary);
	struct go_function function;
	if (!find_function(table, address, &function))
		return 0;
	uint64_t offset = address - function.entry;
	/* Padding has no lines, nor has C code that Go's own linker placed. */
	if (value_at(table, function.line_program, offset) < 0)
		return 0;
	*entry = function.entry;
	for (size_t count = 1;; count++) {
		int32_t file = value_at(table, function.file_program, offset),
			line = value_at(table, function.line_program, offset);
		uint64_t file_slot = ((uint64_t)function.unit + (uint32_t)file) * 4;
		struct go_place *place = &places[count - 1];
		*place = (struct go_place){
			string_at(table->names, function.name),
			string_at(table->files, u32_at(table, table->units, file_slot)),
			(uint32_t)MAX(line, 0), function.start_line};
		if (count == GO_MAX_PLACES || !leave_inlined(table, &function, &offset, place))
			return count;
	}
}

bool go_function_at(struct binary *binary, size_t index, const char **name, uint64_t *entry,
		    uint64_t *end)
{
	const struct go_table *table = table_of(binary);
	struct go_function function;
	if (!table || index >= table->function_count || !read_function(table, index, &function))
		return false;
	*name = string_at(table->names, function.name);
	*entry = function.entry;
	*end = function.end;
	return true;
}
