/* What DWARF says about one function: where its variables are at each address, and what it calls.
 */
#pragma once

#include "arch/instruction.h"
#include "symbolize/types/data_type.h"
#include "symbolize/types/storage.h"

/* From `low` to `high`, a register holds an address that is `offset` into a `type`. */
struct register_fact {
	uint64_t low, high;
	struct data_type *type;
	int32_t offset;
	uint8_t number;
	bool is_weak; /* derived, so it gives way to a type that is already known */
};

enum { BASE_CFA = 0xfe };

/* From `low` to `high`, a variable or a piece of one is in the stack frame. */
struct stack_variable {
	uint64_t low, high;
	struct data_type *type;
	int64_t offset, size; /* from `base` */
	uint32_t piece_offset;
	uint8_t base; /* a register, or BASE_CFA */
};

struct variables {
	VEC(struct register_fact) facts; /* outer scopes first */
	VEC(struct stack_variable) on_stack;
	VEC(struct register_fact) nodes; /* of the containers that iterators point into */
	struct id_map callees;		 /* from a return address to the function's type */
};

void variables_init(struct variables *variables, struct type_table *table,
		    const struct dwarf_entry *function, const struct convention *convention);
void variables_deinit(struct variables *variables);
