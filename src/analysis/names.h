/* Making names fit, and finding the function that a user means. */
#pragma once

#include "analysis/call_tree.h"

/* The terminal columns that valid UTF-8 takes. */
size_t text_width(const char *text);

/*
 * Appends a function's name, escaped as by escape_text, in at most `width` columns, and returns
 * the columns used. A C++, Rust, Go or Java name that is too long loses first its template
 * arguments, deepest first, then its leading scopes, and only then its middle.
 */
size_t name_append_fitted(GString *out, const char *name, size_t width);

/* The columns that a name needs to keep all but its template arguments. */
size_t name_least_width(const char *name);

/* As name_append_fitted, for a path, which loses its start, and for any other text, which loses its
 * end. */
size_t path_append_fitted(GString *out, const char *path, size_t width);
size_t text_append_fitted(GString *out, const char *text, size_t width);

/* Whether two names differ in template arguments at most. */
bool names_are_alike(const char *a, const char *b);

/*
 * Finds the functions in `calls`, which is grouped by function, that `wanted` names: in whole, or
 * else without template arguments and leading scopes, or else as a part of the name. Appends
 * their rows, heaviest total first, to `found`. If there is none, the error suggests near names.
 */
MUST_USE struct kiln_error *names_find_functions(const struct call_tree *calls, const char *wanted,
						 table_rows *found);
