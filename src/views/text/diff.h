/* A diff as text and as JSON. */
#pragma once

#include "analysis/diff.h"
#include "views/text/page.h"

/* A quality note of one run. */
struct diff_note {
	enum side side;
	const char *path;
	struct quality_note note;
};

struct diff_view {
	const struct diff *diff;
	const struct profile *profile; /* for the name and unit of `event` */
	uint32_t event;
	const char *titles[SIDES];
	VEC(struct diff_note) notes;
	size_t most_rows; /* 0 for the default */
};

void diff_print(const struct diff_view *view, struct page *page);
void diff_write_json(const struct diff_view *view, struct output *output);
