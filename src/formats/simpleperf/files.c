#include "formats/simpleperf/files.h"

#include "formats/protobuf.h"

/* Field numbers of simpleperf's FileFeature and Symbol messages. */
enum {
	FILE_PATH = 1,
	FILE_TYPE = 2,
	FILE_ADDRESS = 3,
	FILE_SYMBOL = 4,
	FILE_ELF_PART = 6,
	FILE_MODULE_PART = 7,
};
enum { SYMBOL_ADDRESS = 1, SYMBOL_SIZE, SYMBOL_NAME };

void simpleperf_files_init(struct simpleperf_files *files)
{
	*files = (struct simpleperf_files){0};
	string_table_init(&files->paths);
}

void simpleperf_files_deinit(struct simpleperf_files *files)
{
	vec_for_each (file, &files->list)
		vec_deinit(&file->symbols);
	vec_deinit(&files->list);
	string_table_deinit(&files->paths);
	id_map_deinit(&files->by_id);
	arena_deinit(&files->names);
}

struct simpleperf_file *simpleperf_files_at(struct simpleperf_files *files, const char *path)
{
	uint32_t id = string_table_intern(&files->paths, path, strlen(path));
	while (files->list.count <= id)
		vec_push(&files->list,
			 (struct simpleperf_file){.type = FILE_ELF, .code_offset = OFFSET_UNKNOWN});
	return &files->list.items[id];
}

static const char *copy_text(struct simpleperf_files *files, struct bytes text)
{
	return text.size ? arena_copy(&files->names, text.data, text.size) : "";
}

static struct simpleperf_symbol read_symbol_message(struct simpleperf_files *files,
						    struct bytes bytes)
{
	struct simpleperf_symbol symbol = {.name = ""};
	struct cursor message = protobuf_cursor(bytes);
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		if (field.number == SYMBOL_ADDRESS)
			symbol.address = field.value;
		else if (field.number == SYMBOL_SIZE)
			symbol.size = field.value;
		else if (field.number == SYMBOL_NAME)
			symbol.name = copy_text(files, field.bytes);
	}
	return symbol;
}

static void read_file_message(struct simpleperf_files *files, struct cursor message)
{
	struct protobuf_field field;
	if (!protobuf_next(&message, &field) || field.number != FILE_PATH)
		return;
	struct simpleperf_file *file = simpleperf_files_at(files, copy_text(files, field.bytes));
	file->type = FILE_KERNEL;
	while (protobuf_next(&message, &field)) {
		uint64_t part[2] = {0};
		if (field.number == FILE_TYPE)
			file->type = (uint32_t)field.value;
		else if (field.number == FILE_ADDRESS)
			file->code_address = field.value;
		else if (field.number == FILE_SYMBOL)
			vec_push(&file->symbols, read_symbol_message(files, field.bytes));
		else if ((field.number == FILE_ELF_PART || field.number == FILE_MODULE_PART) &&
			 protobuf_read_numbers(field.bytes, part, G_N_ELEMENTS(part)))
			file->code_offset = part[1];
	}
}

void simpleperf_files_read_messages(struct simpleperf_files *files, struct cursor feature)
{
	while (cursor_left(&feature))
		read_file_message(files,
				  protobuf_cursor(cursor_bytes(&feature, cursor_u32(&feature))));
}

void simpleperf_files_read_table(struct simpleperf_files *files, struct cursor feature)
{
	while (cursor_left(&feature)) {
		struct cursor entry = cursor_sub(&feature, cursor_u32(&feature));
		struct simpleperf_file *file = simpleperf_files_at(files, cursor_string(&entry));
		file->type = cursor_u32(&entry);
		file->code_address = cursor_u64(&entry);
		for (uint32_t count = cursor_u32(&entry); count && !entry.failed; count--) {
			struct simpleperf_symbol symbol = {.address = cursor_u64(&entry)};
			symbol.size = cursor_u32(&entry);
			symbol.name = cursor_string(&entry);
			vec_push(&file->symbols, symbol);
		}
		if (file->type != FILE_DEX && cursor_left(&entry) >= sizeof(uint64_t))
			file->code_offset = cursor_u64(&entry);
	}
}

void simpleperf_files_read_file(struct simpleperf_files *files, struct cursor body)
{
	uint64_t type = cursor_u64(&body), id = cursor_u64(&body), address = cursor_u64(&body);
	struct simpleperf_file *file = simpleperf_files_at(files, cursor_string(&body));
	file->type = (uint32_t)type;
	file->code_address = address;
	*id_map_at(&files->by_id, id) = (uint64_t)(file - files->list.items);
}

void simpleperf_files_read_symbol(struct simpleperf_files *files, struct cursor body)
{
	struct simpleperf_symbol symbol = {.address = cursor_u64(&body)};
	symbol.size = cursor_u64(&body);
	const uint64_t *index = id_map_find(&files->by_id, cursor_u64(&body));
	const char *name = cursor_string(&body);
	symbol.name = arena_copy(&files->names, name, strlen(name));
	if (index)
		vec_push(&files->list.items[*index].symbols, symbol);
}

static int compare_symbols(const void *a, const void *b)
{
	return COMPARE(((const struct simpleperf_symbol *)a)->address,
		       ((const struct simpleperf_symbol *)b)->address);
}

const struct simpleperf_symbol *simpleperf_file_find(struct simpleperf_file *file, uint64_t address)
{
	if (!file->is_sorted)
		vec_sort(&file->symbols, compare_symbols);
	file->is_sorted = true;
	size_t low = 0;
	for (size_t high = file->symbols.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (file->symbols.items[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	const struct simpleperf_symbol *symbol = low ? &file->symbols.items[low - 1] : NULL;
	return symbol && address - symbol->address < symbol->size && *symbol->name ? symbol : NULL;
}
