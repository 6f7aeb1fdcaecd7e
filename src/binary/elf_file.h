/* The inside of a binary: ELF's own tables, for the readers in this folder. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"
#include "base/image.h"
#include "base/once.h"
#include "base/vec.h"
#include "binary/binary.h"

#include <elf.h>

struct elf_section {
	const char *name;
	uint32_t type, link, info;
	uint32_t relocations; /* in a relocatable file, the section that applies to it, or 0 */
	uint64_t flags, address, size, alignment, entry_size;
	struct bytes stored;
	struct once loaded;
	struct bytes contents;
	struct image copy; /* decompressed or relocated */
};

/* Another file that answers about a binary are read from. */
struct dependency {
	const struct binary *file;
	struct dependency *next;
};

struct binary {
	struct binary_header header;
	struct binary_store *store;
	struct image image;
	VEC(struct segment) segments;
	VEC(struct elf_section) sections;
	struct bytes section_table;
	atomic_bool foreign; /* from another root, so the paths that it gives are not this one's */
	/* What was found in a container while it was there. */
	_Atomic(struct binary *) debug_file_in_root, supplement_in_root, package_in_root;
	_Atomic(struct dependency *) dependencies;
	_Atomic(int64_t) allowance; /* bytes that its sections may still decompress to */
	uint64_t fingerprint;
	struct file_version version; /* of a mapped file, when it was opened */
	struct {
		struct once made;
		void *value;
		void (*destroy)(void *);
	} parts[BINARY_PARTS];
};

struct elf_symbol {
	uint64_t address, size;
	uint32_t name;	  /* an offset in the table's strings */
	uint32_t section; /* 0 unless it is defined in one */
	uint8_t type, binding, visibility;
};

struct elf_symbol_table {
	const struct binary *binary;
	struct bytes entries, strings, section_indexes;
	size_t count;
};

struct elf_relocation {
	uint64_t offset;
	int64_t addend; /* 0 in an SHT_REL section, where it is at the place itself */
	uint32_t symbol, type;
};

/* Takes over `image`, also on failure. It may be a gzip, xz or zstd file. */
MUST_USE struct kiln_error *elf_create(struct image *image, const char *path,
				       struct binary **binary);
void elf_destroy(struct binary *binary);

/* Sets the header's build ID and the fingerprint. */
void elf_identify(struct binary *binary);

/* Makes binary_is_intact look at `file` too. */
void elf_depend_on(struct binary *binary, const struct binary *file);

/* The first section of this name that has contents, after `previous` if that is given. */
struct elf_section *elf_find_section(struct binary *binary, const char *name,
				     struct elf_section *previous);
struct elf_section *elf_section_of_type(struct binary *binary, uint32_t type);

static inline struct elf_section *elf_section_at(const struct binary *binary, uint64_t index)
{
	return index && index < binary->sections.count ? &binary->sections.items[index] : NULL;
}

static inline bool elf_section_is_code(const struct elf_section *section)
{
	return (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR);
}

bool elf_section_is_compressed(const struct elf_section *section);

/* Decompressed and relocated. No bytes for NULL. */
struct bytes elf_section_contents(struct binary *binary, struct elf_section *section);

/* Empty for NULL. */
struct elf_symbol_table elf_symbol_table(struct binary *binary, struct elf_section *section);

/* The symbols that the dynamic segment names, for a file without section headers. */
struct elf_symbol_table elf_dynamic_symbol_table(struct binary *binary);

struct elf_symbol elf_symbol_at(const struct elf_symbol_table *table, size_t index);

static inline const char *elf_symbol_name(const struct elf_symbol_table *table, uint32_t name)
{
	return name < table->strings.size ? (const char *)table->strings.data + name : "";
}

/* Reads the next entry of an SHT_REL or SHT_RELA section. */
bool elf_next_relocation(const struct binary *binary, const struct elf_section *section,
			 struct cursor *cursor, struct elf_relocation *relocation);

/* Gives the sections of a relocatable file addresses, in the order of the kernel's loader. */
void elf_lay_out(struct binary *binary);

/* Applies the relocations of a debug section to a copy of it. */
void elf_relocate(struct binary *binary, const struct elf_section *section, uint8_t *contents,
		  size_t size);
