/*
 * What all units of a binary define: variables with a fixed address, static locals and
 * thread-local ones included, and records by name. Each list is collected once, on first use and
 * on all CPUs. It needs no profile and no disassembler, and may be used from several threads.
 */
#pragma once

#include "binary/dwarf/dwarf.h"

struct global {
	uint64_t address; /* an ELF address, or the offset in the binary's thread-local block */
	struct dwarf_entry entry;
	bool is_thread_local;
	/* Compilers may split a variable. Then this is the part of it that is at `address`. */
	uint32_t piece_offset, piece_size;
};

struct global_index;

/* A binary without DWARF gives an empty index. */
struct global_index *global_index_create(struct binary *binary);
void global_index_destroy(struct global_index *index);
typedef struct global_index GlobalIndex;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GlobalIndex, global_index_destroy)

/* By address, with thread-local ones last. dwarf_qualified_name gives their names. */
const struct global *global_index_list(struct global_index *index, size_t *count);

/* The last one that starts at or before `address`, or NULL. Its type says whether it holds it. */
const struct global *global_index_find(struct global_index *index, uint64_t address,
				       bool is_thread_local);

/* The definition of a declared record. False if there is none, or if several differ. */
bool global_index_find_definition(struct global_index *index, const struct dwarf_entry *declaration,
				  struct dwarf_entry *definition);

/* For type_from_attribute and type_append_declared. */
static inline struct dwarf_value global_type_attribute(const struct global *global)
{
	return dwarf_inherited_attribute(&global->entry, DW_AT_type);
}
