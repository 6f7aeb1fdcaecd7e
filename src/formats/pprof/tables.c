#include "formats/pprof/tables.h"

#include "base/demangle.h"
#include "formats/embedded.h"
#include "formats/pprof/schema.h"
#include "formats/protobuf.h"

enum { MAX_ROWS = 10 * 1000 * 1000 };

static uint64_t id_of(struct bytes row)
{
	struct cursor message = protobuf_cursor(row);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number == FIELD_ID)
			return field.value;
	return 0;
}

void pprof_tables_add(struct pprof_tables *tables, uint64_t field, struct bytes row)
{
	struct pprof_table *table = field == PROFILE_STRING	? &tables->strings
				    : field == PROFILE_MAPPING	? &tables->mappings
				    : field == PROFILE_LOCATION ? &tables->locations
				    : field == PROFILE_FUNCTION ? &tables->functions
								: NULL;
	if (!table)
		return;
	size_t position = vec_push(&table->rows, row);
	uint64_t id = field == PROFILE_STRING ? position + 1 : id_of(row);
	if (id != position + 1)
		*id_map_at(&table->by_id, id) = position;
}

bool pprof_tables_are_too_large(const struct pprof_tables *tables)
{
	return tables->strings.rows.count + tables->mappings.rows.count +
		       tables->locations.rows.count + tables->functions.rows.count >
	       MAX_ROWS;
}

static void table_deinit(struct pprof_table *table)
{
	vec_deinit(&table->rows);
	id_map_deinit(&table->by_id);
	g_free(table->converted);
}

void pprof_tables_deinit(struct pprof_tables *tables)
{
	table_deinit(&tables->strings);
	table_deinit(&tables->mappings);
	table_deinit(&tables->locations);
	table_deinit(&tables->functions);
	vec_deinit(&tables->lines);
}

/* Where the row's conversion is kept, or NULL if there is no such row. */
static uint32_t *find(struct pprof_table *table, uint64_t id, struct bytes *row)
{
	const uint64_t *moved = table->by_id.entries.count ? id_map_find(&table->by_id, id) : NULL;
	uint64_t position = moved ? *moved : id - 1;
	if (position >= table->rows.count)
		return NULL;
	if (!table->converted)
		table->converted = g_new0(uint32_t, table->rows.count);
	*row = table->rows.items[position];
	return &table->converted[position];
}

uint32_t pprof_tables_string(struct pprof_tables *tables, uint64_t index)
{
	struct bytes text;
	uint32_t *converted = index ? find(&tables->strings, index + 1, &text) : NULL;
	if (index && !converted)
		tables->fault = "a string that the file does not have";
	if (converted && !*converted)
		*converted = 1 + string_table_intern(&tables->profile->strings,
						     (const char *)text.data, text.size);
	return converted ? *converted - 1 : 0;
}

static const char *text_at(struct pprof_tables *tables, uint64_t index)
{
	return profile_string(tables->profile, pprof_tables_string(tables, index));
}

/* Turns `*address` into an offset in the module. */
static uint32_t convert_mapping(struct pprof_tables *tables, uint64_t id, uint64_t *address)
{
	struct bytes row;
	uint64_t fields[MAPPING_FIELDS] = {0};
	uint32_t *converted = find(&tables->mappings, id, &row);
	if (!converted || !protobuf_read_numbers(row, fields, MAPPING_FIELDS))
		return 0;
	uint64_t start = fields[MAPPING_START];
	if (!*converted) {
		const char *path = text_at(tables, fields[MAPPING_PATH]);
		struct build_id build_id =
			build_id_from_text(text_at(tables, fields[MAPPING_BUILD_ID]));
		/* Offsets in the kernel would not count from where the symbolizer expects. */
		if (g_str_has_suffix(path, "]_stext") ||
		    (g_str_has_prefix(path, "[kernel") && !start))
			build_id = (struct build_id){0};
		*converted = 1 + embedded_intern_module(tables->profile, path, &build_id,
							embedded_is_kernel_address(start));
	}
	const struct module *module = &tables->profile->modules.items[*converted - 1];
	if (*address >= start && (module->has_file_offsets || module_in_kernel(module)))
		*address += (module->has_file_offsets ? fields[MAPPING_FILE_OFFSET] : 0) - start;
	return *converted - 1;
}

