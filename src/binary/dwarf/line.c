/*
 * Line tables. Their rows are not stored: one run of the program keeps its state every few rows,
 * and a lookup runs on from the nearest of those marks.
 */
#include "binary/dwarf/internal.h"

enum { ROWS_PER_MARK = 16, MOST_FIELDS = 32 };

struct line_file {
	const char *name;
	uint64_t folder;
	_Atomic(char *) path;
};

struct line_file_list {
	VEC(struct line_file) entries;
};

struct line_row {
	uint64_t address;
	uint32_t file, line;
	uint32_t next;			/* where the program goes on */
	uint16_t column, discriminator; /* 0 if they are larger */
};

struct dwarf_lines {
	const char *compile_folder;
	struct line_file_list folders, files;
	struct cursor program;
	struct bytes operand_counts;
	uint16_t version;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	uint8_t steps[256]; /* by opcode: how many instructions it moves */

	struct once marked;
	VEC(struct line_row) marks;
	struct range_map by_address; /* to a mark */
};

static void read_old_list(struct cursor *cursor, struct line_file_list *list, bool of_files)
{
	vec_push(&list->entries, (struct line_file){0});
	for (const char *name; *(name = cursor_string(cursor));) {
		vec_push(&list->entries,
			 (struct line_file){name, of_files ? cursor_uleb(cursor) : 0});
		for (int time_and_size = 0; of_files && time_and_size < 2; time_and_size++)
			cursor_uleb(cursor);
	}
}

static void read_list(struct dwarf_unit *unit, struct cursor *cursor, struct line_file_list *list)
{
	struct dwarf_value fields[MOST_FIELDS];
	unsigned field_count = cursor_u8(cursor);
	if (field_count > MOST_FIELDS) {
		cursor_fail(cursor);
		return;
	}
	for (unsigned i = 0; i < field_count; i++) {
		fields[i] = (struct dwarf_value){unit, (uint16_t)cursor_uleb(cursor)};
		fields[i].form = (uint16_t)cursor_uleb(cursor);
	}
	uint64_t count = cursor_uleb(cursor);
	for (count = MIN(count, cursor_left(cursor)); count && !cursor->failed; count--) {
		struct line_file file = {0};
		for (unsigned i = 0; i < field_count; i++) {
			struct dwarf_value value = fields[i];
			dwarf_read_value(cursor, &value);
			if (value.name == DW_LNCT_path)
				file.name = dwarf_string(value);
			else if (value.name == DW_LNCT_directory_index)
				file.folder = value.number;
		}
		vec_push(&list->entries, file);
	}
}

static bool read_header(struct dwarf_lines *lines, struct dwarf_unit *unit, uint64_t offset)
{
	struct cursor section = dwarf_section_at(unit, DWARF_LINE, offset);
	/* An assembler may write the table with other offsets than the compiler's unit has. */
	struct dwarf_unit sizes = {.dwarf = unit->dwarf,
				   .version = 5,
				   .swap = unit->swap,
				   .address_size = unit->address_size,
				   .str_offsets_base = unit->str_offsets_base};
	struct cursor table = dwarf_take_block(&section, &sizes.offset_size);
	lines->version = cursor_u16(&table);
	cursor_skip(&table, lines->version >= 5 ? 2 : 0);
	struct cursor header = cursor_sub(&table, cursor_uint(&table, sizes.offset_size));
	lines->program = cursor_sub(&table, MIN(cursor_left(&table), UINT32_MAX));
	lines->instruction_size = cursor_u8(&header);
	cursor_skip(&header, lines->version >= 4 ? 2 : 1);
	lines->line_base = (int8_t)cursor_u8(&header);
	lines->line_range = cursor_u8(&header);
	lines->opcode_base = cursor_u8(&header);
	lines->operand_counts = cursor_bytes(&header, lines->opcode_base - 1U);
	if (header.failed || lines->version < 2 || lines->version > 5 || !lines->line_range)
		return false;
	if (lines->version == 5) {
		read_list(&sizes, &header, &lines->folders);
		read_list(&sizes, &header, &lines->files);
	} else {
		read_old_list(&header, &lines->folders, false);
		read_old_list(&header, &lines->files, true);
	}
	return !header.failed;
}

