/* How well a call that was found on the stack fits the code that it is supposed to have led to. */
#pragma once

#include "unwind/code.h"

enum call_fit {
	FIT_NONE,
	FIT_UNLIKELY, /* it is to a function that jumps to another, which was not read to its end */
	FIT_POSSIBLE, /* it is indirect, or is to a function that may jump to the code */
	FIT_NAMED,    /* it is to the function that holds the code */
};

enum call_fit call_fit(struct code_reader *code, uint64_t return_address, uint64_t pc);
