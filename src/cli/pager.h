/* Standard output for text that people read: with colour and a pager, if it is a terminal. */
#pragma once

#include "cli/cli.h"
#include "views/text/page.h"

/* Zero gives the defaults. */
struct pager_options {
	enum { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER } color;
	bool no_pager, full_names;
	unsigned width;
};

/* A child parser for --color, --no-pager, --width and --full-names, with a struct pager_options. */
extern const struct argp pager_argp;

/* Starts a page for standard output. */
void pager_begin(struct page *page, const struct pager_options *options);

/* Shows the page, through the pager if it is longer than the terminal, and frees it. */
MUST_USE struct kiln_error *pager_finish(struct page *page, const struct pager_options *options);
