#include "base/arena.h"

#include <glib.h>
#include <string.h>

enum { FIRST_BLOCK = 1024, LARGEST_BLOCK = 256 * 1024 };

struct arena_block {
	struct arena_block *next;
	char data[];
};

static char *add_block(struct arena *arena, size_t size)
{
	struct arena_block *block = g_malloc0(sizeof *block + size);
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	size = MAX((size + 7) & ~(size_t)7, 8);
	if (size > arena->left) {
		arena->block_size = CLAMP(arena->block_size * 2, FIRST_BLOCK, LARGEST_BLOCK);
		if (size > arena->block_size / 4)
			return add_block(arena, size);
		arena->at = add_block(arena, arena->block_size);
		arena->left = arena->block_size;
	}
	arena->at += size;
	arena->left -= size;
	return arena->at - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	void *copy = arena_alloc(arena, size + 1);
	return size ? memcpy(copy, data, size) : copy;
}

void arena_deinit(struct arena *arena)
{
	for (struct arena_block *block = arena->blocks, *next; block; block = next) {
		next = block->next;
		g_free(block);
	}
	*arena = (struct arena){0};
}
