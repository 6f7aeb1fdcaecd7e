/* The panes that look into binaries: a function's annotated code, and data types. */
#include "base/cleanup.h"
#include "views/tui/state.h"

static void build_missing(struct tui *tui)
{
	text_show_error(tui,
			error_new(KILN_ERROR_UNSUPPORTED, "This build cannot read machine code."));
}

const struct pane annotation_pane = {
	.title = "Annotate",
	.hint = "/ search|Esc back",
	.build = build_missing,
	.draw = text_draw,
	.key = text_key,
	.is_slow = true,
};

const struct pane types_pane = {
	.title = "Types",
	.hint = "/ search",
	.build = build_missing,
	.draw = text_draw,
	.key = text_key,
	.is_slow = true,
};
