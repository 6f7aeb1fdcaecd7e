/* One binary, as the analysis of its code sees it. For one thread at a time. */
#pragma once

#include "arch/flow_graph.h"
#include "symbolize/types/data_type.h"
#include "symbolize/types/globals.h"

/* What the dynamic linker puts into a slot of the global offset table. */
struct got_slot {
	enum {
		GOT_ADDRESS,	     /* of `value` */
		GOT_THREAD_OFFSET,   /* from the thread pointer to `value` in the thread-local block
				      */
		GOT_THREAD_ARGUMENT, /* for __tls_get_addr, which returns that place */
		GOT_THREAD_DESCRIPTOR, /* a function that returns that offset */
	} kind;
	uint64_t value;
};

struct program {
	struct binary *binary;
	struct dwarf *dwarf; /* or NULL */
	struct global_index *globals;
	struct type_table types;
	struct decoder *decoder;
	const struct convention *convention;
	struct code_range fixed; /* its addresses, if they appear as constants in its code */
	int64_t thread_pointer;	 /* as an offset in its thread-local block */
	struct code_range got;
	VEC(struct got_slot) got_slots;
	struct id_map got_by_address, callees;
	struct id_map imports; /* from a slot to the index of a symbol of another binary */
};

/* Borrows `globals`. Call program_deinit even if it fails. */
MUST_USE struct kiln_error *program_init(struct program *program, struct binary *binary,
					 struct global_index *globals);
void program_deinit(struct program *program);

/* Fills in the members about the table. */
void program_read_got(struct program *program);

/* False unless `address` is a slot whose content is known. */
bool program_got_slot(struct program *program, uint64_t address, struct got_slot *slot);

/* The symbol of another binary whose address is in the slot at `address`, or NULL. */
const char *program_import_at(struct program *program, uint64_t address);

struct callee {
	struct data_type *type; /* or NULL */
	bool never_returns;
	bool has_no_result;	 /* so its caller may keep a value in the result's register */
	bool follows_convention; /* the compiler has not dropped or split its parameters */
	uint8_t through;	 /* for a retpoline, the register that it calls; or NO_REGISTER */
};

/* The function at `address`. `declared` is its type by the call site, or NULL. */
const struct callee *program_callee(struct program *program, uint64_t address,
				    struct data_type *declared);

/* The variable that holds `address`, or NULL; with its type and the offset in it. */
const struct global *program_global_at(struct program *program, uint64_t address,
				       bool is_thread_local, struct data_type **type,
				       int64_t *offset);

static inline bool code_range_has(struct code_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}
