/* The machine code of the sampled process, and what can be told from a few bytes of it. */
#pragma once

#include "arch/decoder.h"
#include "unwind/unwinder.h"

enum { CODE_PAGE_SIZE = 4096, CODE_PAGES = 1021, LONGEST_INSTRUCTION = 15 };

/* Zero is empty. `target` and `layout` are those of the current sample. */
struct code_reader {
	const struct unwind_target *target;
	const struct register_layout *layout;
	struct code_page *pages; /* generated code that was read lately */
	uint8_t joined[2 * LONGEST_INSTRUCTION];
	struct known_fit *fits; /* of call_fit */
	struct decoder *decoder;
	uint16_t decoder_machine;
};

void code_reader_deinit(struct code_reader *code);

static inline bool code_find(struct code_reader *code, uint64_t address, struct code_region *region)
{
	return code->target->find_code(code->target->context, address, region);
}

/* The code from `address` on, or none. It lasts until the next call. */
struct bytes code_bytes(struct code_reader *code, uint64_t address);

/* Makes the next read of generated code at `address` a fresh one. */
void code_forget(struct code_reader *code, uint64_t address);

/* False without the code, or without a decoder for this machine. */
bool code_decode(struct code_reader *code, uint64_t address, struct instruction *instruction);

/* Whether `instruction` is a return, which the decoder does not tell from a trap. */
bool code_is_return(struct code_reader *code, const struct instruction *instruction);

enum call_kind { CALL_UNKNOWN, CALL_NONE, CALL_INDIRECT, CALL_DIRECT };

/* The call that ends at `address`. `callee` is set for CALL_DIRECT. */
enum call_kind code_call_before(struct code_reader *code, uint64_t address, uint64_t *callee);

/* On arm64: whether the code from `start` up to `pc`, which is near, makes no frame or call. */
bool code_keeps_link_register(struct code_reader *code, uint64_t start, uint64_t pc);

/* Whether `address` is in the stub through which a signal handler returns to the kernel. */
bool code_is_signal_return(struct code_reader *code, uint64_t address);

/* Whether `address` is in the call with which the child of `clone` enters its function. */
bool code_starts_thread(struct code_reader *code, uint64_t address);

/* The code of the unwind entry that holds `address`. */
bool code_function(struct code_reader *code, uint64_t address, uint64_t *start, uint64_t *end);

/* Whether `address` is in the function at which the kernel starts a program or its loader. */
bool code_is_entry_point(struct code_reader *code, uint64_t address);
