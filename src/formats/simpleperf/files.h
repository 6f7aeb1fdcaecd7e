/* The symbols that simpleperf saves for each file that its samples hit. */
#pragma once

#include "base/cursor.h"
#include "base/string_table.h"

enum simpleperf_file_type {
	FILE_KERNEL,
	FILE_KERNEL_MODULE,
	FILE_ELF,
	FILE_DEX,
	FILE_SYMBOL_MAP,
};

#define OFFSET_UNKNOWN UINT64_MAX

struct simpleperf_symbol {
	uint64_t address, size;
	const char *name;
};

struct simpleperf_file {
	bool is_jit; /* its symbols have the addresses that the code ran at */
	bool is_sorted;
	uint32_t type;
	/* Where the first executable segment starts, in the file's addresses and in the file. */
	uint64_t code_address, code_offset;
	VEC(struct simpleperf_symbol) symbols;
};

struct simpleperf_files {
	struct string_table paths;
	VEC(struct simpleperf_file) list; /* by path */
	struct id_map by_id;		  /* for the oldest format */
	struct arena names;
};

void simpleperf_files_init(struct simpleperf_files *files);
void simpleperf_files_deinit(struct simpleperf_files *files);

/* The three formats, newest first: protobuf, a packed table, and a record for each item. */
void simpleperf_files_read_messages(struct simpleperf_files *files, struct cursor feature);
void simpleperf_files_read_table(struct simpleperf_files *files, struct cursor feature);
void simpleperf_files_read_file(struct simpleperf_files *files, struct cursor body);
void simpleperf_files_read_symbol(struct simpleperf_files *files, struct cursor body);

/* Adds an empty entry for a new path. The pointer lasts until the next call. */
struct simpleperf_file *simpleperf_files_at(struct simpleperf_files *files, const char *path);

/* NULL if no symbol covers `address`. */
const struct simpleperf_symbol *simpleperf_file_find(struct simpleperf_file *file,
						     uint64_t address);
