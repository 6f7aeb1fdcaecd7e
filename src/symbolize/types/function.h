/* One function's code, with the type and field of each memory access. */
#pragma once

#include "model/type_report.h"
#include "symbolize/types/value.h"

struct access {
	struct field_path path;	     /* unless it is a miss */
	const struct global *global; /* or NULL */
	uint8_t miss;		     /* enum miss_reason, or MISS_REASONS */
	bool is_on_stack, is_in_link_table;
};

/* What the argument registers of a call hold. */
struct arguments {
	struct value values[8];
};

struct function_code {
	struct flow_graph graph;
	uint64_t entry;
	bool has_debug_info;
	uint32_t
		*detail; /* by instruction: its position in `accesses` or, for a call, in `calls` */
	uint64_t *named; /* by instruction: the address in the binary that it uses or makes, or 0 */
	VEC(struct access) accesses;
	VEC(struct arguments) calls;
	uint8_t untyped_arguments; /* a bit for each that no parameter gives a type */
};

/* The entry of the function that holds `address`, by DWARF or else by its symbol. */
bool function_code_entry(struct program *program, uint64_t address, uint64_t *entry);

/*
 * Analyses the function that holds `address`; NULL if there is none. `arguments`, if not NULL, are
 * those of one call, and serve where the function's own debug info says nothing.
 */
struct function_code *function_code_create(struct program *program, uint64_t address,
					   const struct arguments *arguments);
void function_code_destroy(struct function_code *code);
typedef struct function_code FunctionCode;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FunctionCode, function_code_destroy)

/* NULL if the instruction touches no memory. */
static inline const struct access *function_code_access(const struct function_code *code,
							uint32_t index)
{
	return code->graph.instructions.items[index].memory
		       ? &code->accesses.items[code->detail[index]]
		       : NULL;
}

static inline enum access_kind instruction_access_kind(const struct instruction *instruction)
{
	return instruction->memory == MEMORY_ATOMIC  ? ACCESS_ATOMIC
	       : instruction->memory == MEMORY_STORE ? ACCESS_STORE
						     : ACCESS_LOAD;
}

/* The bits that the code wants of what an instruction reads or writes, or 0 if that is unknown. */
uint64_t bits_wanted(const struct flow_graph *graph, uint32_t index);

enum use loaded_value_use(const struct flow_graph *graph, uint32_t index);
