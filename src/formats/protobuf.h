/* The wire format of protocol buffers, a field at a time. */
#pragma once

#include "base/cursor.h"
#include "base/output.h"

enum protobuf_wire { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_BYTES = 2, WIRE_32_BITS = 5 };

struct protobuf_field {
	uint64_t number;
	enum protobuf_wire wire;
	uint64_t value;	    /* 0 for WIRE_BYTES */
	struct bytes bytes; /* of a string, message or packed list */
};

/* Fixed-size numbers are little-endian. */
static inline struct cursor protobuf_cursor(struct bytes message)
{
	return cursor_over(message, G_BYTE_ORDER != G_LITTLE_ENDIAN);
}

/* False at the end, or with the cursor failed if the field is malformed. */
static inline bool protobuf_next(struct cursor *message, struct protobuf_field *field)
{
	if (!cursor_left(message))
		return false;
	uint64_t key = cursor_uleb(message);
	*field = (struct protobuf_field){.number = key >> 3, .wire = key & 7};
	if (field->wire == WIRE_VARINT)
		field->value = cursor_uleb(message);
	else if (field->wire == WIRE_BYTES)
		field->bytes = cursor_bytes(message, cursor_uleb(message));
	else if (field->wire == WIRE_64_BITS || field->wire == WIRE_32_BITS)
		field->value = cursor_uint(message, field->wire == WIRE_64_BITS ? 8 : 4);
	else
		cursor_fail(message);
	if (!field->number)
		cursor_fail(message);
	return !message->failed;
}

/* Puts each numeric field N below `count` in values[N]. False if the message is malformed. */
static inline bool protobuf_read_numbers(struct bytes bytes, uint64_t *values, size_t count)
{
	struct cursor message = protobuf_cursor(bytes);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number < count)
			values[field.number] = field.value;
	return !message.failed;
}

static inline void protobuf_append_uint(GString *out, unsigned number, uint64_t value)
{
	append_uleb(out, number << 3 | WIRE_VARINT);
	append_uleb(out, value);
}

/* Leaves out a zero, which is what a reader assumes of a missing field. */
static inline void protobuf_append_nonzero(GString *out, unsigned number, uint64_t value)
{
	if (value)
		protobuf_append_uint(out, number, value);
}

static inline void protobuf_append_bytes(GString *out, unsigned number, const void *data,
					 size_t size)
{
	append_uleb(out, number << 3 | WIRE_BYTES);
	append_uleb(out, size);
	g_string_append_len(out, data, (gssize)size);
}

static inline void protobuf_append_string(GString *out, unsigned number, const char *text)
{
	protobuf_append_bytes(out, number, text, strlen(text));
}

/* Appends a message or a packed list, and empties `inner` for the next one. */
static inline void protobuf_append_message(GString *out, unsigned number, GString *inner)
{
	protobuf_append_bytes(out, number, inner->str, inner->len);
	g_string_truncate(inner, 0);
}
