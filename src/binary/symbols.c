#include "base/demangle.h"
#include "binary/go/pclntab.h"
#include "binary/symbol_list.h"

/* Folding identical code can give one address very many names. */
enum { MOST_ALIASES = 256 };

struct symbols {
	struct binary *source; /* has the .symtab, or NULL */
	struct binary *mini;   /* MiniDebugInfo, which is owned here */
	struct symbol_index kinds[SYMBOL_KINDS];
};

static bool has_table(struct binary *file)
{
	return file && elf_section_of_type(file, SHT_SYMTAB);
}

static void *create_symbols(struct binary *binary)
{
	struct symbols *symbols = g_new0(struct symbols, 1);
	struct image image;
	const struct elf_section *mini = elf_find_section(binary, ".gnu_debugdata", NULL);
	if (has_table(binary_debug_file(binary))) {
		symbols->source = binary_debug_file(binary);
	} else if (has_table(binary)) {
		symbols->source = binary;
	} else if (has_table(binary_dwarf_file(binary))) {
		symbols->source = binary_dwarf_file(binary);
	} else if (mini && image_copy(&image, mini->stored)) {
		struct kiln_error *error = elf_create(&image, binary->header.path, &symbols->mini);
		if (error)
			binary_warn(binary, "%s: its .gnu_debugdata is damaged",
				    binary->header.path);
		kiln_error_free(error);
		symbols->source = symbols->mini;
	}
	return symbols;
}

static void destroy_symbols(void *value)
{
	struct symbols *symbols = value;
	for (struct symbol_index *index = symbols->kinds; index < symbols->kinds + SYMBOL_KINDS;
	     index++) {
		vec_deinit(&index->listed.all);
		arena_deinit(&index->listed.names);
		vec_deinit(&index->order);
		id_map_deinit(&index->by_stem);
		g_free(index->next_with_stem);
		range_map_deinit(&index->by_address);
	}
	elf_destroy(symbols->mini);
	g_free(symbols);
}

static struct symbols *symbols_of(struct binary *binary)
{
	return binary_part(binary, PART_SYMBOLS, create_symbols, destroy_symbols);
}

struct binary *symbols_source(struct binary *binary)
{
	return symbols_of(binary)->source;
}

static int kind_of(const struct elf_symbol *symbol, const struct elf_section *section)
{
	if (!symbol->section || !symbol->name || (section && !(section->flags & SHF_ALLOC)))
		return -1;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		return SYMBOL_CODE;
	if (symbol->type == STT_NOTYPE && section)
		return elf_section_is_code(section) ? SYMBOL_CODE : SYMBOL_DATA;
	return symbol->type == STT_OBJECT ? SYMBOL_DATA : -1;
}

static void list_table(const struct elf_symbol_table *table, struct bytes versions,
		       enum symbol_kind kind, struct listed_symbols *listed)
{
	const struct binary *file = table->binary;
	struct cursor version = cursor_over(versions, file->header.swap);
	const char *source_file = NULL;
	for (size_t i = 0; i < table->count && listed->all.count < MAX_RANGES; i++) {
		struct elf_symbol symbol = elf_symbol_at(table, i);
		bool hidden_version = cursor_u16(&version) >> 15;
		const char *name = elf_symbol_name(table, symbol.name);
		const struct elf_section *section = elf_section_at(file, symbol.section);
		if (symbol.type == STT_FILE)
			source_file = *name && *name != '<' ? name : NULL;
		/* ARM marks its instruction sets with "$x" and the like; ".L" starts a label. */
		if (kind_of(&symbol, section) != (int)kind ||
		    (symbol.type == STT_NOTYPE && (*name == '$' || *name == '.')))
			continue;
		if (file->header.machine == EM_ARM && symbol.type == STT_FUNC)
			symbol.address &= ~(uint64_t)1;
		uint64_t size = symbol.size;
		if (!size && section && symbol.address - section->address < section->size)
			size = section->address + section->size - symbol.address;
		bool local = symbol.binding == STB_LOCAL;
		vec_push(&listed->all,
			 (struct listed_symbol){
				 symbol.address, name,
				 local && symbol.visibility == STV_DEFAULT ? source_file : NULL,
				 (uint32_t)MIN(size, UINT32_MAX), .size_is_guessed = !symbol.size,
				 .is_indirect = symbol.type == STT_GNU_IFUNC, .is_local = local,
				 .is_old_version = hidden_version,
				 .is_untyped = symbol.type == STT_NOTYPE});
	}
}

static void list_symbols(struct binary *binary, enum symbol_kind kind,
			 struct listed_symbols *listed)
{
	struct symbols *symbols = symbols_of(binary);
	struct binary *source = symbols->source ? symbols->source : binary;
	struct elf_symbol_table full =
		elf_symbol_table(source, elf_section_of_type(source, SHT_SYMTAB));
	struct elf_symbol_table exported =
		binary->sections.count
			? elf_symbol_table(binary, elf_section_of_type(binary, SHT_DYNSYM))
			: elf_dynamic_symbol_table(binary);
	list_table(&full, (struct bytes){0}, kind, listed);
	/* A whole table has the exported symbols too. */
	if (symbols->mini || full.count < exported.count)
		list_table(&exported, binary_section(binary, ".gnu.version").bytes, kind, listed);
	if (kind != SYMBOL_CODE)
		return;
	list_vdso_bodies(binary, listed);
	list_plt_stubs(binary, listed);
	struct listed_symbol function = {0};
	uint64_t end;
	for (size_t i = 0;
	     !full.count && go_function_at(binary, i, &function.name, &function.address, &end);
	     i++) {
		function.size = (uint32_t)(end - function.address);
		vec_push(&listed->all, function);
	}
}

