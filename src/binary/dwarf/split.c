/* Split DWARF: from a skeleton unit to the rest of it, in a .dwp package or a .dwo file. */
#include "binary/dwarf/split.h"

#include "binary/dwarf/internal.h"
#include "binary/search.h"

/* Each takes two of the 65,530 mappings that a process may have by default. */
enum { MOST_KEPT_FILES = 10000 };

/* A package's index: a hash table of ids, and for each unit a row of offsets. */
struct package_index {
	struct cursor ids, rows, columns, offsets;
	uint32_t version, column_count, unit_count, slot_count;
	bool of_types;
};

static bool read_index(struct dwarf *package, bool of_types, struct package_index *index)
{
	struct cursor cursor = cursor_over(
		binary_section(package->file, of_types ? ".debug_tu_index" : ".debug_cu_index")
			.bytes,
		package->file->header.swap);
	/* GNU's version 2 takes four bytes; version 5 takes two and padding. */
	index->version = cursor_u32(&cursor) == 2 ? 2 : 5;
	index->of_types = of_types;
	index->column_count = cursor_u32(&cursor);
	index->unit_count = cursor_u32(&cursor);
	index->slot_count = cursor_u32(&cursor);
	index->ids = cursor_sub(&cursor, (uint64_t)index->slot_count * 8);
	index->rows = cursor_sub(&cursor, (uint64_t)index->slot_count * 4);
	index->columns = cursor_sub(&cursor, (uint64_t)index->column_count * 4);
	if (index->column_count > DWARF_SECTIONS)
		return false;
	index->offsets = cursor_sub(&cursor, (uint64_t)index->column_count * 4 * index->unit_count);
	return !cursor.failed;
}

static int section_of_column(uint32_t version, uint32_t column)
{
	static const int8_t gnu[] = {-1,	 DWARF_INFO, DWARF_TYPES,	DWARF_ABBREV,
				     DWARF_LINE, DWARF_LOC,  DWARF_STR_OFFSETS, -1,
				     -1};
	static const int8_t standard[] = {
		-1, DWARF_INFO,	   -1, DWARF_ABBREV, DWARF_LINE, DWARF_LOCLISTS, DWARF_STR_OFFSETS,
		-1, DWARF_RNGLISTS};
	return column < G_N_ELEMENTS(gnu) ? (version == 2 ? gnu : standard)[column] : -1;
}

/* Rows count from 1. */
static struct dwarf_unit *unit_in_row(struct dwarf *package, struct package_index index,
				      uint32_t row)
{
	uint32_t offsets[DWARF_SECTIONS] = {0};
	if (!row || row > index.unit_count)
		return NULL;
	cursor_seek(&index.offsets, (uint64_t)(row - 1) * index.column_count * 4);
	for (uint32_t i = 0; i < index.column_count; i++) {
		int section = section_of_column(index.version, cursor_u32(&index.columns));
		uint32_t offset = cursor_u32(&index.offsets);
		if (section >= 0)
			offsets[section] = offset;
	}
	enum dwarf_section home = index.of_types && index.version == 2 ? DWARF_TYPES : DWARF_INFO;
	return dwarf_unit_at(package, dwarf_section(package, home), offsets[home],
			     home == DWARF_TYPES, offsets);
}

static struct dwarf_unit *unit_in_package(struct dwarf *package, uint64_t id)
{
	struct package_index index;
	if (!read_index(package, false, &index))
		return NULL;
	uint64_t mask = index.slot_count - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
	for (uint32_t i = 0; i < index.slot_count; i++, slot = (slot + step) & mask) {
		cursor_seek(&index.ids, slot * 8);
		cursor_seek(&index.rows, slot * 4);
		uint32_t row = cursor_u32(&index.rows);
		if (!row || cursor_u64(&index.ids) == id)
			return unit_in_row(package, index, row);
	}
	return NULL;
}

bool dwarf_package_list(struct dwarf *package, struct dwarf_unit_list *list)
{
	bool is_package = false;
	for (int of_types = 0; package->is_split && of_types <= 1; of_types++) {
		struct package_index index;
		if (!read_index(package, of_types, &index))
			continue;
		is_package = true;
		for (uint32_t row = 0; index.column_count && row < index.unit_count; row++) {
			struct dwarf_unit *unit = unit_in_row(package, index, row + 1);
			if (unit)
				vec_push(&list->units, unit);
		}
	}
	return is_package;
}

static struct dwarf *find_package(struct dwarf *main)
{
	if (once_enter(&main->package_found)) {
		struct binary *file = search_package(main->binary);
		if (file) {
			main->package = dwarf_create(file, main, true);
			elf_depend_on(main->binary, file);
		}
		once_leave(&main->package_found);
	}
	return main->package;
}

