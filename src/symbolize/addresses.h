/* Puts what one binary says about some addresses into a profile. */
#pragma once

#include "binary/binary.h"
#include "model/profile.h"

struct location_address {
	uint64_t address; /* in the ELF file */
	uint32_t location;
};

/* Whether it has no frame or, with `update`, only a placeholder or a name without a line. */
bool location_needs_symbol(const struct profile *profile, uint32_t location, bool update);

/*
 * Resolves locations of one module in parallel, and raises the module's status. A location keeps
 * its frame unless the new one says more. Reorders `wanted`. Returns how many it changed.
 */
size_t symbolize_addresses(struct profile *profile, struct binary *binary,
			   struct location_address *wanted, size_t count);
