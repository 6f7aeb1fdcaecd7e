/*
 * What is known of a register: it holds base + offset + n * stride for some whole n. Strides are
 * how an index into an array is told from a member.
 */
#pragma once

#include "symbolize/types/field_path.h"
#include "symbolize/types/program.h"

enum value_base {
	VALUE_UNSET,  /* no path has given it one yet */
	VALUE_NUMBER, /* no base; with the stride 1, nothing is known */
	VALUE_OBJECT, /* the start of a `type` */
	VALUE_IMAGE,  /* ELF address 0 */
	VALUE_THREAD, /* the binary's thread-local block */
	VALUE_FRAME,  /* the canonical frame address */
};

struct value {
	struct data_type *type;
	int64_t offset;
	int32_t stride;
	uint32_t origin : 28; /* of a number, or 0: values with one origin have the same n */
	uint32_t base : 4;    /* enum value_base */
};

static inline struct value value_unknown(void)
{
	return (struct value){.base = VALUE_NUMBER, .stride = 1};
}

static inline struct value value_at(enum value_base base, int64_t offset)
{
	return (struct value){.base = base, .offset = offset};
}

static inline struct value value_pointing_to(struct data_type *type, int64_t offset)
{
	return type && type->kind != TYPE_VOID
		       ? (struct value){.base = VALUE_OBJECT, .type = type, .offset = offset}
		       : value_unknown();
}

static inline bool value_is_constant(struct value value)
{
	return value.base == VALUE_NUMBER && !value.stride;
}

static inline bool value_same(const struct value *a, const struct value *b)
{
	_Static_assert(sizeof *a == sizeof a->type + 16, "a value has no padding");
	return memcmp(a, b, sizeof *a) == 0;
}

struct value value_add(const struct program *program, struct value a, struct value b);
struct value value_scale(struct value value, int64_t factor);

/* A number that is an address of the binary becomes VALUE_IMAGE. */
struct value value_as_address(const struct program *program, struct value value);

/* An address in a global variable becomes VALUE_OBJECT. `global` may be NULL. */
struct value value_as_object(struct program *program, struct value value,
			     const struct global **global);

/* What holds where two paths meet. `next` is the newer one. */
struct value value_join(struct program *program, struct value old, struct value next,
			bool closes_loop);

/* Whether the object `outer` agrees with `inner` and says at least as much. */
bool value_covers(struct program *program, struct value outer, struct value inner);
