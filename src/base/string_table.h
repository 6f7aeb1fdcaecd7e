/* Interned strings, numbered in order of first use. Id 0 is "". Pointers stay valid. */
#pragma once

#include "base/arena.h"
#include "base/intern.h"

struct string_table {
	VEC(const char *) strings;
	struct intern_index index;
	struct arena arena;
};

void string_table_init(struct string_table *table);
void string_table_deinit(struct string_table *table);

/* `text` need not end in NUL; a NUL inside ends it. */
uint32_t string_table_intern(struct string_table *table, const char *text, size_t size);

/* Adds a string that is known to be new, without the cost of hashing it. */
uint32_t string_table_append(struct string_table *table, const char *text, size_t size);

static inline const char *string_table_get(const struct string_table *table, uint32_t id)
{
	return table->strings.items[id];
}
