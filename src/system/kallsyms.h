/* The symbols of the running kernel and its modules, from /proc/kallsyms or a copy of it. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

struct kernel_symbol {
	uint64_t address;
	const char *name;
	const char *module; /* "[ext4]", "[bpf]", or NULL in the image */
	char type;	    /* as nm gives it */
};

/* Zero is empty. */
struct kallsyms {
	VEC(struct kernel_symbol) symbols; /* by address; of aliases, the best name is last */
	char *text;			   /* holds the names */
};

/* Takes tens of milliseconds. Fails with KILN_ERROR_PERMISSION and advice if all is hidden. */
MUST_USE struct kiln_error *kallsyms_read(struct kallsyms *table);

/* Lines that make no sense, and symbols at address 0, are left out. */
void kallsyms_parse(struct bytes text, struct kallsyms *table);

void kallsyms_deinit(struct kallsyms *table);

/* The last symbol at or before `address`, or NULL. The table has no sizes. */
const struct kernel_symbol *kallsyms_find(const struct kallsyms *table, uint64_t address);

/* The next symbol with this name after `previous`, which is NULL at first. */
const struct kernel_symbol *kallsyms_find_name(const struct kallsyms *table, const char *name,
					       const struct kernel_symbol *previous);

/* Cuts one line, without its newline, into `symbol`. */
bool kallsyms_parse_line(char *line, struct kernel_symbol *symbol);

static inline bool kernel_symbol_is_code(const struct kernel_symbol *symbol)
{
	return strchr("tTwW", symbol->type) != NULL;
}
