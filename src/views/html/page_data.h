/*
 * The data in a page, as web/model/profile.js reads it. The page holds only what the samples lead
 * to, so that what was filtered out is not in it, and numbers it anew.
 */
#pragma once

#include "base/json.h"
#include "views/lookups.h"

/* Some rows of a table, numbered in order of first use. */
struct subset {
	VEC(uint32_t) rows;
	uint32_t *numbers_plus_one; /* by row */
};

static inline uint32_t subset_add(struct subset *subset, uint32_t row)
{
	if (!subset->numbers_plus_one[row])
		subset->numbers_plus_one[row] = vec_push(&subset->rows, row) + 1;
	return subset->numbers_plus_one[row] - 1;
}

struct page_data {
	const struct profile *profile;
	const struct view_lookups *lookups;
	struct subset events, stacks, frames, functions, modules;
	struct subset files; /* of strings */
	/* A track is a thread under all the names that it had. */
	VEC(uint32_t) tracks;	    /* for each, its last row of `threads` */
	uint32_t *track_of_thread;  /* by row */
	uint32_t *access_of_sample; /* in its event's list of accesses */
	uint64_t duration;
};

void page_data_init(struct page_data *data, const struct profile *profile,
		    const struct view_lookups *lookups);
void page_data_deinit(struct page_data *data);

/* A string as a terminal would get it, with control and direction marks spelled out. */
void page_write_text(struct json *json, const char *key, const char *text);

void page_write_header(struct page_data *data, const char *name, struct json *json);

/* A member of an event's object in the header. It fills `access_of_sample` for that event. */
void page_write_types(struct page_data *data, const struct selection *selection, struct json *json);

/* After the header. */
void page_write_columns(struct page_data *data, GString *out);
