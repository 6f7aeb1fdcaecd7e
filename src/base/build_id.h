/* The identity of a binary. */
#pragma once

#include "base/bytes.h"

enum { BUILD_ID_MAX = 32, BUILD_ID_TEXT_SIZE = 2 * BUILD_ID_MAX + 1 };

/* Unused bytes are zero, so ids can be compared and hashed whole. Size 0 is "unknown". */
struct build_id {
	uint8_t bytes[BUILD_ID_MAX];
	uint8_t size;
	bool from_content; /* the file has no build ID note, so this is a hash of its code */
};

/* Keeps the first BUILD_ID_MAX bytes. */
struct build_id build_id_from_bytes(struct bytes bytes);

/* The unknown id unless `text` is hexadecimal bytes. */
struct build_id build_id_from_text(const char *text);

/* Lower-case hexadecimal. Returns `text`. */
const char *build_id_to_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE]);

/* False if either is unknown. Trailing zeros are ignored: perf pads short ids to 20 bytes. */
static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}
