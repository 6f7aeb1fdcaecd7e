#include "symbolize/types/value.h"

/* Offsets in objects stay below this, so that sums of them cannot overflow. */
#define MAX_OFFSET (INT64_C(1) << 48)

/* The most that a loop over a member array moves at a step. */
enum { MAX_LOOP_STEP = 4096 };

static bool is_moderate(int64_t offset)
{
	return offset > -MAX_OFFSET && offset < MAX_OFFSET;
}

static struct value with_stride(struct value value, int64_t stride)
{
	if (stride <= INT32_MIN || stride > INT32_MAX || !is_moderate(value.offset))
		return value_unknown();
	value.stride = (int32_t)stride;
	if (!stride || value.base != VALUE_NUMBER)
		value.origin = 0;
	return value;
}

struct value value_add(const struct program *program, struct value a, struct value b)
{
	if (!a.base || !b.base)
		return (struct value){0};
	/* Constants can look like addresses, and the base of per-CPU variables is address 0. */
	if (a.base != VALUE_NUMBER && b.base == VALUE_IMAGE && program->fixed.end)
		b.base = VALUE_NUMBER;
	else if (b.base != VALUE_NUMBER && a.base == VALUE_IMAGE && program->fixed.end)
		a.base = VALUE_NUMBER;
	if (a.base != VALUE_NUMBER && b.base != VALUE_NUMBER)
		return value_unknown();
	struct value sum = a.base == VALUE_NUMBER ? b : a;
	sum.offset = (int64_t)((uint64_t)a.offset + b.offset);
	if (a.origin && a.origin == b.origin)
		return with_stride(sum, (int64_t)a.stride + b.stride);
	sum.origin = !a.stride ? b.origin : !b.stride ? a.origin : 0;
	/* An address in the image can have any value. */
	if (sum.base == VALUE_IMAGE) {
		sum.origin = 0;
		sum.stride = (int32_t)common_stride(a.stride, b.stride);
		return sum;
	}
	return with_stride(sum, common_stride(a.stride, b.stride));
}

struct value value_scale(struct value value, int64_t factor)
{
	if (factor == 1 || !value.base)
		return value;
	if (value.base != VALUE_NUMBER)
		value = value_unknown();
	int64_t stride;
	if (__builtin_mul_overflow(value.stride, factor, &stride) ||
	    __builtin_mul_overflow(value.offset, factor, &value.offset))
		return value_unknown();
	return with_stride(value, stride);
}

struct value value_as_address(const struct program *program, struct value value)
{
	if (value.base == VALUE_NUMBER && code_range_has(program->fixed, value.offset)) {
		value.base = VALUE_IMAGE;
		value.origin = 0;
	}
	return value;
}

static const struct global *find_global(struct program *program, struct value value, uint64_t ahead,
					struct value *object)
{
	*object = (struct value){.base = VALUE_OBJECT, .stride = value.stride};
	const struct global *global =
		program_global_at(program, value.offset + ahead, value.base == VALUE_THREAD,
				  &object->type, &object->offset);
	object->offset -= (int64_t)ahead;
	return global;
}

struct value value_as_object(struct program *program, struct value value,
			     const struct global **global)
{
	value = value_as_address(program, value);
	if (value.base != VALUE_IMAGE && value.base != VALUE_THREAD)
		return value;
	struct value object, next;
	const struct global *found = find_global(program, value, 0, &object);
	/* In a[i - 1], the constant part of the address is just before the array. */
	if (value.stride > 0 && (!found || object.type->size - object.offset <= value.stride)) {
		const struct global *after = find_global(program, value, value.stride, &next);
		if (after && after != found && next.type->size > value.stride) {
			found = after;
			object = next;
		}
	}
	/* A variable is one object, so only an array in it can take an index. */
	if (found && value.stride && object.type->kind != TYPE_ARRAY &&
	    !object.type->is_open_ended &&
	    (object.type->kind <= TYPE_POINTER || abs(value.stride) >= object.type->size))
		found = NULL;
	if (global)
		*global = found;
	return found ? object : value;
}

bool value_covers(struct program *program, struct value outer, struct value inner)
{
	return type_holds(&program->types, outer.type, outer.offset - inner.offset, outer.stride,
			  inner.type);
}

