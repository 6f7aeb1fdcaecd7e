#include "base/intern.h"

static void place(struct intern_index *index, struct intern_slot slot)
{
	uint32_t at = slot.hash & index->mask;
	while (index->slots[at].id_plus_one)
		at = (at + 1) & index->mask;
	index->slots[at] = slot;
}

static void grow(struct intern_index *index)
{
	struct intern_slot *old = index->slots;
	size_t old_size = old ? (size_t)index->mask + 1 : 0;
	size_t size = MAX(old_size * 2, 16);
	index->slots = g_new0(struct intern_slot, size);
	index->mask = (uint32_t)(size - 1);
	for (size_t i = 0; i < old_size; i++)
		if (old[i].id_plus_one)
			place(index, old[i]);
	g_free(old);
}

void intern_index_add(struct intern_index *index, uint32_t hash)
{
	if (index->count >= index->mask - index->mask / 3)
		grow(index);
	place(index, (struct intern_slot){hash, ++index->count});
}

void intern_index_deinit(struct intern_index *index)
{
	g_free(index->slots);
	*index = (struct intern_index){0};
}

void id_map_deinit(struct id_map *map)
{
	vec_deinit(&map->entries);
	intern_index_deinit(&map->index);
}
