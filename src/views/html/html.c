#include "views/html/html.h"

#include "base/cleanup.h"
#include "views/html/page_data.h"

#include <libdeflate.h>

/* The page before its data and after it, which tools/embed-page makes from web/. */
extern const char html_page_start[], html_page_end[];

/* No text of a profile is in the page as it is, so none can be taken for markup. */
static void write_packed(struct output *output, const char *id, const GString *data)
{
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(2);
	size_t room = libdeflate_gzip_compress_bound(compressor, data->len);
	g_autofree uint8_t *packed = g_malloc(room);
	size_t size = libdeflate_gzip_compress(compressor, data->str, data->len, packed, room);
	libdeflate_free_compressor(compressor);
	g_autofree char *text = g_base64_encode(packed, size);
	g_string_append_printf(output->text, "<script type=\"text/plain\" id=\"%s\">", id);
	g_string_append(g_string_append(output->text, text), "</script>\n");
	output_flush_if_full(output);
}

void html_write(const struct profile *profile, const char *name, const struct view_lookups *lookups,
		struct output *output)
{
	CLEANUP(page_data_deinit) struct page_data data;
	page_data_init(&data, profile, lookups);
	g_autoptr(GString) part = g_string_new(NULL);
	g_string_append(output->text, html_page_start);
	page_write_header(&data, name, &(struct json){part});
	write_packed(output, "header", part);
	page_write_columns(&data, g_string_truncate(part, 0));
	write_packed(output, "columns", part);
	g_string_append(output->text, html_page_end);
}