uint32_t pprof_tables_program(struct pprof_tables *tables)
{
	uint64_t address = 0;
	uint32_t module =
		tables->mappings.rows.count
			? convert_mapping(tables, id_of(tables->mappings.rows.items[0]), &address)
			: 0;
	const struct module *row = &tables->profile->modules.items[module];
	return row->kind == MODULE_FILE ? row->name : 0;
}

static uint32_t convert_line(struct pprof_tables *tables, struct bytes line, uint32_t module,
			     uint32_t caller)
{
	struct profile *profile = tables->profile;
	uint64_t place[LINE_FIELDS] = {0}, fields[FUNCTION_FIELDS] = {0};
	struct bytes row;
	if (!protobuf_read_numbers(line, place, LINE_FIELDS) ||
	    !find(&tables->functions, place[LINE_FUNCTION], &row) ||
	    !protobuf_read_numbers(row, fields, FUNCTION_FIELDS)) {
		if (place[LINE_FUNCTION])
			tables->fault = "a function that the file does not have";
		return caller;
	}
	struct function function = {.module = module, .line = (uint32_t)fields[FUNCTION_LINE]};
	function.linkage_name = pprof_tables_string(tables, fields[FUNCTION_SYSTEM_NAME]);
	function.name = pprof_tables_string(tables, fields[FUNCTION_NAME]) ?: function.linkage_name;
	function.file = pprof_tables_string(tables, fields[FUNCTION_FILE]);
	/* JavaScript has functions without a name. */
	if (!function.name && !function.file)
		return caller;
	function.name = function.name ?: profile_intern_string(profile, "(anonymous)");
	/* In languages that have no modules, only the file tells namesakes apart. */
	function.scope = module ? 0 : function.file;
	const char *name = profile_string(profile, function.name);
	struct frame frame = {.caller = caller, .file = function.file};
	frame.line = place[LINE_NUMBER] <= UINT32_MAX ? (uint32_t)place[LINE_NUMBER] : 0;
	frame.function = symbol_is_mangled(name)
				 ? embedded_intern_function(profile, module, name, 0)
				 : embedded_intern_named_function(profile, function);
	return profile_intern_frame(profile, frame);
}

static uint32_t convert_location(struct pprof_tables *tables, struct bytes row)
{
	uint64_t mapping = 0, address = 0;
	tables->lines.count = 0;
	struct cursor message = protobuf_cursor(row);
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		if (field.number == LOCATION_MAPPING)
			mapping = field.value;
		else if (field.number == LOCATION_ADDRESS)
			address = field.value;
		else if (field.number == LOCATION_LINE && tables->lines.count < IMPORT_MAX_DEPTH)
			vec_push(&tables->lines, field.bytes);
	}
	if (message.failed)
		tables->fault = "a malformed location";
	uint32_t module = convert_mapping(tables, mapping, &address), frame = 0;
	for (size_t i = tables->lines.count; i-- > 0;)
		frame = convert_line(tables, tables->lines.items[i], module, frame);
	return embedded_intern_location(tables->profile, module, address, frame);
}

uint32_t pprof_tables_location(struct pprof_tables *tables, uint64_t id)
{
	struct bytes row;
	uint32_t *converted = find(&tables->locations, id, &row);
	if (!converted) {
		tables->fault = "a location that the file does not have";
		return LOCATION_TRUNCATED;
	}
	/* The file is refused at the end of this sample. */
	if (tables->profile->frames.count > IMPORT_MAX_FRAMES)
		return LOCATION_TRUNCATED;
	if (!*converted)
		*converted = 1 + convert_location(tables, row);
	return *converted - 1;
}
