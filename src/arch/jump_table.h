/* Finds the table behind the indirect jump of a switch statement. */
#pragma once

#include "arch/flow_graph.h"

typedef VEC(uint32_t) instruction_list;

/* Appends the instructions that `jump` can reach, if any are known. Needs no blocks. */
void jump_table_targets(const struct flow_graph *graph, const struct code_image *image,
			uint32_t jump, instruction_list *targets);
