/*
 * From an ELF address to its function, inline frames, file and line, by the best means that the
 * binary has: Go's tables, DWARF, symbols, unwind entries. Strings live as long as the binary.
 */
#pragma once

#include "base/vec.h"
#include "binary/binary.h"

/* One function, whether it was inlined, cloned, split or aliased. */
struct source_function {
	const char *name;	  /* demangled, qualified, without parameters */
	const char *linkage_name; /* the name itself if it has no other */
	const char *scope; /* "" or what tells it from namesakes: its signature or its file */
	const char *file;  /* where it is defined, or NULL */
	uint32_t line, column;
	bool placeholder; /* unnamed code, such as "libfoo.so+0x1a0" */
};

struct source_frame {
	const struct source_function *function; /* NULL if only a line is known */
	const char *file;			/* or NULL */
	uint32_t line, column, discriminator;
};

/* Zero is empty. It can be reused, and is freed with vec_deinit(&resolution.frames). */
struct resolution {
	VEC(struct source_frame) frames; /* innermost first; none if nothing is known */
	uint64_t start; /* of the symbol or piece of code that holds the address, or the address */
};

/* Gets debug data ready on all CPUs. Optional, before the first of many addresses. */
void resolve_prepare(struct binary *binary);

void resolve_address(struct binary *binary, uint64_t address, struct resolution *resolution);
