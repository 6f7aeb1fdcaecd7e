/* Loads a heavy library on first use, so that commands without a need for it start fast. */
#pragma once

#include "base/error.h"

/*
 * Fills `table`, a struct of function pointers, from the NULL-terminated `names` in the same
 * order. The library stays loaded.
 */
MUST_USE struct kiln_error *dynlib_load(const char *soname, const char *const *names, void *table);

/* Makes the struct and the names from one X-macro list of functions. */
#define DYNLIB_MEMBER(name) __typeof__(name) *(name);
#define DYNLIB_NAME(name) #name,
