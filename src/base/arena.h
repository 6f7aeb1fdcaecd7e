/* Memory that is handed out in pieces and freed all at once. Zero is empty. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_block *blocks;
	char *at;
	size_t left, block_size;
};

/* Zeroed and 8-byte aligned. */
void *arena_alloc(struct arena *arena, size_t size);
#define arena_new(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* A copy of `size` bytes with a NUL after them. */
void *arena_copy(struct arena *arena, const void *data, size_t size);

void arena_deinit(struct arena *arena);
