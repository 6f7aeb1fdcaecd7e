/*
 * Works out the rules for code that has none, by following its instructions from an address to a
 * return and noting what they do to the stack.
 */
#pragma once

#include "binary/cfi/cfi.h"
#include "unwind/code.h"

/* `after_call` says that `pc` is a return address, so that the scratch registers are lost. */
bool trace_to_return(struct code_reader *code, uint64_t pc, bool after_call, struct cfi_row *row);

/* How far, at least, the function at `start` has put sp below its frame pointer by `pc`. */
uint64_t trace_prologue(struct code_reader *code, uint64_t start, uint64_t pc);
