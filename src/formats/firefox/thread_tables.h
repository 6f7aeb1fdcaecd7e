/* The tables that each thread of a Firefox profile has for itself. */
#pragma once

#include "base/json.h"
#include "formats/writers.h"

enum category { CATEGORY_OTHER, CATEGORY_USER, CATEGORY_KERNEL, CATEGORY_JIT };

struct firefox_frame {
	uint32_t location, frame;
	uint32_t function; /* a row of the thread's */
	uint32_t inline_depth;
};

/* A stack of the profile, as a row of the thread whose turn it was. */
struct firefox_stack {
	uint32_t turn, row;
};

struct thread_tables {
	const struct profile *profile;
	struct output *output;
	struct id_map libraries; /* keys are modules; shared by all threads */
	struct firefox_stack *known;
	uint32_t turn;

	struct id_map strings, functions, modules; /* a key's place is its row */
	VEC(struct firefox_frame) frames;
	struct intern_index frame_index;
	VEC(struct stack) stacks; /* with frames for locations, and ID_NONE for no parent */
	VEC(uint32_t) pending, inlined;
};

void thread_tables_init(struct thread_tables *tables, const struct profile *profile,
			struct output *output);
void thread_tables_deinit(struct thread_tables *tables);

/* The thread's row for a stack of the profile. */
uint32_t thread_tables_add_stack(struct thread_tables *tables, uint32_t stack);

/* Writes them as members of the open thread, and empties them for the next. */
void thread_tables_write(struct thread_tables *tables, struct json *json);

/* Writes the array `key` by running `write` for each `row` below `count`. */
#define JSON_COLUMN(json, output, key, count, write) \
	do { \
		json_begin_array(json, key); \
		for (size_t row = 0; row < (count); row++) { \
			write; \
			output_flush_if_full(output); \
		} \
		json_end_array(json); \
	} while (0)
