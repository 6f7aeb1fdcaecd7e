/* A binary's symbols of one kind as they are gathered, before they are indexed. */
#pragma once

#include "base/arena.h"
#include "binary/elf_file.h"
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

/* Adds "name@plt" for each stub. `listed` has the functions that IFUNC stubs are named after. */
void list_plt_stubs(struct binary *binary, struct listed_symbols *listed);

/* Gives unnamed code the name of the vDSO entry that does nothing but jump to it. */
void list_vdso_bodies(struct binary *binary, struct listed_symbols *listed);
