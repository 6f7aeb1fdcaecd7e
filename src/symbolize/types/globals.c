#include "symbolize/types/globals.h"

#include "base/parallel.h"
#include "binary/dwarf/lookup.h"
#include "symbolize/types/data_type.h"
#include "symbolize/types/storage.h"

#include <elf.h>

/* Units are scanned in so many batches. */
enum { BATCHES = 64 };

/* One of the records with this name, size and line, or any in C++, where scopes are compared. */
struct definition {
	uint32_t name_hash, line;
	uint64_t size;
	struct dwarf_unit *unit;
	uint64_t offset;
};

struct findings {
	VEC(struct global) globals;
	VEC(struct definition) definitions;
	struct intern_index distinct;
};

struct global_index {
	struct binary *binary;
	struct once collected;
	struct dwarf_unit *const *units;
	size_t unit_count;
	struct findings batches[BATCHES], all;
	struct segment thread_block;
	GHashTable *thread_symbols, *exports; /* from read_symbols, or NULL */
};

struct global_index *global_index_create(struct binary *binary)
{
	struct global_index *index = g_new0(struct global_index, 1);
	index->binary = binary;
	return index;
}

static void findings_deinit(struct findings *found)
{
	vec_deinit(&found->globals);
	vec_deinit(&found->definitions);
	intern_index_deinit(&found->distinct);
}

void global_index_destroy(struct global_index *index)
{
	if (index)
		findings_deinit(&index->all);
	g_free(index);
}

/* From the name of each defined symbol of a type to its value plus 1, or 0 for namesakes. */
static GHashTable *read_symbols(struct binary *binary, struct bytes table, struct bytes names,
				int type)
{
	GHashTable *values = g_hash_table_new(g_str_hash, g_str_equal);
	struct cursor symbols = cursor_over(table, binary_header(binary)->swap);
	while (cursor_left(&symbols) >= sizeof(Elf64_Sym)) {
		struct cursor name = cursor_over(names, false);
		cursor_seek(&name, cursor_u32(&symbols));
		bool is_wanted = ELF64_ST_TYPE(cursor_u8(&symbols)) == type;
		cursor_skip(&symbols, 1);
		bool is_defined = cursor_u16(&symbols) != SHN_UNDEF;
		uint64_t value = cursor_u64(&symbols);
		cursor_skip(&symbols, 8);
		if (!is_wanted || !is_defined)
			continue;
		char *text = (char *)cursor_string(&name);
		bool is_new = !g_hash_table_contains(values, text);
		g_hash_table_insert(values, text, GSIZE_TO_POINTER(is_new ? value + 1 : 0));
	}
	return values;
}

/* On arm64, compilers give thread-local variables no location. */
static void read_thread_symbols(struct global_index *index)
{
	size_t count;
	const struct segment *segments = binary_segments(index->binary, &count);
	for (size_t i = 0; i < count; i++)
		if (segments[i].type == PT_TLS)
			index->thread_block = segments[i];
	const struct binary_header *header = binary_header(index->binary);
	if (!index->thread_block.type || header->machine != EM_AARCH64)
		return;
	index->thread_symbols =
		read_symbols(index->binary, binary_debug_section(index->binary, ".symtab").bytes,
			     binary_debug_section(index->binary, ".strtab").bytes, STT_TLS);
}

/* A program holds a copy of each variable of a library that it uses, and only declares it. */
static void read_exports(struct global_index *index)
{
	uint16_t machine = binary_header(index->binary)->machine;
	if (machine == EM_X86_64 || machine == EM_AARCH64)
		index->exports =
			read_symbols(index->binary, binary_section(index->binary, ".dynsym").bytes,
				     binary_section(index->binary, ".dynstr").bytes, STT_OBJECT);
}

static bool is_declaration(const struct dwarf_entry *entry)
{
	return dwarf_attribute(entry, DW_AT_declaration).form;
}