/* Whether two offsets in one type are places of one walk over an array. */
static bool is_array_step(struct program *program, struct value old, struct value next,
			  int64_t stride, bool closes_loop)
{
	int64_t step = next.offset - old.offset;
	if (!step || old.type->kind <= TYPE_POINTER)
		return true;
	struct field_path paths[2];
	struct probe probe = {old.offset, stride, 1, true};
	bool first = field_path_find(&program->types, old.type, probe, &paths[0]);
	probe.offset = next.offset;
	bool second = field_path_find(&program->types, old.type, probe, &paths[1]);
	if (first && second)
		return field_path_equal(&paths[0], &paths[1]);
	/* A pointer may be biased, or be in a hole. */
	return (old.type->size && step % old.type->size == 0) ||
	       (llabs(step) <= MAX_LOOP_STEP && (closes_loop || stride == old.stride));
}

/* The outermost part of `a` that `b` points into at the same place. */
static struct value common_part(struct program *program, struct value a, struct value b)
{
	int64_t stride = a.stride;
	if (stride && a.type->size && stride % a.type->size == 0)
		stride = 0;
	for (int depth = 0; depth < MAX_TYPE_DEPTH; depth++) {
		if (!stride && value_covers(program, b, a)) {
			a.stride = (int32_t)common_stride(a.stride, b.stride);
			if (depth || !type_equal(&program->types, a.type, b.type))
				a.stride = a.type->size && a.stride % a.type->size ? 0 : a.stride;
			return a;
		}
		if (a.type->kind == TYPE_ARRAY && stride % a.type->target->size == 0)
			stride = 0;
		else if (!stride && a.type->kind == TYPE_RECORD)
			a.stride = 0;
		if (!type_descend(&program->types, &a.type, &a.offset))
			break;
	}
	return value_unknown();
}

static struct value join_numbers(struct value old, struct value next)
{
	if (old.origin != next.origin || old.offset != next.offset || old.stride != next.stride)
		old.origin = 0;
	int64_t step = (int64_t)((uint64_t)next.offset - old.offset);
	if (!is_moderate(step))
		return value_unknown();
	return with_stride(old, common_stride(common_stride(old.stride, next.stride), step));
}

struct value value_join(struct program *program, struct value old, struct value next,
			bool closes_loop)
{
	if (!old.base || !next.base || value_same(&old, &next))
		return old.base ? old : next;
	old = value_as_address(program, old);
	next = value_as_address(program, next);
	if (old.base == VALUE_NUMBER && next.base == VALUE_NUMBER)
		return join_numbers(old, next);
	/* A constant beside a pointer is null, or an error code. */
	if (old.base == VALUE_NUMBER || next.base == VALUE_NUMBER)
		return value_is_constant(old)	 ? next
		       : value_is_constant(next) ? old
						 : value_unknown();
	if (old.base == VALUE_FRAME || next.base == VALUE_FRAME)
		return old.base == next.base &&
				       (closes_loop || old.stride || old.offset == next.offset)
			       ? join_numbers(old, next)
			       : value_unknown();

	struct value a = value_as_object(program, old, NULL),
		     b = value_as_object(program, next, NULL);
	if (old.base == next.base && old.base != VALUE_OBJECT) {
		struct value joined = join_numbers(old, next);
		if (joined.base != old.base || value_same(&joined, &old) ||
		    (closes_loop && b.base != VALUE_OBJECT))
			return joined;
		/* One of the two may be just outside the variable. */
		int64_t step = next.offset - old.offset;
		struct value before = b;
		before.offset -= step;
		before.stride = old.stride;
		if (b.base == VALUE_OBJECT && llabs(step) < b.type->size &&
		    (closes_loop || (before.offset >= 0 && before.offset < b.type->size)) &&
		    is_array_step(program, before, b, joined.stride, closes_loop))
			return joined;
	}
	if (a.base != VALUE_OBJECT || b.base != VALUE_OBJECT)
		return value_unknown();
	if (type_equal(&program->types, a.type, b.type)) {
		struct value joined = join_numbers(a, b);
		if (is_array_step(program, a, b, joined.stride, closes_loop))
			return joined;
	}
	return common_part(program, a, b);
}
