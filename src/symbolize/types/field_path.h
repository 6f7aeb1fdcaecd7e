/* From an offset in a type to the field that is there. */
#pragma once

#include "symbolize/types/data_type.h"

/* What the code does with a value that it has loaded. */
enum use { USE_UNKNOWN, USE_ADDRESS, USE_NUMBER };

/* The bytes at `offset` plus any multiple of `stride`, from the start of an object. */
struct probe {
	int64_t offset;
	int64_t stride; /* or 0; negative if it goes down */
	int64_t width;
	bool is_vector; /* it may cover several scalars */
	bool is_float;
	/* Of the bytes' bits, those of the bit-field that the code wants, or 0. */
	uint64_t bits;
	enum use use;
};

struct field_path {
	struct data_type *outer; /* the outermost type that is not an array */
	struct data_type *value; /* the scalar or pointer that it reads whole, or NULL */
	const struct member *steps[MAX_TYPE_DEPTH];
	uint8_t depth;	  /* 0 if no one field is meant */
	bool is_tie;	  /* several members of a union fit equally well */
	bool is_bit_pack; /* several bit-fields have those bytes */
};

/* False if the access does not fit the type, which is then not the right one. */
bool field_path_find(struct type_table *table, struct data_type *type, struct probe probe,
		     struct field_path *path);

bool field_path_equal(const struct field_path *a, const struct field_path *b);

/* Appends a member to a dotted path. One without a name is left out unless it is the last. */
void field_path_append_step(GString *out, const struct member *member, bool is_last);

/* Appends "outer.inner.field". */
void field_path_append(GString *out, struct type_table *table, const struct field_path *path);

/* Whether an `inner` starts at `offset`, plus any multiple of `stride`, in an `outer`. */
bool type_holds(struct type_table *table, struct data_type *outer, int64_t offset, int64_t stride,
		struct data_type *inner);

/* Steps into the one element or member that has `*offset`. False if there is not just one. */
bool type_descend(struct type_table *table, struct data_type **type, int64_t *offset);

/* What the pointer at `offset` in `type` points to, or NULL. */
struct data_type *type_pointee_at(struct type_table *table, struct data_type *type, int64_t offset);

static inline int64_t common_stride(int64_t a, int64_t b)
{
	int64_t x = llabs(a), y = llabs(b);
	while (y) {
		int64_t rest = x % y;
		x = y;
		y = rest;
	}
	return (a ?: b) < 0 ? -x : x;
}