static void add_by_symbol(const struct global_index *index, struct findings *found,
			  const struct dwarf_walk *walk)
{
	const struct dwarf_entry *entry = &walk->entry;
	bool is_defined = !is_declaration(entry);
	GHashTable *symbols = is_defined ? index->thread_symbols : index->exports;
	if (!symbols)
		return;
	const char *name = dwarf_linkage_name(entry);
	if (!name && walk->depth == 1)
		name = dwarf_string(dwarf_inherited_attribute(entry, DW_AT_name));
	size_t known = name ? GPOINTER_TO_SIZE(g_hash_table_lookup(symbols, name)) : 0;
	if (known)
		vec_push(&found->globals, (struct global){known - 1, *entry, is_defined});
}

static void add_variable(const struct global_index *index, struct findings *found,
			 const struct dwarf_walk *walk)
{
	const struct dwarf_entry *entry = &walk->entry;
	struct dwarf_value location = dwarf_attribute(entry, DW_AT_location);
	if (!location.form && (index->thread_symbols || walk->depth == 1))
		add_by_symbol(index, found, walk);
	struct storage storage;
	for (struct storage_reader pieces = storage_reader(entry->unit, location.block);
	     storage_next(&pieces, &storage);) {
		bool is_thread_local = storage.kind == STORAGE_THREAD;
		/* In split DWARF, gcc gives the address in the block's template. */
		if (is_thread_local && entry->unit->is_split &&
		    (uint64_t)storage.offset >= index->thread_block.address)
			storage.offset = (int64_t)(storage.offset - index->thread_block.address);
		/* Linkers give discarded variables the address 0 or -1. */
		if ((is_thread_local || (storage.kind == STORAGE_STATIC && storage.offset)) &&
		    storage.offset != -1)
			vec_push(&found->globals,
				 (struct global){storage.offset, *entry, is_thread_local,
						 storage.piece_offset, storage.piece_size});
	}
}

static void add_definition(struct findings *found, const struct dwarf_entry *entry, bool is_scoped)
{
	struct definition definition = {.unit = entry->unit,
					.offset = entry->start - entry->unit->bytes.data};
	const char *name = NULL;
	struct dwarf_value value;
	for (struct dwarf_attributes all = dwarf_attributes(entry);
	     dwarf_next_attribute(&all, &value);)
		if (value.name == DW_AT_name)
			name = dwarf_string(value);
		else if (value.name == DW_AT_byte_size)
			definition.size = value.number;
		else if (value.name == DW_AT_decl_line)
			definition.line = value.number;
	if (!name || !definition.size)
		return;
	definition.name_hash = g_str_hash(name);
	if (is_scoped)
		vec_push(&found->definitions, definition);
	else
		(void)vec_intern(&found->definitions, &found->distinct, &definition,
				 offsetof(struct definition, unit));
}

static void scan_unit(const struct global_index *index, struct findings *found,
		      struct dwarf_unit *unit)
{
	struct dwarf_walk walk = {0};
	if (!dwarf_unit_root(unit, &walk.entry))
		return;
	for (bool descend = true; dwarf_walk_next(&walk, descend);) {
		uint16_t tag = walk.entry.tag;
		if (tag == DW_TAG_variable)
			add_variable(index, found, &walk);
		else if (tag_is_record(tag) && walk.entry.has_children)
			add_definition(found, &walk.entry, walk.depth > 1);
		/* An inlined function's static locals are in its abstract instance. */
		descend = tag == DW_TAG_namespace || tag == DW_TAG_module ||
			  tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block ||
			  (tag_is_record(tag) && !dwarf_language_is_c(unit->language));
	}
}

static void scan_batch(void *context, size_t batch)
{
	struct global_index *index = context;
	for (size_t i = index->unit_count * batch / BATCHES;
	     i < index->unit_count * (batch + 1) / BATCHES; i++)
		scan_unit(index, &index->batches[batch], index->units[i]);
}

static int compare_globals(const void *a, const void *b)
{
	const struct global *x = a, *y = b;
	return COMPARE(x->is_thread_local, y->is_thread_local) ?: COMPARE(x->address, y->address);
}

