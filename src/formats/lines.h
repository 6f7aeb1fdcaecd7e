/* Text, a line at a time, and pieces of lines. */
#pragma once

#include "base/string_table.h"
#include "formats/stream.h"

/* Not NUL-terminated. */
struct text {
	const char *at, *end;
};

struct lines {
	struct stream *stream;
	uint64_t number; /* of the last line, from 1 */
	uint64_t offset; /* of its first byte */
	bool unfinished; /* it had no line end */
	char terminator;
	struct kiln_error *error;
};

/* Skips a byte-order mark. Lines end in LF or CRLF, or in CR if the window has no LF. */
struct lines lines_over(struct stream *stream);

/*
 * The next line, without white space at its end. It lasts until the next call. False at the end,
 * and on an error, which the caller then takes from `error`.
 */
bool lines_next(struct lines *lines, struct text *line);

/* "line N (offset M) <cause>: <the start of the line>". */
MUST_USE struct kiln_error *lines_error(const struct lines *lines, struct text line,
					const char *cause);

static inline size_t text_size(struct text text)
{
	return (size_t)(text.end - text.at);
}

static inline bool text_starts_with(struct text text, const char *prefix)
{
	size_t size = strlen(prefix);
	return text_size(text) >= size && memcmp(text.at, prefix, size) == 0;
}

static inline bool text_ends_with(struct text text, const char *suffix)
{
	size_t size = strlen(suffix);
	return text_size(text) >= size && memcmp(text.end - size, suffix, size) == 0;
}

static inline bool text_is(struct text text, const char *word)
{
	return text_size(text) == strlen(word) && text_starts_with(text, word);
}

/* Where `part` first occurs, or NULL. */
static inline const char *text_find(struct text text, const char *part)
{
	return memmem(text.at, text_size(text), part, strlen(part));
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline struct text text_trim(struct text text)
{
	while (text.at < text.end && is_blank(*text.at))
		text.at++;
	while (text.at < text.end && is_blank(text.end[-1]))
		text.end--;
	return text;
}

/* These move past what they read, and leave `text` alone if it is not there. */
static inline bool text_take(struct text *text, const char *prefix)
{
	if (!text_starts_with(*text, prefix))
		return false;
	text->at += strlen(prefix);
	return true;
}

/* Digits of base 10 or 16 that fit in 64 bits. */
bool text_take_number(struct text *text, unsigned base, uint64_t *value);

/* A decimal number such as "12.5": its whole part, and its fraction in billionths. */
bool text_take_decimal(struct text *text, uint64_t *whole, uint32_t *billionths);

/* The next run of characters that are not blank. It is empty at the end. */
struct text text_take_word(struct text *text);

/* Takes ":12" off the end of "main.c:12". */
bool text_split_line_number(struct text *place, uint32_t *line);

static inline uint32_t text_intern(struct string_table *table, struct text text)
{
	return string_table_intern(table, text.at, text_size(text));
}
