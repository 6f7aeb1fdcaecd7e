/*
 * A binary's symbols: .symtab, its own or the debug file's, .dynsym, MiniDebugInfo, PLT stubs
 * and the targets of the vDSO's jumps. Addresses are ELF addresses.
 */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

enum symbol_kind { SYMBOL_CODE, SYMBOL_DATA, SYMBOL_KINDS };

struct symbol {
	uint64_t address, size;
	const char *name;     /* as in the table: see base/demangle.h */
	const char *file;     /* of a local symbol, or NULL */
	uint8_t kind;	      /* enum symbol_kind */
	bool size_is_guessed; /* it has none, so it reaches to the next symbol */
	bool is_indirect;     /* the address is that of an IFUNC's resolver */
};

struct symbol_list {
	VEC(struct symbol) symbols;
};

/* Among aliases it picks the name that users know, and among equals `preferred`, if not NULL. */
bool symbols_find_address(struct binary *binary, enum symbol_kind kind, uint64_t address,
			  const char *preferred, struct symbol *symbol);

/* Only where the code symbol starts, which costs less. Leaves `start` alone if there is none. */
bool symbols_find_start(struct binary *binary, uint64_t address, uint64_t *start);

/*
 * Appends the code and then the data symbols with this name in the table, without regard to
 * versions. Failing that, those that Kiln shows under this name: clones and overloads.
 */
void symbols_find_name(struct binary *binary, const char *name, struct symbol_list *found);

/* Only the first of those two searches, which takes constant time. */
void symbols_find_linkage_name(struct binary *binary, const char *name, struct symbol_list *found);

/* Moves from a clone or a piece to the function itself, if that has a symbol too. */
void symbols_find_original(struct binary *binary, const char *preferred, struct symbol *symbol);

/* Whether a function of the same name, in another file, has to be told apart from this one. */
bool symbols_has_namesake(struct binary *binary, const struct symbol *symbol);

/* The file that has more than the exported names, or NULL if the binary is stripped. */
struct binary *symbols_source(struct binary *binary);
