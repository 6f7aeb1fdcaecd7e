/* Qualified names for entries that have no linkage name, spelt as the demangler spells them. */
#include "base/demangle.h"
#include "binary/dwarf/lookup.h"

/* Each step of a name spends from one budget, so cycles and deep nesting end. */
enum { NAME_STEPS = 256 };

const char *dwarf_linkage_name(const struct dwarf_entry *entry)
{
	const char *name = dwarf_string(dwarf_inherited_attribute(entry, DW_AT_linkage_name));
	if (name || entry->unit->version > 3)
		return name;
	return dwarf_string(dwarf_inherited_attribute(entry, DW_AT_MIPS_linkage_name));
}

static bool is_word_character(char c)
{
	return g_ascii_isalnum(c) || c == '_';
}

/* gcc has its own words for integer types in template arguments. */
static void append_respelt(GString *out, const char *name)
{
	static const char *const spellings[][2] = {
		{"long long unsigned int", "unsigned long long"}, {"long long int", "long long"},
		{"long unsigned int", "unsigned long"},		  {"long int", "long"},
		{"short unsigned int", "unsigned short"},	  {"short int", "short"},
		{"__int128 unsigned", "unsigned __int128"},
	};
	while (*name) {
		size_t i = 0, count = strchr("ls_", *name) ? G_N_ELEMENTS(spellings) : 0;
		while (i < count && !(g_str_has_prefix(name, spellings[i][0]) &&
				      !is_word_character(name[strlen(spellings[i][0])])))
			i++;
		size_t length = 1;
		if (i < count) {
			g_string_append(out, spellings[i][1]);
			length = strlen(spellings[i][0]);
		} else {
			while (is_word_character(*name) && is_word_character(name[length]))
				length++;
			g_string_append_len(out, name, (gssize)length);
		}
		name += length;
	}
}

static bool append_qualified(struct dwarf_entry entry, GString *out, int *steps);

static void append_type(struct dwarf_value reference, GString *out, int *steps)
{
	struct dwarf_entry type;
	if (--*steps < 0 || !dwarf_reference(reference, &type)) {
		g_string_append(out, "void");
		return;
	}
	const char *suffix;
	switch (type.tag) {
	case DW_TAG_pointer_type:
		suffix = "*";
		break;
	case DW_TAG_reference_type:
		suffix = "&";
		break;
	case DW_TAG_rvalue_reference_type:
		suffix = "&&";
		break;
	case DW_TAG_const_type:
		suffix = " const";
		break;
	case DW_TAG_volatile_type:
		suffix = " volatile";
		break;
	case DW_TAG_typedef:
	case DW_TAG_restrict_type:
		suffix = "";
		break;
	default:
		if (!append_qualified(type, out, steps))
			g_string_append_c(out, '?');
		return;
	}
	append_type(dwarf_attribute(&type, DW_AT_type), out, steps);
	g_string_append(out, suffix);
}

/* The call operator of a lambda's class, which has no name. */
static bool find_call_operator(const struct dwarf_entry *type, struct dwarf_entry *member)
{
	if ((type->tag != DW_TAG_structure_type && type->tag != DW_TAG_class_type) ||
	    dwarf_attribute(type, DW_AT_name).form)
		return false;
	for (bool more = dwarf_first_child(type, member); more;
	     more = dwarf_next_sibling(member, member)) {
		const char *name = dwarf_string(dwarf_attribute(member, DW_AT_name));
		if (member->tag == DW_TAG_subprogram && name &&
		    g_str_has_prefix(name, "operator()"))
			return true;
	}
	return false;
}

static uint64_t source_position(const struct dwarf_entry *entry)
{
	return dwarf_attribute(entry, DW_AT_decl_line).number << 32 |
	       dwarf_attribute(entry, DW_AT_decl_column).number;
}

/* Lambdas are numbered from 1 in the order of their function's source. */
static unsigned lambda_number(const struct dwarf_entry *lambda)
{
	struct dwarf_walk walk = {0};
	struct dwarf_entry member;
	unsigned number = 1;
	if (!dwarf_enclosing(lambda, &walk.entry) || walk.entry.tag != DW_TAG_subprogram)
		return number;
	uint64_t position = source_position(lambda);
	while (dwarf_walk_next(&walk, !walk.depth || walk.entry.tag == DW_TAG_lexical_block))
		number += find_call_operator(&walk.entry, &member) &&
			  source_position(&walk.entry) < position;
	return number;
}

static bool append_lambda(const struct dwarf_entry *type, GString *out, int *steps)
{
	struct dwarf_entry at;
	if (!find_call_operator(type, &at))
		return false;
	g_string_append(out, "{lambda(");
	size_t start = out->len;
	for (bool more = dwarf_first_child(&at, &at); more && *steps > 0;
	     more = dwarf_next_sibling(&at, &at)) {
		if (at.tag != DW_TAG_formal_parameter ||
		    dwarf_attribute(&at, DW_AT_artificial).form)
			continue;
		if (out->len > start)
			g_string_append(out, ", ");
		append_type(dwarf_attribute(&at, DW_AT_type), out, steps);
	}
	g_string_append_printf(out, ")#%u}", lambda_number(type));
	return true;
}

/* Only the first declaration is where the source put it. */
static struct dwarf_entry first_declaration(struct dwarf_entry entry, int *steps)
{
	while (--*steps > 0 &&
	       (dwarf_reference(dwarf_attribute(&entry, DW_AT_abstract_origin), &entry) ||
		dwarf_reference(dwarf_attribute(&entry, DW_AT_specification), &entry) ||
		dwarf_reference(dwarf_attribute(&entry, DW_AT_extension), &entry)))
		;
	return entry;
}

static bool append_qualified(struct dwarf_entry entry, GString *out, int *steps)
{
	if (*steps <= 0)
		return false;
	size_t start = out->len;
	const char *linkage = entry.tag == DW_TAG_subprogram ? dwarf_linkage_name(&entry) : NULL;
	if (linkage && symbol_is_mangled(linkage)) {
		demangle_function(out, NULL, linkage);
		if (!symbol_is_mangled(out->str + start))
			return true;
		g_string_truncate(out, start);
	}
	dwarf_reference(dwarf_attribute(&entry, DW_AT_signature), &entry);
	const char *name = dwarf_string(dwarf_inherited_attribute(&entry, DW_AT_name));
	struct dwarf_entry outer, declaration = first_declaration(entry, steps);
	if (!dwarf_language_is_c(entry.unit->language) && dwarf_enclosing(&declaration, &outer)) {
		if (!append_qualified(outer, out, steps))
			g_string_append(out, "{unnamed type}");
		g_string_append(out, "::");
	}
	if (name)
		append_respelt(out, name);
	else if (entry.tag == DW_TAG_namespace)
		g_string_append(out, "(anonymous namespace)");
	else if (!append_lambda(&entry, out, steps))
		g_string_truncate(out, start);
	return out->len > start;
}

bool dwarf_qualified_name(const struct dwarf_entry *entry, GString *name)
{
	int steps = NAME_STEPS;
	return append_qualified(*entry, name, &steps);
}
