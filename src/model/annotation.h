/*
 * One function's machine code with the weight of each instruction. It is plain data for views.
 * Strings are never NULL, are untrusted text, and live in `arena` with the arrays.
 */
#pragma once

#include "base/arena.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { NO_INDEX = UINT32_MAX };

/* A source line. If `caller` is an index of a place, `function` was inlined there. */
struct annotated_place {
	const char *function, *file;
	uint32_t line;
	uint32_t caller; /* or NO_INDEX */
};

struct annotated_instruction {
	uint64_t address;
	uint64_t samples, weight; /* as sampled: a timer blames the one after the slow one */
	uint64_t call_weight;	  /* of a call: all that ran below it */
	const char *text;	  /* "mov rax, qword ptr [rdi+0x38]" */
	const char *symbol;	  /* the function or global variable that it names, or "" */
	const char *field;	  /* what it reads or writes: "node.next", or "" */
	uint32_t place;		  /* the innermost, or NO_INDEX */
	uint32_t jump;		  /* the instruction of this body that it jumps to, or NO_INDEX */
	bool is_jump_target;
};

/* One copy of the function's code: its own, a clone, or a function that it was inlined into. */
struct annotated_body {
	const char *symbol, *module;
	bool inlined; /* only the instructions that came from the wanted function are listed */
	uint64_t samples, weight;
	struct annotated_instruction *instructions; /* by address */
	size_t instruction_count;
	struct annotated_place *places; /* equal places have one index */
	size_t place_count;
};

struct annotation {
	const char *function;
	uint64_t samples, weight;      /* of all bodies */
	uint64_t profile_weight;       /* of all samples that were looked at */
	int64_t binary_time;	       /* when its file was changed, for source_files_get */
	struct annotated_body *bodies; /* heaviest first; at least one */
	size_t body_count;
	struct arena arena;
};

static inline void annotation_destroy(struct annotation *annotation)
{
	if (annotation)
		arena_deinit(&annotation->arena);
	g_free(annotation);
}

typedef struct annotation Annotation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_destroy)
