/* The generated code of one process over time, and the two formats in which runtimes list it. */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/intern.h"

/* Holds from `offset` in the code up to the next one's. */
struct jit_line {
	uint32_t offset, line;
	const char *file;
};

struct jit_code {
	uint64_t start, size;
	uint64_t time; /* from when on it was there */
	const char *name;
	const struct jit_line *lines;
	uint32_t line_count;
};

struct jit_link {
	uint32_t code, next; /* `next` is a position plus one */
};

/* Zero is empty. */
struct jit_table {
	VEC(struct jit_code) codes; /* oldest first */
	VEC(struct jit_link) links;
	struct id_map buckets; /* from a size class and an address to the newest link, plus one */
	uint32_t size_classes; /* a bit for each that is in use */
	struct arena arena;    /* of names and lines */
};

void jit_table_add(struct jit_table *table, const struct jit_code *code);
void jit_table_deinit(struct jit_table *table);

/* The last code that was at `address` by `time` or, failing that, the first after. May be NULL. */
const struct jit_code *jit_table_find(struct jit_table *table, uint64_t address, uint64_t time);

/* NULL if the code has no line for `address`. */
const struct jit_line *jit_code_line(const struct jit_code *code, uint64_t address);

/*
 * Each parser takes as much of `bytes` as holds whole records, and returns how much that is, so
 * that a file can be read while it grows.
 */

/* Lines of "START SIZE name", in hexadecimal. Others are skipped. The codes get the time 0. */
size_t perf_map_parse(struct jit_table *table, struct bytes bytes);

/* Zero is the start of a file. */
struct jitdump {
	bool has_header, swap, damaged;
	bool untimed; /* its clock is the processor's counter */
	uint32_t line_bias;
	uint64_t lines_address; /* of the code that `lines` is for, which comes next */
	const struct jit_line *lines;
	uint32_t line_count;
};

size_t jitdump_parse(struct jitdump *dump, struct jit_table *table, struct bytes bytes);
