/* Analyses every function that a binary's debug info describes, without a profile. */
#pragma once

#include "base/error.h"
#include "binary/binary.h"
#include "model/type_report.h"

/* Counts of instructions that touch memory. */
struct survey {
	uint64_t functions;
	uint64_t on_stack;
	uint64_t in_link_table;	 /* loads of addresses from the global offset table */
	uint64_t typed, untyped; /* the others */
	uint64_t with_field;	 /* of `typed` */
};

/* Strings last for the length of the call. */
struct surveyed_access {
	uint64_t address;
	const char *function;
	enum access_kind kind;
	const char *type, *field, *global; /* or NULL */
	bool is_on_stack;
};

/* `visit` may be NULL, and then the work is spread over all CPUs. */
MUST_USE struct kiln_error *
survey_binary(struct binary *binary, struct survey *survey,
	      void (*visit)(void *context, const struct surveyed_access *), void *context);
