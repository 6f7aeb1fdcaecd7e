/* A typed growable array, for the paths where GArray's call per element shows. Zero is empty. */
#pragma once

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#define VEC(type) \
	struct { \
		type *items; \
		size_t count, capacity; \
	}

static inline void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(wanted, MAX(*capacity * 2, 8));
	return g_realloc_n(items, *capacity, item_size);
}

/* Makes room for `more` items. Pointers into the array do not survive it. */
#define vec_reserve(vec, more) \
	((void)(G_UNLIKELY((vec)->count + (more) > (vec)->capacity) && \
		((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (more), \
					 sizeof *(vec)->items))))

/* Appends an item and returns its index. */
#define vec_push(vec, ...) \
	(vec_reserve(vec, 1), (vec)->items[(vec)->count] = (__VA_ARGS__), (vec)->count++)

/* Sets the count. New items are zero. */
#define vec_resize(vec, new_count) \
	do { \
		size_t count_ = (new_count); \
		if (count_ > (vec)->count) { \
			vec_reserve(vec, count_ - (vec)->count); \
			memset((vec)->items + (vec)->count, 0, \
			       (count_ - (vec)->count) * sizeof *(vec)->items); \
		} \
		(vec)->count = count_; \
	} while (0)

/* Gives back the room that is not in use. */
#define vec_shrink(vec) \
	((void)((vec)->items = g_realloc_n((vec)->items, (vec)->capacity = (vec)->count, \
					   sizeof *(vec)->items)))

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_sort(vec, compare) \
	((vec)->count > 1 ? qsort((vec)->items, (vec)->count, sizeof *(vec)->items, compare) \
			  : (void)0)

/* An empty array may be NULL, to which C does not let even 0 be added. */
#define array_for_each(item, array, count) \
	for (__auto_type item = (array); item && item < (array) + (count); item++)

#define vec_for_each(item, vec) array_for_each (item, (vec)->items, (vec)->count)

#define vec_deinit(vec) (g_free((vec)->items), (void)memset(vec, 0, sizeof *(vec)))

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
