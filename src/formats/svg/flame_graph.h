/*
 * Draws a named tree as an SVG flame graph, with the root at the top. It is whole as a picture;
 * where scripts run, a click zooms and Search marks frames.
 */
#pragma once

#include "analysis/named_tree.h"
#include "base/output.h"

struct flame_graph {
	const struct tree *tree;
	const struct string_table *names;
	const char *title, *subtitle;
	/* Appends a node's figures, as plain text, and returns its colour as 0xRRGGBB. */
	uint32_t (*describe)(const struct flame_graph *graph, uint32_t node, GString *figures);
	const void *context;
};

void flame_graph_write(const struct flame_graph *graph, struct output *output);
