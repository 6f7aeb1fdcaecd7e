/* Decides what a function is called, so that all its copies and pieces get one name. */
#pragma once

#include "binary/dwarf/dwarf.h"
#include "binary/symbols.h"

/* Reusable. The strings that are not GStrings belong to the binary. */
struct function_name {
	GString *name, *scope;
	const char *linkage_name, *file; /* or NULL */
	uint32_t line, column;
};

void function_name_init(struct function_name *name);
void function_name_deinit(struct function_name *name);

void name_from_symbol(struct binary *binary, const struct symbol *symbol,
		      struct function_name *name);

/* Equal for entries that are sure to get the same name, so that it is worked out once. */
uint64_t name_key(const struct dwarf_entry *origin);

/* `origin` is the entry that all copies share. False if it has no name. */
bool name_from_dwarf(struct binary *binary, const struct dwarf_entry *origin,
		     struct function_name *name);
