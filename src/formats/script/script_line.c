#include "formats/script/script_line.h"

#include "model/samples.h"

/* perf pads an address to 16 columns and a period to 10, and a tid to 5 or 7. */
enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, TID_WIDTH = 5, MAX_COMM_WORDS = 32 };

static bool is_number(struct text word, unsigned base, uint64_t *value)
{
	return text_take_number(&word, base, value) && !text_size(word);
}

static bool is_time(struct text word, uint64_t *time)
{
	uint64_t seconds;
	uint32_t nanoseconds;
	if (word.end[-1] != ':' || !memchr(word.at, '.', text_size(word)) ||
	    !text_take_decimal(&word, &seconds, &nanoseconds) || !text_is(word, ":"))
		return false;
	*time = seconds * 1000000000 + nanoseconds;
	return true;
}

/* Splits off the last word. `*width` counts the blanks before it too. */
static struct text take_last_word(struct text *text, size_t *width)
{
	const char *start = text->at;
	*text = text_trim(*text);
	struct text word = {text->end, text->end};
	while (word.at > text->at && !is_blank(word.at[-1]))
		word.at--;
	for (*text = (struct text){start, word.at}; text->end > start && is_blank(text->end[-1]);)
		text->end--;
	*width = (size_t)(word.end - text->end);
	return word;
}

static bool take_id(struct text *word, int32_t *id)
{
	uint64_t value;
	bool is_negative = text_take(word, "-");
	if (!text_take_number(word, 10, &value) || value > INT32_MAX)
		return false;
	*id = is_negative ? -1 : (int32_t)value;
	return true;
}

static bool read_task(struct text word, struct script_header *header)
{
	int32_t first, second;
	if (!take_id(&word, &first))
		return false;
	bool has_both = text_take(&word, "/");
	if ((has_both && !take_id(&word, &second)) || text_size(word))
		return false;
	header->pid = has_both ? first : -1;
	header->tid = has_both ? second : first;
	return true;
}

static bool read_cpu(struct text word, struct script_header *header)
{
	int32_t cpu;
	if (!text_take(&word, "[") || !take_id(&word, &cpu) || !text_is(word, "]"))
		return false;
	header->cpu = (uint16_t)MIN((uint32_t)cpu, CPU_UNKNOWN);
	return true;
}

/* The letters of the field "misc", or the date and time of "tod". */
static bool is_extra_field(struct text word)
{
	const char *letters = g_ascii_isdigit(*word.at) && text_size(word) >= 10 &&
					      (word.at[4] == '-' || word.at[2] == ':')
				      ? "0123456789-:."
				      : "KUHGgMESp";
	for (const char *at = word.at; at < word.end; at++)
		if (!strchr(letters, *at))
			return false;
	return true;
}

/* Reads "comm pid/tid [cpu]" from its end. */
static void read_thread(struct text text, struct script_header *header)
{
	size_t width;
	struct text rest = text, word = take_last_word(&rest, &width);
	for (int extras = 0; extras < 3 && text_size(word) && is_extra_field(word); extras++)
		word = take_last_word(&rest, &width);
	if (read_cpu(word, header)) {
		text = rest;
		word = take_last_word(&rest, &width);
	}
	/* The number in "Worker 12" is too narrow for a tid. A line with a time nearly always has
	 * one. */
	bool ends_name = !header->has_time && width <= TID_WIDTH && text_size(text_trim(rest)) &&
			 !memchr(word.at, '/', text_size(word)) && *rest.end == ' ';
	header->comm = text_trim(!ends_name && read_task(word, header) ? rest : text);
}

/* Without a time between them, only its place or width tells a period from a tid. */
static void read_trailing_period(struct text *text, struct script_header *header)
{
	size_t width, ignored;
	struct text rest = *text, word = take_last_word(&rest, &width), earlier = rest;
	struct text before = take_last_word(&earlier, &ignored);
	struct script_header scratch;
	if (is_number(word, 10, &header->period) &&
	    (width >= PERIOD_WIDTH || read_cpu(before, &scratch) ||
	     (read_task(before, &scratch) && scratch.pid >= 0))) {
		header->has_period = true;
		*text = rest;
	}
}

/* A data address may come first and has the same form, so the frame starts at the last one. */
static struct text find_frame(struct text text)
{
	struct text found = {text.end, text.end};
	uint64_t address;
	for (struct text rest = text; text_size(rest);) {
		const char *start = rest.at;
		struct text word = text_take_word(&rest);
		if (word.end - start >= ADDRESS_WIDTH && is_number(word, 16, &address))
			found.at = word.at;
	}
	struct text rest = text, first = text_take_word(&rest);
	if (!text_size(found) && text_ends_with(text, ")") && is_number(first, 16, &address))
		found.at = first.at;
	return found;
}