static struct dwarf_lines *create_lines(struct dwarf_unit *unit)
{
	struct dwarf_entry root;
	if (!dwarf_unit_root(unit, &root))
		return NULL;
	struct dwarf_value list = dwarf_attribute(&root, DW_AT_stmt_list);
	if (!list.form)
		return NULL;
	/* Type units and dwz's partial units borrow the list of files of another unit's table. */
	struct cursor section = dwarf_section_at(unit, DWARF_LINE, list.number);
	struct cursor table = dwarf_take_block(&section, &(uint8_t){0});
	if (!dwarf_is_type_unit(unit) && root.tag != DW_TAG_partial_unit &&
	    !dwarf_spend(unit, DWARF_LINE, cursor_left(&table)))
		return NULL;
	struct dwarf_lines *lines = g_new0(struct dwarf_lines, 1);
	lines->compile_folder = dwarf_string(dwarf_attribute(&root, DW_AT_comp_dir));
	if (read_header(lines, unit, list.number))
		return lines;
	dwarf_report_damage(unit);
	dwarf_lines_destroy(lines);
	return NULL;
}

static struct dwarf_lines *lines_of(struct dwarf_unit *unit)
{
	unit = unit->skeleton ? unit->skeleton : unit;
	if (once_enter(&unit->lines_read)) {
		unit->lines = create_lines(unit);
		once_leave(&unit->lines_read);
	}
	return unit->lines;
}

void dwarf_lines_destroy(struct dwarf_lines *lines)
{
	if (!lines)
		return;
	vec_for_each (file, &lines->files.entries)
		g_free(file->path);
	vec_deinit(&lines->files.entries);
	vec_deinit(&lines->folders.entries);
	vec_deinit(&lines->marks);
	range_map_deinit(&lines->by_address);
	g_free(lines);
}

static char *join_path(const struct dwarf_lines *lines, const struct line_file *file)
{
	if (*file->name == '/')
		return g_strdup(file->name);
	const char *folder = file->folder < lines->folders.entries.count
				     ? lines->folders.entries.items[file->folder].name
				     : NULL;
	folder = folder ? folder : "";
	/* From version 5, folder 0 is the compiler's own. */
	bool whole =
		*folder == '/' || !lines->compile_folder || (lines->version == 5 && !file->folder);
	return g_build_filename(whole ? "" : lines->compile_folder, folder, file->name, NULL);
}

static const char *file_path(struct dwarf_lines *lines, uint64_t index)
{
	if (!lines || index >= lines->files.entries.count)
		return NULL;
	struct line_file *file = &lines->files.entries.items[index];
	if (!file->path && file->name) {
		char *path = join_path(lines, file), *none = NULL;
		if (!atomic_compare_exchange_strong(&file->path, &none, path))
			g_free(path);
	}
	return file->path;
}

const char *dwarf_unit_file(struct dwarf_unit *unit, uint64_t index)
{
	return file_path(lines_of(unit), index);
}

static inline uint16_t small_number(struct cursor *cursor)
{
	uint64_t number = cursor_uleb(cursor);
	return number > UINT16_MAX ? 0 : (uint16_t)number;
}

enum step { PROGRAM_END, SEQUENCE_END, ROW };

/* Returns whether it ends a sequence. */
static inline bool run_extended(struct cursor *program, struct line_row *row)
{
	struct cursor operation = cursor_sub(program, cursor_uleb(program));
	uint8_t opcode = cursor_u8(&operation);
	if (opcode == DW_LNE_set_address)
		row->address = cursor_uint(&operation, (unsigned)MIN(cursor_left(&operation), 8));
	else if (opcode == DW_LNE_set_discriminator)
		row->discriminator = small_number(&operation);
	return opcode == DW_LNE_end_sequence;
}

