/* The state of the analysis of one function, shared by the files that do it. */
#pragma once

#include "symbolize/types/function.h"
#include "symbolize/types/variables.h"

/* A state is an array of values: the registers, then the stack slots that are followed. */
enum { MAX_SLOTS = 192, MAX_STATE_SIZE = GENERAL_REGISTERS + MAX_SLOTS };

struct inference {
	struct program *program;
	struct function_code *code;
	struct variables variables;
	struct id_map slots; /* from a frame offset to a position in the state */
	size_t state_size;
	struct value state[MAX_STATE_SIZE]; /* before the instruction at hand */

	/* The last pass records accesses, and what later uses say of values of unknown type. */
	bool is_recording;
	struct id_map hint_by_origin;
	VEC(struct value) hints;
	bool applies_hints;
	VEC(uint32_t) untyped_origins; /* of the addresses that got no type */
};

/* Gives an unknown number an origin, and in the second round the type that was hinted for it. */
struct value inference_name(struct inference *inference, struct value value, uint32_t origin);

void inference_apply_fact(struct inference *inference, const struct register_fact *fact);

/* Moves the state past an instruction. */
void inference_step(struct inference *inference, uint32_t index);

/* Notes that `value` is used as `typed`. */
void inference_hint(struct inference *inference, struct value value, struct value typed);

/* An address in a variable, global or in the frame, becomes VALUE_OBJECT. */
struct value inference_object(struct inference *inference, struct value value, uint64_t address,
			      const struct global **global);

/* The more telling of a value and what a variable's type says of it. */
struct value inference_refine(struct inference *inference, struct value value, struct value typed,
			      bool is_weak, uint64_t address);

/* What a function that follows the calling convention finds in its argument registers. */
struct arguments declared_arguments(struct program *program, struct data_type *function);

const struct callee *inference_callee(struct inference *inference, const struct instruction *call);
void inference_call(struct inference *inference, uint32_t index);
