#include "binary/function_name.h"

#include "base/demangle.h"
#include "binary/dwarf/lookup.h"

#include <xxhash.h>

void function_name_init(struct function_name *name)
{
	*name = (struct function_name){g_string_sized_new(255), g_string_sized_new(127)};
}

void function_name_deinit(struct function_name *name)
{
	g_string_free(name->name, true);
	g_string_free(name->scope, true);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

/* A template's signature can take kilobytes, and only has to differ from its namesakes'. */
static void demangle(struct function_name *name, const char *linkage_name)
{
	enum { LONGEST_SIGNATURE = 64, KEPT = 48 };
	GString *signature = name->scope;
	demangle_function(name->name, signature, linkage_name);
	if (signature->len > LONGEST_SIGNATURE) {
		uint32_t hash = XXH32(signature->str, signature->len, 0);
		g_string_append_printf(g_string_truncate(signature, KEPT), "...) #%08x", hash);
	}
}

void name_from_symbol(struct binary *binary, const struct symbol *symbol,
		      struct function_name *name)
{
	struct symbol original = *symbol;
	symbols_find_original(binary, NULL, &original);
	name->linkage_name = original.name;
	demangle(name, original.name);
	/* Rust has no signatures here, and its names are whole without a file. */
	bool is_rust = symbol_is_mangled(original.name) && !name->scope->len;
	if (!is_rust && symbols_has_namesake(binary, &original))
		g_string_append_printf(name->scope, "%s%s", name->scope->len ? " " : "",
				       last_part(original.file));
}

/*
 * The symbol of an out-of-line copy has the alias that users know, and the mangled name that gcc
 * leaves out of DWARF for functions that other files cannot call.
 */
static const char *name_of_copy(struct binary *binary, const struct dwarf_entry *origin,
				const char *own)
{
	uint64_t address;
	struct symbol symbol;
	if (!dwarf_find_copy(origin, &address) ||
	    !symbols_find_address(binary, SYMBOL_CODE, address, own, &symbol) ||
	    symbol.address != address)
		return NULL;
	symbols_find_original(binary, own, &symbol);
	if (symbol_is_mangled(symbol.name)) {
		/* A linker that folds identical code may have put another function's name there. */
		g_autofree char *word = g_strndup(own, own ? strcspn(own, "<") : 0);
		bool spelt_out = word && *word != '~' && !g_str_has_prefix(word, "operator") &&
				 strcmp(word, "__tls_init") != 0;
		return !spelt_out || strstr(symbol.name, word) ? symbol.name : NULL;
	}
	/* What is left after a dot is a variant for one processor, or an assembler's doing. */
	size_t length = own ? strlen(own) : 0;
	return own && strncmp(symbol.name, own, length) == 0 && symbol.name[length] == '.'
		       ? NULL
		       : symbol.name;
}

static bool is_external(const struct dwarf_entry *origin)
{
	return dwarf_inherited_attribute(origin, DW_AT_external).number;
}

/* Overloads differ in signature. What other files cannot call differs in where it is. */
static void set_scope(const struct dwarf_entry *origin, struct function_name *name)
{
	uint16_t language = origin->unit->language;
	if (language == DW_LANG_Rust) {
		if (g_str_has_suffix(name->name->str, "{{closure}}"))
			g_string_printf(name->scope, "line %u", name->line);
	} else if (name->file && !is_external(origin)) {
		g_string_assign(name->scope, last_part(name->file));
		/* A header's function may be in units of both languages, or of none after dwz. */
		if (language && !dwarf_language_is_c(language) && !strstr(name->scope->str, ".h"))
			g_string_append_printf(name->scope, ":%u", name->line);
	}
}

uint64_t name_key(const struct dwarf_entry *origin)
{
	/* Each unit describes an inline function anew, but the linker merges their strings. */
	const char *linkage = dwarf_linkage_name(origin);
	bool is_shared = linkage && symbol_is_mangled(linkage) &&
			 (origin->unit->language == DW_LANG_Rust || is_external(origin));
	return is_shared ? (uintptr_t)linkage : dwarf_entry_id(origin);
}

bool name_from_dwarf(struct binary *binary, const struct dwarf_entry *origin,
		     struct function_name *name)
{
	const char *linkage = dwarf_linkage_name(origin);
	const char *plain = dwarf_string(dwarf_inherited_attribute(origin, DW_AT_name));
	if (!linkage || !symbol_is_mangled(linkage)) {
		/* Without a copy the source's name beats an assembler label such as __GI_strlen. */
		const char *copy = name_of_copy(binary, origin, linkage ? linkage : plain);
		linkage = copy || plain ? copy : linkage;
	}
	if (linkage)
		demangle(name, linkage);
	/* Compilers learn new manglings before the demangler does. */
	bool is_too_new = plain && symbol_is_mangled(name->name->str);
	if ((!linkage || is_too_new) &&
	    !dwarf_qualified_name(origin, g_string_truncate(name->name, 0)))
		return false;
	name->linkage_name = linkage;
	name->file = dwarf_file(dwarf_inherited_attribute(origin, DW_AT_decl_file));
	name->line = (uint32_t)dwarf_inherited_attribute(origin, DW_AT_decl_line).number;
	name->column = (uint32_t)dwarf_inherited_attribute(origin, DW_AT_decl_column).number;
	if (is_too_new)
		g_string_printf(name->scope, "line %u", name->line);
	set_scope(origin, name);
	return true;
}