static bool completes(struct dwarf_unit *unit, const struct dwarf_unit *skeleton)
{
	return unit && !dwarf_is_type_unit(unit) && dwarf_unit_open(unit) &&
	       unit->id == skeleton->id;
}

static struct dwarf_unit *unit_in_file(struct dwarf_unit *skeleton, struct binary *file)
{
	struct dwarf *main = skeleton->dwarf;
	if (!file)
		return NULL;
	struct dwarf *split = dwarf_create(file, main, true);
	vec_for_each (unit, &dwarf_scan(split)->units) {
		if (completes(*unit, skeleton)) {
			g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&main->lock);
			vec_push(&main->split_files, split);
			return *unit;
		}
	}
	dwarf_destroy(split);
	return NULL;
}

/* Sets `name` to what the compiler called the file, or NULL. */
static struct dwarf_unit *unit_by_name(struct dwarf_unit *skeleton,
				       const struct file_opener *opener, const char **name)
{
	struct binary *binary = skeleton->dwarf->binary;
	struct dwarf_entry root;
	*name = NULL;
	if (!dwarf_unit_root(skeleton, &root))
		return NULL;
	const char *folder = dwarf_string(dwarf_attribute(&root, DW_AT_comp_dir));
	*name = dwarf_string(dwarf_attribute(&root, skeleton->version == 5 ? DW_AT_dwo_name
									   : DW_AT_GNU_dwo_name));
	if (!*name)
		return NULL;
	g_auto(GStrv) paths = search_split_paths(binary, folder ? folder : "", *name);
	struct dwarf_unit *unit = NULL;
	for (char **path = paths; !unit && *path; path++)
		unit = unit_in_file(skeleton, search_split_file(binary, opener, *path));
	return unit;
}

/* Looks for DW_TAG_skeleton_unit or DW_AT_GNU_dwo_name, which spares unpacking .debug_info. */
static bool may_have_skeletons(struct binary *file)
{
	struct bytes abbrevs = binary_section(file, ".debug_abbrev").bytes;
	return abbrevs.data && (memmem(abbrevs.data, abbrevs.size, "\x4a\0", 2) ||
				memmem(abbrevs.data, abbrevs.size, "\x4a\1", 2) ||
				memmem(abbrevs.data, abbrevs.size, "\xb0\x42", 2));
}

void dwarf_keep_split_files(struct binary *binary, struct binary *file,
			    const struct file_opener *opener)
{
	if (!may_have_skeletons(file))
		return;
	struct dwarf *main = dwarf_create(file, NULL, false);
	main->binary = binary;
	size_t tried = 0;
	vec_for_each (at, &dwarf_scan(main)->units) {
		struct dwarf_unit *skeleton = *at;
		if (!dwarf_unit_open(skeleton) || skeleton->type != DW_UT_skeleton ||
		    store_kept_split(binary, skeleton->id))
			continue;
		if (++tried > MOST_KEPT_FILES)
			break;
		const char *name;
		const struct dwarf_unit *unit = unit_by_name(skeleton, opener, &name);
		if (unit)
			store_keep_split(binary, skeleton->id, unit->dwarf->file);
	}
	dwarf_destroy(main);
}

static struct dwarf_unit *find_split_unit(struct dwarf_unit *skeleton)
{
	struct dwarf *main = skeleton->dwarf, *package = find_package(main);
	struct dwarf_unit *unit = package ? unit_in_package(package, skeleton->id) : NULL;
	if (completes(unit, skeleton))
		return unit;
	const char *name = NULL;
	unit = unit_in_file(skeleton, store_kept_split(main->binary, skeleton->id));
	if (unit || (unit = unit_by_name(skeleton, NULL, &name))) {
		elf_depend_on(main->binary, unit->dwarf->file);
		return unit;
	}
	if (name && !atomic_exchange(&main->told_of_missing_split, true))
		binary_warn(main->binary,
			    "%s lacks inline frames: %s is missing or from another build; "
			    "--debug-dir says where else to look",
			    main->binary->header.path, name);
	return NULL;
}

struct dwarf_unit *dwarf_full_unit(struct dwarf_unit *unit)
{
	if (!dwarf_unit_open(unit) || unit->type != DW_UT_skeleton ||
	    unit->dwarf != unit->dwarf->main)
		return unit;
	if (once_enter(&unit->split_found)) {
		struct dwarf_unit *split = find_split_unit(unit);
		/* Two copies of one object file would claim the same unit of a package. */
		g_mutex_lock(&unit->dwarf->lock);
		if (split && !split->skeleton) {
			split->skeleton = unit;
			split->base_address = unit->base_address;
			unit->split = split;
		}
		g_mutex_unlock(&unit->dwarf->lock);
		once_leave(&unit->split_found);
	}
	return unit->split ? unit->split : unit;
}
