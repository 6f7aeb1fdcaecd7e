/* A type report as text and as JSON. `selection` is what the report was made from. */
#pragma once

#include "model/type_report.h"
#include "views/text/page.h"

/* The ranked types and globals, up to `limit` of each, and what was not attributed. */
void types_print_summary(struct page *page, const struct type_report *report, size_t limit);
void types_print_misses(struct page *page, const struct type_report *report);

/* One type's layout and findings. Unless `whole`, long runs of cold fields are left out. */
void types_print_layout(struct page *page, const struct type_report *report,
			const struct hot_type *type, bool whole);

/* The members of an open object. */
void types_write_json(struct json *json, const struct type_report *report);

/* "load", "store" or "atomic". */
const char *access_kind_name(enum access_kind kind);