/*
 * An assembler lists a routine's labels unless they start with ".L", and routines often lack a
 * size. A label is told by the routine's being marked as a function, or by NASM's "routine.label".
 */
static bool is_label_of(const struct listed_symbol *routine, const struct listed_symbol *symbol)
{
	if (!symbol->is_untyped || !symbol->is_local || !symbol->size_is_guessed)
		return false;
	size_t length = strlen(routine->name);
	return (!routine->is_untyped && !routine->is_local) ||
	       (strncmp(symbol->name, routine->name, length) == 0 && symbol->name[length] == '.');
}

static void build_index(struct symbol_index *index, enum symbol_kind kind)
{
	struct listed_symbol *all = index->listed.all.items;
	size_t count = index->listed.all.count;
	g_autofree struct range *sorted = g_new(struct range, count);
	for (size_t i = 0; i < count; i++)
		sorted[i] = (struct range){all[i].address, all[i].size_is_guessed ? 0 : all[i].size,
					   (uint32_t)i};
	ranges_sort(sorted, count);
	vec_reserve(&index->order, count);
	vec_reserve(&index->by_address.ranges, count);
	uint64_t covered_until = 0;
	for (size_t first = 0, next = 0; first < count; first = next) {
		uint64_t address = sorted[first].low, size = 0;
		for (; next < count && sorted[next].low == address; next++) {
			vec_push(&index->order, sorted[next].value);
			size = MAX(size, sorted[next].high);
		}
		if (size) {
			covered_until = MAX(covered_until, address + size);
		} else if (address >= covered_until) { /* or it is a label inside a function */
			/* A table has its global symbols last. */
			const struct listed_symbol *routine = &all[sorted[next - 1].value];
			size_t past = next;
			while (kind == SYMBOL_CODE && past < count &&
			       sorted[past].low - address < routine->size &&
			       is_label_of(routine, &all[sorted[past].value]))
				past++;
			for (size_t i = first; i < next; i++) {
				struct listed_symbol *symbol = &all[sorted[i].value];
				if (past < count)
					symbol->size =
						MIN(symbol->size, sorted[past].low - address);
				size = MAX(size, symbol->size);
			}
			covered_until = address + size;
		}
		range_map_add(&index->by_address, address, address + size, (uint32_t)first);
	}
	range_map_finish(&index->by_address, HIGHEST_VALUE_WINS);
}

struct symbol_index *symbol_index_of(struct binary *binary, enum symbol_kind kind)
{
	struct symbol_index *index = &symbols_of(binary)->kinds[kind];
	if (once_enter(&index->built)) {
		list_symbols(binary, kind, &index->listed);
		build_index(index, kind);
		once_leave(&index->built);
	}
	return index;
}

static bool has_stem(const char *name, const char *stem)
{
	size_t length = strlen(stem);
	return strncmp(name, stem, length) == 0 && symbol_stem_length(name) == length;
}

/* Lower is better. */
static uint64_t alias_rank(const struct listed_symbol *symbol, const char *preferred)
{
	const char *name = symbol->name, *version = strchr(name, '@');
	uint64_t rank = symbol->size_is_guessed;
	rank = rank << 1 | symbol->is_untyped;
	rank = rank << 1 | symbol->is_indirect; /* the code there is its resolver */
	rank = rank << 4 | (symbol_is_mangled(name) ? 0 : MIN(strspn(name, "_"), 15));
	rank = rank << 1 | (symbol->is_old_version || (version && version[1] != '@'));
	rank = rank << 1 | g_str_has_prefix(name, "__GI_");
	rank = rank << 1 | (symbol->is_local && !symbol_is_mangled(name));
	rank = rank << 1 | !(preferred && has_stem(name, preferred));
	return rank << 32 | MIN(strcspn(name, "@"), UINT32_MAX);
}

struct symbol symbol_publish(const struct listed_symbol *symbol, enum symbol_kind kind)
{
	return (struct symbol){symbol->address,	   symbol->size, symbol->name,
			       symbol->file,	   kind,	 symbol->size_is_guessed,
			       symbol->is_indirect};
}

bool symbols_find_address(struct binary *binary, enum symbol_kind kind, uint64_t address,
			  const char *preferred, struct symbol *symbol)
{
	const struct symbol_index *index = symbol_index_of(binary, kind);
	uint32_t first = range_map_find(&index->by_address, address);
	if (first == ID_NONE)
		return false;
	const struct listed_symbol *all = index->listed.all.items, *best = NULL;
	uint64_t start = all[index->order.items[first]].address;
	for (size_t i = first; i < MIN(index->order.count, first + MOST_ALIASES); i++) {
		const struct listed_symbol *alias = &all[index->order.items[i]];
		if (alias->address != start)
			break;
		if (address - start >= alias->size)
			continue;
		int order =
			best ? COMPARE(alias_rank(alias, preferred), alias_rank(best, preferred))
			     : -1;
		if (order < 0 || (!order && strcmp(alias->name, best->name) < 0))
			best = alias;
	}
	if (best)
		*symbol = symbol_publish(best, kind);
	return best && *best->name;
}

bool symbols_find_start(struct binary *binary, uint64_t address, uint64_t *start)
{
	const struct symbol_index *index = symbol_index_of(binary, SYMBOL_CODE);
	uint32_t first = range_map_find(&index->by_address, address);
	if (first != ID_NONE)
		*start = index->listed.all.items[index->order.items[first]].address;
	return first != ID_NONE;
}
