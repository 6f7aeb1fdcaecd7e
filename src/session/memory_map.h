/*
 * The address space of a running process, of the kernel, or of either in a profile, joined with
 * the files that say what is in it.
 */
#pragma once

#include "binary/store.h"
#include "model/profile.h"
#include "system/kallsyms.h"

#include <sys/types.h>

struct region {
	uint64_t start, end,
		file_offset; /* all 0 for the kernel of a profile, which has no addresses */
	uint32_t protection;
	const char *path;
	struct build_id build_id;
	/* The rest is set only for code. */
	enum symbol_status symbols;
	const char *symbol_source; /* or NULL */
	struct binary *binary;	   /* or NULL */
	uint64_t bias;		   /* an address less this is one of `binary` */
	uint32_t module;	   /* in the profile, or 0 */
};

/* Zero is empty. */
struct memory_map {
	VEC(struct region) regions;
	bool is_kernel;
	pid_t pid;
	const char *name;	       /* of the process */
	const struct profile *profile; /* borrowed; NULL if it is live */
	struct kallsyms kernel_symbols;
	struct arena strings;
};

MUST_USE struct kiln_error *memory_map_of_process(struct memory_map *map, pid_t pid,
						  struct binary_store *store);
MUST_USE struct kiln_error *memory_map_of_kernel(struct memory_map *map,
						 struct binary_store *store);

/* As the process was at its end. With `pid` 0 it is the one with the most samples. */
MUST_USE struct kiln_error *memory_map_of_profile(struct memory_map *map,
						  const struct profile *profile, pid_t pid,
						  struct binary_store *store);
void memory_map_of_profile_kernel(struct memory_map *map, const struct profile *profile,
				  struct binary_store *store);

void memory_map_deinit(struct memory_map *map);

struct place_frame {
	const char *function, *file; /* `file` may be NULL */
	uint32_t line;
};

/* What is at an address. Its strings live as long as the map and the store. */
struct place {
	uint64_t address;
	const struct region *region;
	const char *symbol; /* a function or variable, or NULL */
	uint64_t symbol_offset;
	VEC(struct place_frame) frames; /* innermost first; none without lines */
};

struct place_list {
	VEC(struct place) places;
};

/*
 * Appends what `query` stands for: an address (hexadecimal, "0x" being optional unless a symbol
 * has that name), a function, a variable, or a file. Fails if it is nothing.
 */
MUST_USE struct kiln_error *memory_map_find(struct memory_map *map, const char *query,
					    struct place_list *found);
void place_list_deinit(struct place_list *list);

const char *memory_map_keep(struct memory_map *map, const char *text);
