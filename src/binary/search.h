/* Where toolchains and distributions put the files that belong to a binary. */
#pragma once

#include "binary/debuginfod.h"
#include "binary/elf_file.h"
#include "binary/store.h"

struct binary_store {
	char *symfs;	   /* or "" */
	char **debug_dirs; /* the user's, then the system's */
	size_t user_dirs;
	struct reporter reporter;
	GMutex lock;
	GPtrArray *binaries;
	GHashTable *by_file, *by_id, *misses;
	GHashTable *splits; /* .dwo files found in other roots, by binary and unit id */
	size_t small_copies, large_copies; /* bytes */
	struct debuginfod *debuginfod;
};

/* The ELF file at exactly this path, or NULL. It is not offered to binary_store_find. */
struct binary *store_try_path(struct binary_store *store, const char *path);

/* The same for an open file. One that the next build may write over is worth a copy. */
struct binary *store_try_file(struct binary_store *store, int fd, const char *path,
			      bool may_be_rebuilt);

/* Keeps, and gives back, the .dwo file that was found in another root for a unit of `binary`. */
void store_keep_split(struct binary *binary, uint64_t unit_id, struct binary *file);
struct binary *store_kept_split(struct binary *binary, uint64_t unit_id);

/* Looks in the debug folders and perf's cache for the binary itself, then for its debug file. */
struct binary *search_by_build_id(struct binary_store *store, const struct build_id *id);

struct binary *search_servers(struct binary_store *store, const struct build_id *id,
			      enum debuginfod_kind kind);

/* dwz's shared file, if the DWARF in `file` has one. Warns if it is missing. */
struct binary *search_supplement(struct binary *file);

/* Paths at which a .dwo file that the compiler called `name` in `folder` may be. */
char **search_split_paths(struct binary *binary, const char *folder, const char *name);

/* Opens one of those paths with `opener` or, if that is NULL, in Kiln's own root. */
struct binary *search_split_file(struct binary *binary, const struct file_opener *opener,
				 const char *path);

/* The binary's .dwp package, or NULL. */
struct binary *search_package(struct binary *binary);

/* Looks for all of a binary's debug files in another root, while that is still there. */
void search_root(struct binary *binary, struct file_opener opener);
