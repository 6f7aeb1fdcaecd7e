/*
 * libiberty's demanglers are stopped when they print too much. These find the names on which they
 * would run for years without printing.
 */
#pragma once

#include <stdbool.h>

/* `options` are those that the name is about to be demangled with. */
bool cxx_name_is_endless(const char *symbol, int options);

/*
 * A copy of a Rust name that does not demangle if the name binds very many lifetimes, and otherwise
 * does if the name does. NULL if it cannot bind so many. Free with g_free.
 */
char *rust_name_without_binders(const char *symbol);
