/*
 * The bounds-checked cursor that all binary parsing goes through. A read past the end gives zero
 * and sets `failed`, which stays set, so a parser checks once per record and not once per field.
 */
#pragma once

#include "base/bytes.h"

#include <glib.h>

struct cursor {
	const uint8_t *start, *at, *end;
	bool swap; /* the data's byte order is not this machine's */
	bool failed;
};

static inline struct cursor cursor_over(struct bytes bytes, bool swap)
{
	const uint8_t *start = bytes.data ? bytes.data : (const uint8_t *)"";
	return (struct cursor){start, start, start + bytes.size, swap, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return (size_t)(cursor->end - cursor->at);
}

static inline size_t cursor_offset(const struct cursor *cursor)
{
	return (size_t)(cursor->at - cursor->start);
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->at = cursor->end;
	cursor->failed = true;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
	if (cursor->failed || offset > (size_t)(cursor->end - cursor->start))
		cursor_fail(cursor);
	else
		cursor->at = cursor->start + offset;
}

/* Moves past `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
	if (G_UNLIKELY(size > cursor_left(cursor))) {
		cursor_fail(cursor);
		return NULL;
	}
	cursor->at += size;
	return cursor->at - size;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
	(void)cursor_take(cursor, size);
}

static inline struct bytes cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *data = cursor_take(cursor, size);
	return (struct bytes){data, data ? size : 0};
}

/* Moves past `size` bytes and returns a cursor over them alone. */
static inline struct cursor cursor_sub(struct cursor *cursor, uint64_t size)
{
	struct cursor sub = cursor_over(cursor_bytes(cursor, size), cursor->swap);
	sub.failed = cursor->failed;
	return sub;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	if (G_LIKELY(cursor->at < cursor->end))
		return *cursor->at++;
	cursor_fail(cursor);
	return 0;
}

#define CURSOR_DEFINE_READ(bits) \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor) \
	{ \
		uint##bits##_t value = 0; \
		if (G_UNLIKELY(cursor_left(cursor) < sizeof value)) { \
			cursor_fail(cursor); \
			return 0; \
		} \
		memcpy(&value, cursor->at, sizeof value); \
		cursor->at += sizeof value; \
		return cursor->swap ? __builtin_bswap##bits(value) : value; \
	}
CURSOR_DEFINE_READ(16)
CURSOR_DEFINE_READ(32)
CURSOR_DEFINE_READ(64)

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, unsigned size)
{
	if (size == 8)
		return cursor_u64(cursor);
	if (size == 4)
		return cursor_u32(cursor);
	if (size > 8) {
		cursor_fail(cursor);
		return 0;
	}
	bool big_endian = cursor->swap == (G_BYTE_ORDER == G_LITTLE_ENDIAN);
	uint64_t value = 0;
	for (unsigned i = 0; i < size; i++)
		value |= (uint64_t)cursor_u8(cursor) << 8 * (big_endian ? size - 1 - i : i);
	return value;
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint8_t byte;
	do {
		byte = cursor_u8(cursor);
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= UINT64_MAX << shift;
	return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	if (G_LIKELY(cursor->at < cursor->end && *cursor->at < 0x80))
		return *cursor->at++;
	return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return (int64_t)cursor_leb(cursor, true);
}

/* A NUL-terminated string in place, or "" if it has no end. */
static inline const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *nul = memchr(cursor->at, 0, cursor_left(cursor));
	if (!nul) {
		cursor_fail(cursor);
		return "";
	}
	const char *string = (const char *)cursor->at;
	cursor->at = nul + 1;
	return string;
}
