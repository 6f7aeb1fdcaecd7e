/* One file's debug sections, and the other files that they refer to. */
#include "binary/dwarf/internal.h"
#include "binary/search.h"

enum { WORTH_A_THREAD = 32 * 1024, ALLOWANCE = 16 << 20, MOST_READINGS = 32 };

static const char *const section_names[DWARF_SECTIONS][2] = {
#define NAMES(name) {".debug_" name, ".debug_" name ".dwo"}
	[DWARF_INFO] = NAMES("info"),
	[DWARF_LINE] = NAMES("line"),
	[DWARF_STR] = NAMES("str"),
	[DWARF_ABBREV] = NAMES("abbrev"),
	[DWARF_RNGLISTS] = NAMES("rnglists"),
	[DWARF_RANGES] = NAMES("ranges"),
	[DWARF_STR_OFFSETS] = NAMES("str_offsets"),
	[DWARF_ADDR] = NAMES("addr"),
	[DWARF_LINE_STR] = NAMES("line_str"),
	[DWARF_ARANGES] = NAMES("aranges"),
	[DWARF_TYPES] = NAMES("types"),
	[DWARF_LOC] = NAMES("loc"),
	[DWARF_LOCLISTS] = NAMES("loclists"),
};

struct elf_section *dwarf_next_section(struct dwarf *dwarf, enum dwarf_section section,
				       struct elf_section *previous)
{
	return elf_find_section(dwarf->file, section_names[section][dwarf->is_split], previous);
}

/* Before linking, each type unit has a section to itself, in a group. */
static struct elf_section *main_section(struct dwarf *dwarf, enum dwarf_section section)
{
	struct elf_section *first = dwarf_next_section(dwarf, section, NULL);
	for (struct elf_section *at = first; at; at = dwarf_next_section(dwarf, section, at))
		if (!(at->flags & SHF_GROUP))
			return at;
	return first;
}

struct bytes dwarf_section(struct dwarf *dwarf, enum dwarf_section section)
{
	if (once_enter(&dwarf->sections[section].loaded)) {
		dwarf->sections[section].bytes =
			elf_section_contents(dwarf->file, main_section(dwarf, section));
		once_leave(&dwarf->sections[section].loaded);
	}
	return dwarf->sections[section].bytes;
}

bool dwarf_spend(struct dwarf_unit *unit, enum dwarf_section section, uint64_t size)
{
	uint64_t limit =
		ALLOWANCE + MOST_READINGS * (uint64_t)dwarf_section(unit->dwarf, section).size;
	if ((unit->dwarf->sections[section].spent += size) <= limit)
		return true;
	dwarf_report_damage(unit);
	return false;
}

struct cursor dwarf_section_at(const struct dwarf_unit *unit, enum dwarf_section section,
			       uint64_t offset)
{
	struct cursor cursor = cursor_over(dwarf_section(unit->dwarf, section), unit->swap);
	cursor_skip(&cursor, unit->package_offsets[section]);
	cursor_skip(&cursor, offset);
	return cursor;
}

struct cursor dwarf_take_block(struct cursor *cursor, uint8_t *offset_size)
{
	uint32_t length = cursor_u32(cursor);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return cursor_sub(cursor, length == UINT32_MAX ? cursor_u64(cursor) : length);
}

struct dwarf *dwarf_create(struct binary *file, struct dwarf *main, bool is_split)
{
	struct dwarf *dwarf = g_new0(struct dwarf, 1);
	dwarf->file = file;
	dwarf->main = main ? main : dwarf;
	dwarf->is_split = is_split;
	if (main) {
		dwarf->binary = main->binary;
		dwarf->code_start = main->code_start;
		dwarf->code_end = main->code_end;
		return dwarf;
	}
	dwarf->code_start = UINT64_MAX;
	vec_for_each (section, &file->sections) {
		if (elf_section_is_code(section)) {
			dwarf->code_start = MIN(dwarf->code_start, section->address);
			dwarf->code_end = MAX(dwarf->code_end, section->address + section->size);
		}
	}
	return dwarf;
}

static void destroy_unit(struct dwarf_unit *unit)
{
	dwarf_lines_destroy(unit->lines);
	dwarf_outline_destroy(unit->outline);
	for (size_t i = 0; i < DWARF_SEARCHES; i++)
		dwarf_code_destroy(unit->code[i]);
	g_free(unit);
}

void dwarf_destroy(struct dwarf *dwarf)
{
	if (!dwarf)
		return;
	dwarf_destroy(dwarf->supplement);
	dwarf_destroy(dwarf->package);
	vec_for_each (split, &dwarf->split_files)
		dwarf_destroy(*split);
	vec_for_each (unit, &dwarf->units_by_start.entries)
		destroy_unit((struct dwarf_unit *)(uintptr_t)unit->value);
	vec_for_each (table, &dwarf->abbrevs_by_start.entries)
		dwarf_abbrevs_destroy((struct dwarf_abbrevs *)(uintptr_t)table->value);
	id_map_deinit(&dwarf->units_by_start);
	id_map_deinit(&dwarf->abbrevs_by_start);
	id_map_deinit(&dwarf->types_by_signature);
	vec_deinit(&dwarf->scan.units);
	vec_deinit(&dwarf->list.units);
	vec_deinit(&dwarf->arange_units);
	vec_deinit(&dwarf->split_files);
	range_map_deinit(&dwarf->aranges);
	range_map_deinit(&dwarf->roots);
	g_free(dwarf);
}

static void *create_main(struct binary *binary)
{
	struct binary *file = binary_dwarf_file(binary);
	if (!file)
		return NULL;
	struct dwarf *dwarf = dwarf_create(file, NULL, false);
	dwarf->binary = binary;
	return dwarf;
}

static void destroy_main(void *dwarf)
{
	dwarf_destroy(dwarf);
}

struct dwarf *binary_dwarf(struct binary *binary)
{
	return binary_part(binary, PART_DWARF, create_main, destroy_main);
}

bool dwarf_is_large_and_unread(struct dwarf *dwarf)
{
	return !once_done(&dwarf->sections[DWARF_INFO].loaded) &&
	       main_section(dwarf, DWARF_INFO)->stored.size >= WORTH_A_THREAD;
}

struct dwarf *dwarf_supplement(struct dwarf *dwarf)
{
	if (once_enter(&dwarf->supplement_found)) {
		struct binary *file = dwarf == dwarf->main ? search_supplement(dwarf->file) : NULL;
		dwarf->supplement = file ? dwarf_create(file, dwarf, false) : NULL;
		if (file)
			elf_depend_on(dwarf->binary, file);
		once_leave(&dwarf->supplement_found);
	}
	return dwarf->supplement;
}
