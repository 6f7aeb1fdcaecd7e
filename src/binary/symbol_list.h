/* A binary's symbols of one kind, for the files that gather and search them. */
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"
#include "binary/range_map.h"
#include "binary/symbols.h"

struct listed_symbol {
	uint64_t address;
	const char *name, *file;
	uint32_t size; /* if it is guessed, what is left of its section */
	bool size_is_guessed : 1, is_indirect : 1, is_local : 1;
	bool is_old_version : 1;
	bool is_untyped : 1;
};

struct listed_symbols {
	VEC(struct listed_symbol) all;
	struct arena names;
};

struct symbol_index {
	struct once built;
	struct listed_symbols listed;
	VEC(uint32_t) order;	     /* positions in `listed`, by address */
	struct range_map by_address; /* to the first of its aliases in `order` */
	struct once stems_hashed;
	struct id_map by_stem;	  /* from a hash to a position in `order`, plus one */
	uint32_t *next_with_stem; /* the same, for each position */
};

struct symbol_index *symbol_index_of(struct binary *binary, enum symbol_kind kind);
struct symbol symbol_publish(const struct listed_symbol *symbol, enum symbol_kind kind);

/* Adds "name@plt" for each stub. `listed` has the functions that IFUNC stubs are named after. */
void list_plt_stubs(struct binary *binary, struct listed_symbols *listed);

/* Gives unnamed code the name of the vDSO entry that does nothing but jump to it. */
void list_vdso_bodies(struct binary *binary, struct listed_symbols *listed);
