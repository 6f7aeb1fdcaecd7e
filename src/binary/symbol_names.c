/* Finds symbols by name. */
#include "base/demangle.h"
#include "binary/symbol_list.h"

#include <xxhash.h>

enum { MOST_COMPARED = 4096 };

static uint64_t stem_hash(const char *name)
{
	return XXH3_64bits(name, symbol_stem_length(name));
}

static const struct listed_symbol *symbol_at(const struct symbol_index *index, size_t position)
{
	return &index->listed.all.items[index->order.items[position]];
}

/* The start of the chain of symbols that differ from `name` at most in suffix and version. */
static uint32_t first_with_stem(struct symbol_index *index, const char *name)
{
	if (once_enter(&index->stems_hashed)) {
		index->next_with_stem = g_new(uint32_t, index->order.count);
		for (size_t i = index->order.count; i--;) {
			uint64_t *first =
				id_map_at(&index->by_stem, stem_hash(symbol_at(index, i)->name));
			index->next_with_stem[i] = (uint32_t)*first;
			*first = i + 1;
		}
		id_map_freeze(&index->by_stem);
		once_leave(&index->stems_hashed);
	}
	const uint64_t *first = id_map_find(&index->by_stem, stem_hash(name));
	return first ? (uint32_t)*first : 0;
}

static void add_once(struct symbol_list *found, const struct listed_symbol *symbol,
		     enum symbol_kind kind)
{
	if (!found->symbols.count || vec_last(&found->symbols)->address != symbol->address)
		vec_push(&found->symbols, symbol_publish(symbol, kind));
}

void symbols_find_linkage_name(struct binary *binary, const char *name, struct symbol_list *found)
{
	size_t length = strlen(name);
	for (enum symbol_kind kind = 0; kind < SYMBOL_KINDS; kind++) {
		struct symbol_index *index = symbol_index_of(binary, kind);
		for (uint32_t at = first_with_stem(index, name); at;
		     at = index->next_with_stem[at - 1]) {
			const struct listed_symbol *symbol = symbol_at(index, at - 1);
			if (strncmp(symbol->name, name, length) == 0 &&
			    (!symbol->name[length] || symbol->name[length] == '@'))
				add_once(found, symbol, kind);
		}
	}
}

/* Its last identifier is in every mangled form of a name, which spares demangling the others. */
static char *telling_word(const char *name)
{
	size_t end = strcspn(name, "<({[@"), start = end;
	while (start && (g_ascii_isalnum(name[start - 1]) || name[start - 1] == '_'))
		start--;
	bool spelt_otherwise = strstr(name, "operator") || g_str_has_prefix(name, "std::") ||
			       memchr(name, ' ', end);
	return g_strndup(name + start, spelt_otherwise ? 0 : end - start);
}

static bool is_shown_as(const char *symbol, const char *name, GString *scratch)
{
	demangle_function(g_string_truncate(scratch, 0), NULL, symbol);
	if (strcmp(scratch->str, name) == 0 || !strchr(name, '('))
		return strcmp(scratch->str, name) == 0;
	demangle_whole(g_string_truncate(scratch, 0), symbol);
	return strcmp(scratch->str, name) == 0;
}

void symbols_find_name(struct binary *binary, const char *name, struct symbol_list *found)
{
	size_t before = found->symbols.count;
	symbols_find_linkage_name(binary, name, found);
	if (found->symbols.count > before)
		return;
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autofree char *word = telling_word(name);
	for (enum symbol_kind kind = 0; kind < SYMBOL_KINDS; kind++) {
		const struct symbol_index *index = symbol_index_of(binary, kind);
		for (size_t i = 0; i < index->order.count; i++) {
			const struct listed_symbol *symbol = symbol_at(index, i);
			if (strstr(symbol->name, word) && is_shown_as(symbol->name, name, scratch))
				add_once(found, symbol, kind);
		}
	}
}

void symbols_find_original(struct binary *binary, const char *preferred, struct symbol *symbol)
{
	size_t length = symbol_stem_length(symbol->name);
	if (symbol->name[length] != '.' || symbol_is_mangled(symbol->name))
		return;
	struct symbol_index *index = symbol_index_of(binary, SYMBOL_CODE);
	const struct listed_symbol *original = NULL;
	uint32_t at = first_with_stem(index, symbol->name);
	for (int i = 0; at && i < MOST_COMPARED; i++, at = index->next_with_stem[at - 1]) {
		const struct listed_symbol *next = symbol_at(index, at - 1);
		if (strncmp(next->name, symbol->name, length) == 0 && !next->name[length] &&
		    (next->file == symbol->file || (!next->file && !original)))
			original = next;
	}
	g_autofree char *stem = g_strndup(symbol->name, length);
	if (original)
		symbols_find_address(binary, SYMBOL_CODE, original->address,
				     preferred ? preferred : stem, symbol);
}

/* One function may have many pieces and clones, but never two symbols of the same full name. */
bool symbols_has_namesake(struct binary *binary, const struct symbol *symbol)
{
	if (!symbol->file)
		return false;
	struct symbol_index *index = symbol_index_of(binary, SYMBOL_CODE);
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	for (uint32_t at = first_with_stem(index, symbol->name);
	     at && g_hash_table_size(seen) < MOST_COMPARED; at = index->next_with_stem[at - 1]) {
		const struct listed_symbol *next = symbol_at(index, at - 1),
					   *other = g_hash_table_lookup(seen, next->name);
		if (other && other->address != next->address && other->file != next->file)
			return true;
		g_hash_table_insert(seen, (char *)next->name, (void *)next);
	}
	return false;
}
