/* The mappings of one process, or of the kernel, at one moment: sorted, and never overlapping. */
#pragma once

#include "model/profile.h"

/* Zero is empty. Pointers to mappings last until the next change. */
struct address_space {
	struct mapping_set *set;
};

/* Whatever was in the range is cut away; what is left of it keeps its offsets. */
void address_space_insert(struct address_space *space, const struct mapping *mapping);
void address_space_remove(struct address_space *space, uint64_t start, uint64_t end);

/* The two share their memory until either changes. */
struct address_space address_space_clone(const struct address_space *space);

/* Leaves it empty and usable. */
void address_space_deinit(struct address_space *space);

/* NULL if no mapping holds `address`. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);

/* The first mapping that ends after `address`, or NULL. Pass the last one's end to iterate. */
const struct mapping *address_space_next(const struct address_space *space, uint64_t address);

/* The lowest mapping whose module has this path or name, or NULL. */
const struct mapping *address_space_find_name(const struct address_space *space,
					      const struct profile *profile, const char *name);

/* What `process` had mapped at `time`, by the profile's records. */
struct address_space address_space_of(const struct profile *profile, uint32_t process,
				      uint64_t time);
