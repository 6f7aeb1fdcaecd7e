/* Finds the vmlinux or .ko file of a kernel or module, by its build ID. */
#pragma once

#include "binary/store.h"

/* Set the first two members and leave the rest zero. */
struct kernel_files {
	struct binary_store *store;
	const char *release; /* as `uname -r` gives it */
	/* Paths of the .ko files in the debug folders and in /lib/modules, listed on first use. */
	GPtrArray *debug_modules, *installed_modules;
};

/* How hard to look. Each includes those before it. */
enum kernel_search {
	KERNEL_SEARCH_DEBUG,	 /* where files with debug data are put */
	KERNEL_SEARCH_INSTALLED, /* the stripped and often compressed modules that the kernel loads
				  */
	KERNEL_SEARCH_SERVERS,	 /* debuginfod: a vmlinux is hundreds of megabytes */
};

/* Where the offsets of a profile lie in the file. */
struct kernel_file {
	struct binary *binary; /* NULL if none has that build ID */
	uint64_t base;	       /* the ELF address of offset 0 */
	uint64_t size;	       /* past this, what is in memory has no fixed place in the file */
};

/* `name` is KERNEL_IMAGE_NAME or "[ext4]". `path` is where a recording says that it was, or "". */
struct kernel_file kernel_files_find(struct kernel_files *files, const char *name, const char *path,
				     const struct build_id *id, enum kernel_search effort);

void kernel_files_deinit(struct kernel_files *files);
