#include "base/build_id.h"

#include <glib.h>

struct build_id build_id_from_bytes(struct bytes bytes)
{
	struct build_id id = {.size = (uint8_t)MIN(bytes.size, BUILD_ID_MAX)};
	if (id.size)
		memcpy(id.bytes, bytes.data, id.size);
	return id;
}

struct build_id build_id_from_text(const char *text)
{
	struct build_id id = {0};
	for (; *text && id.size < BUILD_ID_MAX; text += 2) {
		if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
			return (struct build_id){0};
		id.bytes[id.size++] = (uint8_t)(g_ascii_xdigit_value(text[0]) << 4 |
						g_ascii_xdigit_value(text[1]));
	}
	return id;
}

const char *build_id_to_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	static const char digits[] = "0123456789abcdef";
	char *at = text;
	for (size_t i = 0; i < id->size; i++) {
		*at++ = digits[id->bytes[i] >> 4];
		*at++ = digits[id->bytes[i] & 15];
	}
	*at = 0;
	return text;
}
