/*
 * One ELF file of either class and byte order, with the debug data that belongs to it. Parts load
 * on first use. The store owns binaries, and what they return lives as long as they do. All of
 * this may be called from several threads.
 */
#pragma once

#include "base/build_id.h"

#include <glib.h>

struct binary;

struct binary_header {
	const char *path;
	struct build_id build_id; /* never unknown */
	uint16_t machine;	  /* EM_X86_64 and so on */
	uint16_t type;		  /* ET_DYN and so on */
	uint8_t address_size;
	bool swap;	 /* its byte order is not this machine's */
	bool debug_only; /* only a debug file was found, so there is no code */
	uint64_t entry;
};

/* A program header. */
struct segment {
	uint32_t type, flags;
	uint64_t address, memory_size, file_offset, file_size, alignment;
};

/* Decompressed contents; no bytes if there is no such section. */
struct section {
	struct bytes bytes;
	uint64_t address;
};

const struct binary_header *binary_header(const struct binary *binary);
const struct segment *binary_segments(const struct binary *binary, size_t *count);

/* Finds what to subtract from an address of this executable mapping to get its ELF address. */
bool binary_mapping_bias(const struct binary *binary, uint64_t start, uint64_t size,
			 uint64_t file_offset, uint64_t *bias);

bool binary_offset_to_address(const struct binary *binary, uint64_t file_offset, uint64_t *address);

/* The file's bytes from an ELF address to the end of its segment, or none. */
struct bytes binary_bytes_at(struct binary *binary, uint64_t address);

/*
 * From the file itself. In a relocatable file, code has the addresses that the kernel's module
 * loader would give it from 0, start-up code and data follow, and debug sections are relocated.
 */
struct section binary_section(struct binary *binary, const char *name);

/* From the file itself or, failing that, its separate debug file. */
struct section binary_debug_section(struct binary *binary, const char *name);

/* The separate debug file on this machine, or NULL. */
struct binary *binary_debug_file(struct binary *binary);

/* The file that has its DWARF: itself, the debug file, or one from debuginfod. NULL if none. */
struct binary *binary_dwarf_file(struct binary *binary);

/* False if it or a debug file of it has been cut or written over since: drop what was read. */
bool binary_is_intact(const struct binary *binary);

/* Passes a problem with this binary's data to the store's reporter. */
void binary_warn(const struct binary *binary, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What readers keep with a binary. A part may use the ones before it. */
enum binary_part {
	PART_DEBUG_FILE,
	PART_DWARF_FILE,
	PART_CFI,
	PART_SYMBOLS,
	PART_DWARF,
	PART_GO,
	PART_RESOLVER,
	BINARY_PARTS,
};

/* Calls `create`, which may give NULL, the first time. `destroy` may be NULL. */
void *binary_part(struct binary *binary, enum binary_part part, void *(*create)(struct binary *),
		  void (*destroy)(void *));
