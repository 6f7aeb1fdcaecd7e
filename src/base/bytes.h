/* A borrowed run of bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
	const uint8_t *data;
	size_t size;
};

/* The given part of `whole`, or no bytes if that is not all inside it. */
static inline struct bytes bytes_slice(struct bytes whole, uint64_t offset, uint64_t size)
{
	if (!whole.data || offset > whole.size || size > whole.size - offset)
		return (struct bytes){0};
	return (struct bytes){whole.data + offset, size};
}

static inline bool bytes_start_with(struct bytes bytes, const void *prefix, size_t size)
{
	return bytes.size >= size && memcmp(bytes.data, prefix, size) == 0;
}
