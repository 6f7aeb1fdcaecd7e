/* The margin of a listing, in which jumps are drawn as arrows. */
#pragma once

#include "model/annotation.h"

enum { MAX_LANES = 6 };

struct arrows {
	uint8_t (*cells)[MAX_LANES]; /* by instruction; lane 0 is next to the code */
	unsigned lane_count;
};

/* Draws the jumps with both ends in one run of shown instructions, shortest first, as they fit. */
void arrows_init(struct arrows *arrows, const struct annotated_body *body, const bool *shown);
void arrows_deinit(struct arrows *arrows);

/* Appends lane_count + 1 columns for an instruction. */
void arrows_append(GString *out, const struct arrows *arrows, const struct annotated_body *body,
		   uint32_t index, bool unicode);

/* The same for a line just above it. */
void arrows_append_above(GString *out, const struct arrows *arrows, uint32_t index, bool unicode);
