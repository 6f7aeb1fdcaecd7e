/* Names that a file carries with it, for binaries that are not at hand. */
#pragma once

#include "formats/import.h"
#include "system/kallsyms.h"

/* The module that a frame's file name stands for; 0 for "" or "[unknown]". `id` may be NULL. */
uint32_t embedded_intern_module(struct profile *profile, const char *path,
				const struct build_id *id, bool in_kernel);

/* A function by its name in a symbol table, which may be mangled. */
uint32_t embedded_intern_function(struct profile *profile, uint32_t module, const char *symbol,
				  uint32_t flags);

/* A function whose name is to be shown as it is. One like "[libfoo.so]" is a placeholder. */
uint32_t embedded_intern_named_function(struct profile *profile, struct function function);

/*
 * A location with `frame`, or without a name if that is 0. It keeps the module's status up to
 * date, leaves out kernel addresses, and knows the name of LOCATION_TRUNCATED.
 */
uint32_t embedded_intern_location(struct profile *profile, uint32_t module, uint64_t offset,
				  uint32_t frame);

/* Gives `location` the function `symbol`, which starts `offset` bytes before it. */
void embedded_name_location(struct profile *profile, uint32_t location, const char *symbol,
			    uint64_t offset, uint32_t flags);

/* The code symbol that covers a kernel address, or NULL. */
const struct kernel_symbol *embedded_find_kernel_symbol(const struct kallsyms *table,
							uint64_t address);

/* Where 64-bit kernels are. */
static inline bool embedded_is_kernel_address(uint64_t address)
{
	return address >> 56 == 0xff;
}