static int compare_definitions(const void *a, const void *b)
{
	return COMPARE(((const struct definition *)a)->name_hash,
		       ((const struct definition *)b)->name_hash);
}

static bool is_empty(const struct global *global)
{
	struct dwarf_entry type;
	return dwarf_reference(global_type_attribute(global), &type) &&
	       entry_constant(&type, DW_AT_byte_size, 1) == 0;
}

static void collect(struct global_index *index)
{
	if (!once_enter(&index->collected))
		return;
	struct dwarf *dwarf = binary_dwarf(index->binary);
	if (dwarf) {
		index->units = dwarf_units(dwarf, &index->unit_count);
		read_thread_symbols(index);
		read_exports(index);
		parallel_for(BATCHES, scan_batch, index);
		g_clear_pointer(&index->thread_symbols, g_hash_table_unref);
		g_clear_pointer(&index->exports, g_hash_table_unref);
	}
	struct findings *all = &index->all;
	array_for_each (batch, index->batches, BATCHES) {
		vec_for_each (global, &batch->globals)
			vec_push(&all->globals, *global);
		vec_for_each (definition, &batch->definitions)
			vec_push(&all->definitions, *definition);
		findings_deinit(batch);
	}
	vec_sort(&all->definitions, compare_definitions);
	vec_sort(&all->globals, compare_globals);
	size_t kept = 0;
	vec_for_each (global, &all->globals) {
		if (!kept || compare_globals(global, &all->globals.items[kept - 1]))
			all->globals.items[kept++] = *global;
		else if (!is_declaration(&global->entry) &&
			 (is_empty(&all->globals.items[kept - 1]) ||
			  is_declaration(&all->globals.items[kept - 1].entry)))
			all->globals.items[kept - 1] = *global;
	}
	all->globals.count = kept;
	once_leave(&index->collected);
}

const struct global *global_index_list(struct global_index *index, size_t *count)
{
	collect(index);
	*count = index->all.globals.count;
	return index->all.globals.items;
}

/* The count of sorted items that are not after `key`. */
static size_t count_up_to(const void *items, size_t count, size_t size, const void *key,
			  int (*compare)(const void *, const void *))
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (compare((const char *)items + middle * size, key) <= 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

const struct global *global_index_find(struct global_index *index, uint64_t address,
				       bool is_thread_local)
{
	size_t count;
	const struct global *globals = global_index_list(index, &count);
	struct global key = {.address = address, .is_thread_local = is_thread_local};
	count = count_up_to(globals, count, sizeof key, &key, compare_globals);
	return count && globals[count - 1].is_thread_local == is_thread_local ? &globals[count - 1]
									      : NULL;
}

bool global_index_find_definition(struct global_index *index, const struct dwarf_entry *declaration,
				  struct dwarf_entry *definition)
{
	const char *name = dwarf_string(dwarf_attribute(declaration, DW_AT_name));
	if (!name)
		return false;
	collect(index);
	g_autoptr(GString) wanted = g_string_new(NULL);
	g_autoptr(GString) other = g_string_new(NULL);
	dwarf_qualified_name(declaration, wanted);
	const struct definition *all = index->all.definitions.items, *found = NULL;
	struct definition key = {.name_hash = g_str_hash(name)};
	size_t end = count_up_to(all, index->all.definitions.count, sizeof key, &key,
				 compare_definitions);
	for (; end > 0 && all[end - 1].name_hash == key.name_hash; end--) {
		const struct definition *next = &all[end - 1];
		struct dwarf_entry entry;
		if ((found && found->size == next->size && found->line == next->line) ||
		    !dwarf_entry_at(next->unit, next->offset, &entry) ||
		    !dwarf_qualified_name(&entry, g_string_truncate(other, 0)) ||
		    !g_string_equal(wanted, other))
			continue;
		if (found)
			return false;
		found = next;
		*definition = entry;
	}
	return found;
}
