/*
 * Finds binaries by build ID and keeps them open, without a file descriptor each. A file whose
 * build ID does not match is never returned. All of this may be called from several threads.
 */
#pragma once

#include "base/error.h"
#include "base/reporter.h"
#include "binary/binary.h"

struct binary_store;

/* Zero gives the defaults. */
struct binary_search {
	const char *symfs;	       /* a root to look under in place of / */
	const char *const *debug_dirs; /* NULL-terminated; searched before /usr/lib/debug */
	struct reporter reporter;
};

/* Copies `search`, which may be NULL. */
struct binary_store *binary_store_create(const struct binary_search *search);
void binary_store_destroy(struct binary_store *store);
typedef struct binary_store BinaryStore;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BinaryStore, binary_store_destroy)

/* Opens a path that the user named. Here and below, a file may be gzip, xz or zstd. */
MUST_USE struct kiln_error *binary_store_open(struct binary_store *store, const char *path,
					      struct binary **binary);

/* Takes in an open file, which may since have lost its name. `fd` stays the caller's. */
MUST_USE struct kiln_error *binary_store_adopt(struct binary_store *store, int fd, const char *path,
					       struct binary **binary);

struct file_opener {
	int (*open)(void *context, const char *path); /* a descriptor of a regular file, or -1 */
	void *context;
};

/*
 * The same for a file from another root, such as a container's. Its debug files are sought there
 * at once, through `opener`. Outside, they are sought only by build ID and in the user's folders.
 */
MUST_USE struct kiln_error *binary_store_adopt_foreign(struct binary_store *store, int fd,
						       const char *path, struct file_opener opener,
						       struct binary **binary);

/* Takes in a copy of an image in memory, such as the vDSO or a decompressed kernel module. */
MUST_USE struct kiln_error *binary_store_adopt_image(struct binary_store *store, struct bytes image,
						     const char *name, struct binary **binary);

/*
 * The binary with this id: one that the store has, the file at `path`, this machine's vDSO, or one
 * from a debug folder or perf's cache. NULL if there is none; misses are remembered. With an
 * unknown id it is whatever is at `path`.
 */
struct binary *binary_store_find(struct binary_store *store, const char *path,
				 const struct build_id *id);

/* The same, but asks debuginfod servers too, which may take long. */
struct binary *binary_store_fetch(struct binary_store *store, const char *path,
				  const struct build_id *id);

/* 0 if there is a readable file at `path`, under the store's root; otherwise an errno. */
int binary_store_probe(const struct binary_store *store, const char *path);
