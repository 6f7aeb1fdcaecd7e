#include "views/text/page.h"

#include "analysis/names.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "base/escape.h"

enum { MOST_MODULE_NOTES = 3, HEADING_WIDTH = 200 };

void page_style(struct page *page, enum style style)
{
	static const char *const codes[] = {"\033[0m",	  "\033[0;1m",	"\033[0;2m",  "\033[0;31m",
					    "\033[0;32m", "\033[0;33m", "\033[0;35m", "\033[0;36m"};
	if (page->color)
		g_string_append(page->output.text, codes[style]);
}

void page_print(struct page *page, enum style style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	g_autofree char *text = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	size_t breaks = 0;
	for (size_t size = strlen(format); breaks < size && format[size - breaks - 1] == '\n';)
		breaks++;
	text[strlen(text) - breaks] = 0;
	if (style && *text)
		page_style(page, style);
	escape_text(page->output.text, text);
	if (style && *text)
		page_style(page, STYLE_PLAIN);
	while (breaks--)
		page_end_line(page);
}

void page_spaces(struct page *page, size_t count)
{
	GString *text = page->output.text;
	size_t start = text->len;
	memset(g_string_set_size(text, start + count)->str + start, ' ', count);
}

void page_end_line(struct page *page)
{
	GString *text = page->output.text;
	size_t size = text->len;
	while (size && text->str[size - 1] == ' ')
		size--;
	g_string_append_c(g_string_truncate(text, size), '\n');
	output_flush_if_full(&page->output);
}

enum style share_style(double share)
{
	return share >= 0.1    ? STYLE_RED
	       : share >= 0.02 ? STYLE_YELLOW
	       : share > 0     ? STYLE_PLAIN
			       : STYLE_DIM;
}

void page_share(struct page *page, double share)
{
	page_print(page, share_style(share), "%*s", SHARE_WIDTH,
		   share > 0 ? format_share(share).text : "-");
}

void page_wrap(struct page *page, enum style style, const char *first, const char *text)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	escape_text(safe, text);
	g_auto(GStrv) words = g_strsplit(safe->str, " ", -1);
	size_t indent = strlen(first), column = indent;
	page_print(page, STYLE_YELLOW, "%s", first);
	page_style(page, style);
	for (char **word = words; *word; word++) {
		size_t width = text_width(*word);
		if (column > indent && column + 1 + width > page->width) {
			page_end_line(page);
			page_spaces(page, column = indent);
			page_style(page, style);
		}
		page_spaces(page, column > indent);
		g_string_append(page->output.text, *word);
		column += width + (column > indent);
	}
	page_style(page, STYLE_PLAIN);
	page_end_line(page);
}

static void describe_event(GString *line, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	const struct event_type *event = &profile->events.items[selection->event];
	const char *name = profile_string(profile, event->name);
	struct number_text weight =
		format_weight(profile, selection->event, (double)selection->cost.weight);
	if (event->flags & EVENT_WALL)
		g_string_append_printf(line, ", %s of wall-clock time over all threads",
				       weight.text);
	else if (event_is_time(profile, selection->event))
		g_string_append_printf(line, ", %s of %s", weight.text, name);
	else if (selection->cost.weight != selection->cost.samples)
		g_string_append_printf(line, ", %s %s", weight.text, name);
	else if (strcmp(name, "samples") != 0)
		g_string_append_printf(line, " of %s", name);
	if (event->frequency)
		g_string_append_printf(line, " at %u Hz", event->frequency);
}

void page_heading(struct page *page, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	const struct profile_info *info = &profile->info;
	if (info->command) {
		page_style(page, STYLE_BOLD);
		text_append_fitted(page->output.text, profile_string(profile, info->command),
				   MIN(page->width, HEADING_WIDTH));
		page_style(page, STYLE_PLAIN);
		page_end_line(page);
	}
	g_autoptr(GString) line = g_string_new(format_count(selection->cost.samples).text);
	g_string_append(line, selection->cost.samples == 1 ? " sample" : " samples");
	if (selection->event != ID_NONE)
		describe_event(line, selection);
	if (info->end_time > info->start_time)
		g_string_append_printf(
			line, ", recorded over %s",
			format_duration((double)(info->end_time - info->start_time)).text);
	if (cost_compare(selection->cost, selection->available))
		g_string_append_printf(
			line, "; the filters keep %s of the profile",
			format_share(share_of(selection->cost.weight, selection->available.weight))
				.text);
	page_wrap(page, STYLE_PLAIN, "", line->str);
}

size_t page_warnings(struct page *page, const struct selection *selection)
{
	CLEANUP(quality_deinit) struct quality quality;
	quality_init(&quality, selection);
	size_t modules = 0;
	double other_share = 0;
	const char *last_remedy = NULL;
	vec_for_each (note, &quality.notes) {
		if (note->kind == QUALITY_NO_SYMBOLS && ++modules > MOST_MODULE_NOTES) {
			other_share += note->share;
			continue;
		}
		page_wrap(page, STYLE_PLAIN, "! ", note->message);
		if (note->remedy && g_strcmp0(note->remedy, last_remedy) != 0)
			page_wrap(page, STYLE_DIM, "  ", note->remedy);
		last_remedy = note->remedy;
	}
	if (modules > MOST_MODULE_NOTES) {
		g_autofree char *message = g_strdup_printf(
			"Other modules with nameless frames: %zu (%s self). `kiln info --json` "
			"lists all.",
			modules - MOST_MODULE_NOTES, format_share(other_share).text);
		page_wrap(page, STYLE_PLAIN, "! ", message);
	}
	return quality.notes.count;
}

void page_quality(struct page *page, const struct selection *selection)
{
	if (!page_warnings(page, selection) && selection->cost.samples)
		page_print(page, STYLE_DIM,
			   "Nothing was lost, truncated or left without a name.\n");
}

void json_quality_note(struct json *json, const struct quality_note *note)
{
	json_string(json, "kind", quality_kind_name(note->kind));
	json_string(json, "message", note->message);
	json_string(json, "remedy", note->remedy);
	json_double(json, "share", note->share);
}

void json_quality(struct json *json, const struct selection *selection)
{
	CLEANUP(quality_deinit) struct quality quality;
	quality_init(&quality, selection);
	json_begin_array(json, "notes");
	vec_for_each (note, &quality.notes) {
		json_begin_object(json, NULL);
		json_quality_note(json, note);
		json_end_object(json);
	}
	json_end_array(json);
}

void json_text(struct json *json, const char *key, const struct profile *profile, uint32_t id)
{
	json_string(json, key, id ? profile_string(profile, id) : NULL);
}
