#include "base/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static bool is_plain_ascii(char c)
{
	return c >= ' ' && c <= '~';
}

/* The bytes of the character at `text`, or 0 if they are not UTF-8. */
static size_t character_size(const char *text, gunichar *character)
{
	*character = g_utf8_get_char_validated(text, -1);
	return *character > 0x10ffff ? 0 : (size_t)g_utf8_skip[(guchar)*text];
}

/* Controls, line separators, direction overrides, and the two characters that XML forbids. */
static bool is_unprintable(gunichar c)
{
	return g_unichar_iscntrl(c) || (c >= 0x2028 && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

/* Appends the ASCII at the start of `text` that needs no escaping and returns the rest. */
static const char *append_plain(GString *out, const char *text, const char *special)
{
	size_t limit = strcspn(text, special), size = 0;
	while (size < limit && is_plain_ascii(text[size]))
		size++;
	g_string_append_len(out, text, (gssize)size);
	return text + size;
}

/* Appends the next character, or its first byte as \xNN, and returns the rest. */
static const char *append_character(GString *out, const char *text)
{
	gunichar character;
	size_t size = character_size(text, &character);
	if (size && !is_unprintable(character)) {
		g_string_append_len(out, text, (gssize)size);
		return text + size;
	}
	g_string_append_printf(out, "\\x%02x", (guchar)*text);
	return text + 1;
}

/* Appends all of `text` if, as nearly always, neither a terminal nor JSON needs any of it escaped.
 */
static bool append_if_harmless(GString *out, const char *text)
{
	typedef signed char block __attribute__((vector_size(16)));
	size_t size = strlen(text);
	if (size < sizeof(block))
		return false;
	block found = {0};
	for (size_t at = 0; at < size; at += sizeof(block)) {
		const char *start = text + MIN(at, size - sizeof(block));
		block here, next;
		memcpy(&here, start, sizeof here);
		memcpy(&next, start + 1, sizeof next);
		found |= (here < ' ') | (here > '~') | (here == '"') | (here == '\\') |
			 ((here == '<') & ((next == '/') | (next == '!')));
	}
	uint64_t halves[2];
	memcpy(halves, &found, sizeof halves);
	if (halves[0] | halves[1])
		return false;
	g_string_append_len(out, text, (gssize)size);
	return true;
}

void escape_utf8(GString *out, const char *text)
{
	for (const char *end; !g_utf8_validate(text, -1, &end); text = end + 1) {
		g_string_append_len(out, text, end - text);
		g_string_append_printf(out, "\\x%02x", (guchar)*end);
	}
	g_string_append(out, text);
}

void escape_text(GString *out, const char *text)
{
	if (append_if_harmless(out, text))
		return;
	while (*text)
		text = is_plain_ascii(*text) ? append_plain(out, text, "\n")
					     : append_character(out, text);
}

void escape_json(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	if (append_if_harmless(out, text))
		text = "";
	while (*text) {
		gunichar character;
		if (is_plain_ascii(*text) && !strchr("\"\\<", *text)) {
			text = append_plain(out, text, "\"\\<");
			continue;
		}
		size_t size = character_size(text, &character);
		if (!size)
			g_string_append_printf(out, "\\\\x%02x", (guchar)*text);
		else if (character == '"' || character == '\\')
			g_string_append_c(g_string_append_c(out, '\\'), *text);
		else if (character == '<' ? text[1] == '/' || text[1] == '!'
					  : is_unprintable(character))
			g_string_append_printf(out, "\\u%04x", character);
		else
			g_string_append_len(out, text, (gssize)size);
		text += MAX(size, 1);
	}
	g_string_append_c(out, '"');
}

void escape_xml(GString *out, const char *text)
{
	static const char special[] = "<>&\"'";
	static const char *const entities[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&#39;"};
	while (*text) {
		const char *found = strchr(special, *text);
		if (found) {
			g_string_append(out, entities[found - special]);
			text++;
		} else {
			text = is_plain_ascii(*text) ? append_plain(out, text, special)
						     : append_character(out, text);
		}
	}
}

void escape_csv(GString *out, const char *text)
{
	bool quoted = strpbrk(text, ",;\"");
	if (quoted)
		g_string_append_c(out, '"');
	if (*text && strchr("=+-@", *text))
		g_string_append_c(out, '\'');
	while (*text) {
		if (*text == '"')
			g_string_append_c(out, '"');
		text = append_character(out, text);
	}
	if (quoted)
		g_string_append_c(out, '"');
}
