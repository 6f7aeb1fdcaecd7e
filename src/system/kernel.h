/* The running kernel's address space: its image, its modules and the code that it generates. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/vec.h"

#define KERNEL_IMAGE_NAME "[kernel.kallsyms]"

enum kernel_range_kind { KERNEL_RANGE_IMAGE, KERNEL_RANGE_MODULE, KERNEL_RANGE_GENERATED };

struct kernel_range {
	enum kernel_range_kind kind;
	uint64_t start, end; /* the image starts at _text, and a module at its text */
	const char *name;    /* KERNEL_IMAGE_NAME, "[ext4]", "bpf_prog_TAG_NAME" */
	struct build_id build_id;
};

/* Zero is empty. */
struct kernel_layout {
	VEC(struct kernel_range) ranges; /* by address, without overlaps */
	bool restricted; /* addresses are hidden from this user, so there are no ranges */
	struct arena names;
};

/*
 * Replaces the contents of `layout` within a millisecond or so. The kernel sends no record when a
 * module comes or goes, and gives only an upper bound for the size of a module's text, so read it
 * again now and then while addresses fall outside the image.
 */
void kernel_layout_read(struct kernel_layout *layout);

/* A new reading that takes over what cannot have changed since `previous`, which may be empty. */
struct kernel_layout kernel_layout_reread(const struct kernel_layout *previous);

/* The same from the text of /proc/modules alone, without build IDs. */
void kernel_layout_parse_modules(struct bytes text, struct kernel_layout *layout);

/* NULL if no range holds `address`. */
const struct kernel_range *kernel_layout_find(const struct kernel_layout *layout, uint64_t address);

void kernel_layout_deinit(struct kernel_layout *layout);

/* Any user may read these. `module` is "ext4". Unknown if it is not loaded or has none. */
struct build_id kernel_build_id(void);
struct build_id kernel_module_build_id(const char *module);
