/* Gathers the frame lines of one `perf script` sample into a stack. */
#pragma once

#include "formats/lines.h"
#include "model/profile.h"

/* One line of a call chain. */
struct script_entry {
	uint64_t address;
	uint32_t symbol; /* in `texts`, or 0 */
	uint32_t module, offset;
	uint32_t file, line; /* from a line of the field "srcline" */
	uint32_t known;	     /* its row in `known` */
	uint32_t location;   /* if it stands alone, once it has been needed */
	bool is_inlined;
};

struct script_stack {
	struct profile *profile;
	VEC(struct script_entry) entries; /* innermost first */

	/* Most lines repeat, so each is parsed once. */
	struct string_table lines, texts;
	VEC(struct script_entry) known; /* by line */
	struct id_map modules;		/* by text and mode */
	struct id_map functions;	/* by module and symbol */
};

void script_stack_init(struct script_stack *stack, struct profile *profile);
void script_stack_deinit(struct script_stack *stack);

/* False if the line is not a frame. */
bool script_stack_add_frame(struct script_stack *stack, struct text line);

/* Takes "main.c:12" or "main.c:12 (inlined)" for the last frame. */
void script_stack_add_source(struct script_stack *stack, struct text line);

/* Interns the frames and forgets them. */
uint32_t script_stack_finish(struct script_stack *stack);
