#include "base/string_table.h"

#include <xxhash.h>

void string_table_init(struct string_table *table)
{
	*table = (struct string_table){0};
	vec_push(&table->strings, "");
}

void string_table_deinit(struct string_table *table)
{
	vec_deinit(&table->strings);
	intern_index_deinit(&table->index);
	arena_deinit(&table->arena);
}

uint32_t string_table_append(struct string_table *table, const char *text, size_t size)
{
	return (uint32_t)vec_push(&table->strings, arena_copy(&table->arena, text, size));
}

uint32_t string_table_intern(struct string_table *table, const char *text, size_t size)
{
	size = size ? strnlen(text, size) : 0;
	if (!size)
		return 0;
	while (table->index.count < table->strings.count) {
		const char *next = table->strings.items[table->index.count];
		intern_index_add(&table->index, (uint32_t)XXH3_64bits(next, strlen(next)));
	}
	uint32_t hash = (uint32_t)XXH3_64bits(text, size);
	intern_for_each_match (id, &table->index, hash) {
		const char *known = table->strings.items[id];
		if (strncmp(known, text, size) == 0 && !known[size])
			return id;
	}
	intern_index_add(&table->index, hash);
	return string_table_append(table, text, size);
}