/* Runs the program to its next row. */
__attribute__((always_inline)) static inline enum step
next_row(const struct dwarf_lines *lines, struct cursor *program, struct line_row *row)
{
	row->discriminator = 0;
	while (cursor_left(program)) {
		uint8_t opcode = cursor_u8(program);
		if (opcode >= lines->opcode_base) {
			unsigned steps = lines->steps[opcode];
			row->address += steps * lines->instruction_size;
			row->line += lines->line_base + opcode - lines->opcode_base -
				     steps * lines->line_range;
			return ROW;
		}
		switch (opcode) {
		case 0:
			if (run_extended(program, row))
				return SEQUENCE_END;
			break;
		case DW_LNS_copy:
			return ROW;
		case DW_LNS_advance_pc:
			row->address += cursor_uleb(program) * lines->instruction_size;
			break;
		case DW_LNS_advance_line:
			row->line += (uint32_t)cursor_sleb(program);
			break;
		case DW_LNS_set_file:
			row->file = (uint32_t)cursor_uleb(program);
			break;
		case DW_LNS_set_column:
			row->column = small_number(program);
			break;
		case DW_LNS_negate_stmt:
			break;
		case DW_LNS_const_add_pc:
			row->address += lines->steps[255] * lines->instruction_size;
			break;
		case DW_LNS_fixed_advance_pc:
			row->address += cursor_u16(program);
			break;
		default:
			for (unsigned i = lines->operand_counts.data[opcode - 1]; i; i--)
				cursor_uleb(program);
		}
	}
	return PROGRAM_END;
}

static void mark_rows(struct dwarf_lines *lines, const struct dwarf *dwarf)
{
	for (unsigned opcode = lines->opcode_base; opcode < 256; opcode++)
		lines->steps[opcode] = (uint8_t)((opcode - lines->opcode_base) / lines->line_range);
	const struct line_row first = {.file = 1, .line = 1};
	struct cursor program = lines->program;
	while (cursor_left(&program)) {
		struct line_row row = first;
		enum step step = next_row(lines, &program, &row);
		for (bool live = dwarf_is_live(dwarf, row.address); step == ROW;) {
			struct line_row mark = row;
			mark.next = (uint32_t)cursor_offset(&program);
			for (int i = 0; i < ROWS_PER_MARK && step == ROW; i++)
				step = next_row(lines, &program, &row);
			if (live && mark.address < row.address)
				range_map_add(&lines->by_address, mark.address, row.address,
					      (uint32_t)vec_push(&lines->marks, mark));
		}
	}
	vec_shrink(&lines->marks);
	range_map_finish(&lines->by_address, LOWEST_VALUE_WINS);
}

static struct dwarf_lines *marked_lines(struct dwarf_unit *unit)
{
	struct dwarf_lines *lines = lines_of(unit);
	if (lines && once_enter(&lines->marked)) {
		mark_rows(lines, unit->dwarf);
		once_leave(&lines->marked);
	}
	return lines;
}

bool dwarf_find_line(struct dwarf_unit *unit, uint64_t address, struct dwarf_line *line)
{
	struct dwarf_lines *lines = marked_lines(unit);
	uint32_t mark = lines ? range_map_find(&lines->by_address, address) : ID_NONE;
	if (mark == ID_NONE)
		return false;
	struct line_row found = lines->marks.items[mark], row = found;
	struct cursor program = lines->program;
	cursor_seek(&program, row.next);
	while (next_row(lines, &program, &row) == ROW && row.address <= address)
		found = row;
	*line = (struct dwarf_line){file_path(lines, found.file), found.line, found.column,
				    found.discriminator};
	return true;
}

void dwarf_add_line_ranges(struct dwarf_unit *unit, struct range_map *map, uint32_t value)
{
	const struct dwarf_lines *lines = marked_lines(unit);
	if (lines)
		vec_for_each (range, &lines->by_address.ranges)
			range_map_add(map, range->low, range->high, value);
}
