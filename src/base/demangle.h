/* Turns linkage names of C, C++ and Rust into the names that Kiln shows. These append. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/*
 * The qualified name, without parameters, return type, ABI tags, hash, version or clone suffix.
 * `symbol` may be demangled already. A C++ function's "(int) const" goes to `signature`, if given.
 */
void demangle_function(GString *name, GString *signature, const char *symbol);

/* With parameters and suffixes, as c++filt prints it. */
void demangle_whole(GString *name, const char *symbol);

/* The length of `symbol` without "@VERSION" and suffixes such as ".isra.0" and ".cold". */
size_t symbol_stem_length(const char *symbol);

static inline bool symbol_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || (symbol[1] == 'R' && symbol[2] == 'N') ||
				    (symbol[1] == 'R' && symbol[2] == 'I' && symbol[3] == 'N'));
}
