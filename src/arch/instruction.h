/*
 * A machine instruction in one form for all architectures: where control goes, what memory it
 * touches, and how it moves and computes addresses. Registers are the general ones, by their DWARF
 * numbers.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { GENERAL_REGISTERS = 32, NO_REGISTER = 0xff };

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* to `target` or to the next instruction */
	FLOW_CALL,
	FLOW_STOP, /* a return or a trap */
};

enum memory_use { MEMORY_NONE, MEMORY_LOAD, MEMORY_STORE, MEMORY_ATOMIC };

enum segment_base { SEGMENT_NONE, SEGMENT_THREAD, SEGMENT_CPU };

/* base + index * scale + displacement. A PC-relative sum has the address as its displacement. */
struct sum {
	int64_t displacement;
	int32_t scale;
	uint8_t base, index; /* or NO_REGISTER */
	uint8_t segment;     /* enum segment_base */
	bool is_pc_relative;
};

/* `first` and `second` are the instruction's members. */
enum operation {
	OP_OTHER,
	OP_NOP,
	OP_SUM,	     /* first = sum */
	OP_MULTIPLY, /* first = sum.base + sum.index * second * sum.scale */
	OP_MASK,     /* first = sum.base & sum.displacement */
	OP_EXTRACT, /* first = (sum.base << sum.scale) & sum.displacement; a negative shift is right
		     */
	OP_SELECT,  /* first = sum.base or sum.index */
	OP_SWAP,    /* first and second trade values */
	OP_COMPARE, /* sets flags only; with `first`, compares it with sum.displacement */
	OP_LOAD,    /* first and second = memory */
	OP_LOAD_MAYBE, /* first = first or memory */
	OP_LOAD_ADD,   /* first += memory */
	OP_LOAD_MASK,  /* first &= memory */
	OP_LOAD_SCALE, /* first = memory * factor */
	OP_STORE,      /* memory = first and second */
};

struct instruction {
	uint64_t address;
	uint64_t target;  /* of a direct jump, branch or call; otherwise 0 */
	struct sum sum;	  /* the address, if it touches memory */
	uint64_t bits;	  /* those that it tests, sets, clears or inserts by a constant; or 0 */
	uint32_t written; /* a bit for each register that it changes */
	int32_t step;	  /* added to sum.base afterwards, as by a push or a post-index */
	int32_t factor;
	uint16_t width;	       /* bytes of memory, in all */
	uint8_t size;	       /* of the instruction */
	uint8_t flow;	       /* enum flow. An indirect one goes through memory or `first`. */
	uint8_t operation;     /* enum operation */
	uint8_t memory;	       /* enum memory_use. Reading and writing is a store. */
	uint8_t first, second; /* or NO_REGISTER */
	uint32_t read;	       /* a bit for each register that it reads as data */
	bool is_float : 1;     /* the data goes through a floating-point or vector register */
	bool is_narrow : 1;    /* the result has 32 bits or fewer */
	bool is_signed : 1;    /* the load, or the sum's index, is sign-extended */
	bool is_vector : 1;    /* the access may cover several scalars */
	bool is_repeated : 1;  /* an interrupt can stop it halfway */
};

/* What the calling convention fixes. */
struct convention {
	uint8_t register_count, stack_pointer, frame_pointer;
	uint8_t results[2];
	uint8_t arguments[8], argument_count;
	uint8_t return_address_size; /* that a call pushes */
	bool fuses_compare;	     /* a comparison and its branch retire as one */
	bool tls_below_pointer;	     /* thread-local blocks end at the thread pointer */
};

static inline struct instruction instruction_blank(uint64_t address, uint8_t size)
{
	return (struct instruction){.address = address,
				    .size = size,
				    .sum = {.base = NO_REGISTER, .index = NO_REGISTER},
				    .first = NO_REGISTER,
				    .second = NO_REGISTER};
}

static inline uint32_t register_bit(uint8_t number)
{
	return number < GENERAL_REGISTERS ? 1U << number : 0;
}