/* Reads "period event: ... frame". */
static void read_after_time(struct text text, struct script_header *header)
{
	struct text rest = text, word = text_take_word(&rest);
	if (is_number(word, 10, &header->period) && word.end - text.at < ADDRESS_WIDTH) {
		header->has_period = true;
		text = rest;
		word = text_take_word(&rest);
	}
	if (text_starts_with(word, "PERF_RECORD_")) {
		header->event = word;
		header->frame = rest;
		return;
	}
	if (text_ends_with(word, ":")) {
		header->event = (struct text){word.at, word.end - 1};
		text = rest;
	}
	header->frame = find_frame(text);
}

struct script_header script_parse_header(struct text line)
{
	struct text nothing = {line.end, line.end}, rest = line, event = nothing;
	struct script_header header = {nothing, nothing, nothing, -1, -1, CPU_UNKNOWN};
	for (int i = 0; i < MAX_COMM_WORDS && text_size(rest); i++) {
		struct text word = text_take_word(&rest);
		if (text_size(word) && is_time(word, &header.time)) {
			header.has_time = header.is_certain = true;
			read_thread((struct text){line.at, word.at}, &header);
			read_after_time(rest, &header);
			return header;
		}
		if (!text_size(event) && text_size(word) > 1 && word.end[-1] == ':')
			event = word;
	}
	header.frame = find_frame(text_size(event) ? (struct text){event.end, line.end} : line);
	/* A tracepoint's fields or a symbol can hold a colon as well. */
	struct text first_frame = find_frame((struct text){line.at, event.at});
	if (text_size(event) && text_size(first_frame))
		header.frame.at = first_frame.at;
	else if (text_size(event))
		header.event = (struct text){event.at, event.end - 1};
	struct text before = {line.at, text_size(header.event) ? event.at : header.frame.at};
	read_trailing_period(&before, &header);
	read_thread(before, &header);
	header.is_certain = (text_size(header.frame) && !memchr(line.at, ';', text_size(line))) ||
			    (text_size(header.event) && (header.has_period || header.tid >= 0));
	return header;
}

/* Takes " (file)" off the end, where the file's name may hold parentheses of its own. */
static bool split_file(struct text *text, struct text *file)
{
	if (!text_ends_with(*text, ")")) {
		/* Registers or branches can follow the file. */
		const char *open = text_find(*text, " (/") ?: text_find(*text, " ([");
		const char *close = open ? text_find((struct text){open, text->end}, ") ") : NULL;
		if (!close)
			return false;
		text->end = close + 1;
	}
	size_t depth = 0;
	for (const char *at = text->end - 1; at > text->at; at--) {
		depth += (*at == ')') - (*at == '(');
		if (depth)
			continue;
		if (!is_blank(at[-1]))
			return false;
		*file = (struct text){at + 1, text->end - 1};
		text->end = at - 1;
		return true;
	}
	return false;
}

/* Takes "+0x1a" off the end. */
static void split_offset(struct text *text, uint64_t *offset)
{
	const char *plus = memrchr(text->at, '+', text_size(*text));
	struct text digits = {plus ?: text->end, text->end};
	if (text_take(&digits, "+0x") && is_number(digits, 16, offset))
		text->end = plus;
}

bool script_parse_frame(struct text line, struct script_frame *frame)
{
	*frame = (struct script_frame){.file = {line.end, line.end}};
	struct text address = text_take_word(&line);
	text_take(&address, "0x");
	if (!is_number(address, 16, &frame->address))
		return false;
	split_file(&line, &frame->file);
	frame->is_inlined = text_is(frame->file, "inlined");
	if (frame->is_inlined && !split_file(&line, &frame->file))
		frame->file.end = frame->file.at;
	uint64_t file_offset;
	split_offset(&frame->file, &file_offset);
	frame->symbol = text_trim(line);
	split_offset(&frame->symbol, &frame->offset);
	/* simpleperf writes "libfoo.so[+1a0]" for want of a name. */
	if (text_is(frame->symbol, "[unknown]") ||
	    (text_ends_with(frame->symbol, "]") && text_find(frame->symbol, "[+")))
		frame->symbol.end = frame->symbol.at;
	return true;
}
