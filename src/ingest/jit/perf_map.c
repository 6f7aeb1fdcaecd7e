#include "ingest/jit/table.h"

static const char *skip_blanks(const char *at, const char *end)
{
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	return at;
}

/* A number with or without "0x", and the blanks around it. NULL if there is none. */
static const char *read_hexadecimal(const char *at, const char *end, uint64_t *value)
{
	at = skip_blanks(at, end);
	if (end - at > 2 && at[0] == '0' && g_ascii_tolower(at[1]) == 'x')
		at += 2;
	const char *first = at;
	for (*value = 0; at < end && g_ascii_isxdigit(*at) && !(*value >> 60); at++)
		*value = *value << 4 | (unsigned)g_ascii_xdigit_value(*at);
	const char *next = skip_blanks(at, end);
	return at > first && next > at ? next : NULL;
}

static void parse_line(struct jit_table *table, const char *at, const char *end)
{
	if (bytes_start_with((struct bytes){(const uint8_t *)at, (size_t)(end - at)},
			     "\xef\xbb\xbf", 3))
		at += 3;
	while (end > at && g_ascii_isspace(end[-1]))
		end--;
	struct jit_code code = {0};
	if (!(at = read_hexadecimal(at, end, &code.start)) ||
	    !(at = read_hexadecimal(at, end, &code.size)) || !*at)
		return;
	code.name = arena_copy(&table->arena, at, (size_t)(end - at));
	jit_table_add(table, &code);
}

size_t perf_map_parse(struct jit_table *table, struct bytes bytes)
{
	const char *text = (const char *)bytes.data, *end;
	size_t done = 0;
	while (done < bytes.size && (end = memchr(text + done, '\n', bytes.size - done))) {
		parse_line(table, text + done, end);
		done = (size_t)(end + 1 - text);
	}
	return done;
}
