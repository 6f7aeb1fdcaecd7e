/*
 * One ELF file of either class and byte order, with the debug data that belongs to it. Parts load
 * on first use. The store owns binaries, and what they return lives as long as they do. All of
 * this may be called from several threads.
 */
#pragma once

#include "base/build_id.h"

struct binary;

struct binary_header {
	const char *path;
	struct build_id build_id; /* never unknown */
	uint16_t machine;	  /* EM_X86_64 and so on */
	uint16_t type;		  /* ET_DYN and so on */
	uint8_t address_size;
	bool swap;	 /* its byte order is not this machine's */
	bool debug_only; /* only a debug file was found, so there is no code and no file offsets */
	uint64_t entry;
};

/* A program header. */
struct segment {
	uint32_t type, flags;
	uint64_t address, memory_size, file_offset, file_size;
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

/* From the file itself. */
struct section binary_section(struct binary *binary, const char *name);

/* From the file itself or, failing that, its separate debug file. */
struct section binary_debug_section(struct binary *binary, const char *name);
