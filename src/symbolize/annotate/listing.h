/* Describes a function's instructions: their text, source lines, names and fields. */
#pragma once

#include "model/annotation.h"
#include "symbolize/types/function.h"

/*
 * Fills in `body` from `all`, which has the weights of each instruction of `code` and is used up.
 * If `body->inlined`, it keeps only what came from `function`.
 */
void listing_fill(struct annotated_body *body, struct annotated_instruction *all,
		  struct program *program, const struct function_code *code, const char *function,
		  struct arena *arena);
