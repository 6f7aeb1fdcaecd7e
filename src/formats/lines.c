#include "formats/lines.h"

#include <inttypes.h>

enum { MAX_LINE_SIZE = 64 << 20, QUOTED_SIZE = 80 };

struct lines lines_over(struct stream *stream)
{
	if (bytes_start_with(stream->window, "\xef\xbb\xbf", 3))
		stream_consume(stream, 3);
	struct bytes head = stream->window;
	bool only_cr = !memchr(head.data, '\n', head.size) && memchr(head.data, '\r', head.size);
	return (struct lines){.stream = stream, .terminator = only_cr ? '\r' : '\n'};
}

bool lines_next(struct lines *lines, struct text *line)
{
	struct stream *stream = lines->stream;
	const uint8_t *end;
	for (size_t searched = 0;;) {
		size_t size = MIN(stream->window.size, MAX_LINE_SIZE);
		end = memchr(stream->window.data + searched, lines->terminator, size - searched);
		if (end || (stream->at_end && size < MAX_LINE_SIZE))
			break;
		searched = size;
		lines->error = size < MAX_LINE_SIZE
				       ? stream_refill(stream, size + 1)
				       : error_new(KILN_ERROR_LIMIT,
						   "line %" PRIu64 " is over the limit of %d MB",
						   lines->number + 1, MAX_LINE_SIZE >> 20);
		if (lines->error)
			return false;
	}
	if (!stream->window.size)
		return false;
	size_t size = end ? (size_t)(end - stream->window.data) : stream->window.size;
	line->at = (const char *)stream->window.data;
	for (line->end = line->at + size; line->end > line->at && is_blank(line->end[-1]);)
		line->end--;
	/* Files that were joined with cat keep their marks. */
	text_take(line, "\xef\xbb\xbf");
	lines->number++;
	lines->offset = stream->offset;
	lines->unfinished = !end;
	stream_consume(stream, size + (end != NULL));
	return true;
}

struct kiln_error *lines_error(const struct lines *lines, struct text line, const char *cause)
{
	return error_new(KILN_ERROR_FORMAT, "line %" PRIu64 " (offset %" PRIu64 ") %s: \"%.*s%s\"",
			 lines->number, lines->offset, cause,
			 (int)MIN(text_size(line), QUOTED_SIZE), line.at,
			 text_size(line) > QUOTED_SIZE ? "..." : "");
}

static unsigned digit_value(char c)
{
	if (c >= '0' && c <= '9')
		return (unsigned)(c - '0');
	unsigned letter = (unsigned)(c | 0x20) - 'a';
	return letter < 6 ? letter + 10 : UINT_MAX;
}

bool text_take_number(struct text *text, unsigned base, uint64_t *value)
{
	uint64_t number = 0;
	const char *at = text->at;
	for (unsigned digit; at < text->end && (digit = digit_value(*at)) < base; at++)
		if (__builtin_mul_overflow(number, base, &number) ||
		    __builtin_add_overflow(number, digit, &number))
			return false;
	if (at == text->at)
		return false;
	text->at = at;
	*value = number;
	return true;
}

bool text_take_decimal(struct text *text, uint64_t *whole, uint32_t *billionths)
{
	*billionths = 0;
	if (!text_take_number(text, 10, whole))
		return false;
	if (text_take(text, "."))
		for (uint32_t scale = 100000000; text->at < text->end && g_ascii_isdigit(*text->at);
		     scale /= 10)
			*billionths += scale * (uint32_t)(*text->at++ - '0');
	return true;
}

struct text text_take_word(struct text *text)
{
	while (text->at < text->end && is_blank(*text->at))
		text->at++;
	const char *start = text->at;
	while (text->at < text->end && !is_blank(*text->at))
		text->at++;
	return (struct text){start, text->at};
}

bool text_split_line_number(struct text *place, uint32_t *line)
{
	const char *colon = memrchr(place->at, ':', text_size(*place));
	struct text digits = {colon ? colon + 1 : place->end, place->end};
	uint64_t number;
	if (!text_take_number(&digits, 10, &number) || text_size(digits) || number > UINT32_MAX)
		return false;
	place->end = colon;
	*line = (uint32_t)number;
	return true;
}
