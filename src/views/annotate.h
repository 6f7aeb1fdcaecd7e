/* An annotated function as text and as JSON. */
#pragma once

#include "model/annotation.h"
#include "model/source_files.h"
#include "views/text/page.h"

/* What a line of the text shows. */
struct annotated_line {
	uint64_t weight;
	uint32_t body, instruction; /* indexes, or NO_INDEX */
};

typedef VEC(struct annotated_line) annotated_lines;

struct annotate_view {
	struct source_files *sources;
	bool no_source, no_assembly;
	bool whole; /* also the cold parts of a long function, and all its copies */
	annotated_lines
		*lines; /* if not NULL, gets an item for each line; the page must not flush */
};

void annotation_print(struct page *page, const struct annotation *annotation,
		      const struct annotate_view *view);

/* The members of an open object. */
void annotation_write_json(struct json *json, const struct annotation *annotation);

/* The weight of one source line of the annotated function, with what was inlined there. */
struct line_weight {
	const char *file;
	uint32_t line;
	uint64_t samples, weight, call_weight;
};

typedef VEC(struct line_weight) line_weights;

/* By file and line, for each line that has code. Free with vec_deinit. */
line_weights annotation_line_weights(const struct annotation *annotation);
