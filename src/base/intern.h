/*
 * Interning: giving each distinct row of a VEC one 32-bit id, its position. The index holds ids
 * only, so a row costs no heap object. Rows appended behind its back are picked up on next use.
 */
#pragma once

#include "base/vec.h"

#include <stdbool.h>
#include <stdint.h>

#define ID_NONE UINT32_MAX

struct intern_slot {
	uint32_t hash;
	uint32_t id_plus_one;
};

/* Zero is empty. */
struct intern_index {
	struct intern_slot *slots;
	uint32_t mask;
	uint32_t count; /* rows 0 to count - 1 are indexed */
};

/* Indexes the next row. */
void intern_index_add(struct intern_index *index, uint32_t hash);
void intern_index_deinit(struct intern_index *index);

/* Visits the ids whose hash is `wanted`. */
#define intern_for_each_match(id, index, wanted) \
	for (uint32_t at_ = (wanted) & (index)->mask, id; \
	     (index)->slots && (id = (index)->slots[at_].id_plus_one - 1) != ID_NONE; \
	     at_ = (at_ + 1) & (index)->mask) \
		if ((index)->slots[at_].hash == (wanted))

static inline uint32_t intern_hash(const void *key, size_t size)
{
	uint64_t hash = 0;
	for (size_t at = 0; at < size; at += 8) {
		uint64_t word = 0;
		memcpy(&word, (const char *)key + at, MIN(size - at, 8));
		hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
		hash ^= hash >> 32;
	}
	return (uint32_t)(hash * 0xd6e8feb86659fd93U >> 32);
}

__attribute__((always_inline)) static inline uint32_t intern_find(struct intern_index *index,
								  const void *rows, size_t count,
								  size_t row_size, const void *key,
								  size_t key_size)
{
	const char *base = rows;
	while (G_UNLIKELY(index->count < count))
		intern_index_add(index, intern_hash(base + index->count * row_size, key_size));
	uint32_t hash = intern_hash(key, key_size);
	intern_for_each_match (id, index, hash)
		if (memcmp(base + id * row_size, key, key_size) == 0)
			return id;
	return ID_NONE;
}

/* The id of the row whose first `key_size` bytes, free of padding, equal `*row`'s, or ID_NONE. */
#define vec_find(vec, index, row, key_size) \
	intern_find(index, (vec)->items, (vec)->count, sizeof *(vec)->items, row, key_size)

/* The same, but appends `*row` if there is none. */
#define vec_intern(vec, index, row, key_size) \
	({ \
		uint32_t id_ = vec_find(vec, index, row, key_size); \
		id_ != ID_NONE ? id_ : (uint32_t)vec_push(vec, *(row)); \
	})

struct id_map_entry {
	uint64_t key, value;
};

/* Interned 64-bit keys, each with a value, in order of first use. Zero is empty. */
struct id_map {
	VEC(struct id_map_entry) entries;
	struct intern_index index;
};

/* The value of `key`, or NULL. The pointer lasts until the next new key. */
static inline uint64_t *id_map_find(struct id_map *map, uint64_t key)
{
	uint32_t id = vec_find(&map->entries, &map->index, &key, sizeof key);
	return id == ID_NONE ? NULL : &map->entries.items[id].value;
}

/* The same, but a new key is added with the value 0. */
static inline uint64_t *id_map_at(struct id_map *map, uint64_t key)
{
	struct id_map_entry entry = {key, 0};
	uint32_t id = vec_intern(&map->entries, &map->index, &entry, sizeof key);
	return &map->entries.items[id].value;
}

/* A lookup indexes the keys that were added last. After this it only reads, so threads can share.
 */
static inline void id_map_freeze(struct id_map *map)
{
	id_map_find(map, 0);
}

void id_map_deinit(struct id_map *map);
