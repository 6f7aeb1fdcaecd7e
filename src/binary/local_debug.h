/* Says whether a binary's debug data is on this machine, without reading or downloading it. */
#pragma once

#include "binary/elf_file.h"

/* The binary itself or its separate debug file, whichever has DWARF, or NULL. */
static inline struct binary *binary_local_dwarf_file(struct binary *binary)
{
	struct binary *file = binary_debug_file(binary) ?: binary;
	return elf_find_section(file, ".debug_info", NULL) ? file : NULL;
}
