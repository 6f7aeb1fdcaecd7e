#include "symbolize/types/field_path.h"

/* Unions of unions multiply the ways down. */
enum { MAX_VISITS = 4096 };

/* In a[i - 2], the constant part of the address is two elements before the array. */
enum { MAX_BIAS = 2 };

enum fit { FIT_NONE, FIT_PART, FIT_SIZE, FIT_EXACT, FIT_USE };

struct search {
	struct type_table *table;
	struct probe probe;
	int visits;
	bool is_near_end; /* of the array that took up the stride */
};

static int64_t floor_mod(int64_t value, int64_t size)
{
	return (value % size + size) % size;
}

/* What is left of a stride inside one element of an array. */
static int64_t stride_within(int64_t stride, const struct data_type *element)
{
	return stride % element->size == 0 || element->kind <= TYPE_POINTER
		       ? 0
		       : common_stride(stride, element->size);
}

static bool member_covers(const struct data_type *record, const struct member *member,
			  int64_t offset)
{
	return offset >= member->offset &&
	       (offset < member->offset + member->size ||
		(record->is_open_ended && member == &record->members[record->member_count - 1]));
}

static uint64_t bits_of(const struct member *member, int64_t offset, int64_t width)
{
	int64_t low = (member->offset - offset) * 8 + member->bit_offset;
	int64_t high = MIN(low + member->bit_size, MIN(width, 8) * 8);
	low = MAX(low, 0);
	return low < high ? UINT64_MAX >> (64 - (high - low)) << low : 0;
}

static enum fit fit_bit_field(const struct search *search, const struct data_type *record,
			      int64_t offset, struct field_path *path)
{
	const struct member *found = NULL;
	unsigned count = 0;
	array_for_each (member, record->members, record->member_count) {
		uint64_t bits = member->bit_size ? bits_of(member, offset, search->probe.width) : 0;
		if (bits && (!search->probe.bits || bits & search->probe.bits)) {
			found = member;
			count++;
		}
	}
	if (count == 1)
		path->steps[path->depth++] = found;
	path->is_bit_pack = count != 1;
	return FIT_PART;
}

static enum fit fit_scalar(const struct search *search, struct data_type *type, int64_t offset,
			   struct field_path *path)
{
	const struct probe *probe = &search->probe;
	if (offset == 0 && probe->width == type->size) {
		path->value = type;
		if (probe->is_float != type->is_float)
			return FIT_SIZE;
		return probe->use == (type->kind == TYPE_POINTER ? USE_ADDRESS : USE_NUMBER)
			       ? FIT_USE
			       : FIT_EXACT;
	}
	/* A part of it, or one access to it and its neighbours. */
	return offset + probe->width <= type->size || offset == 0 ? FIT_PART : FIT_NONE;
}

/* Of two members that fit equally well, keeps the one pointer type that the value can have. */
static struct data_type *common_value(struct type_table *table, struct data_type *a,
				      struct data_type *b)
{
	if (!a || !b)
		return NULL;
	if (a->kind != TYPE_POINTER || b->kind != TYPE_POINTER)
		return a->kind == TYPE_POINTER ? a : b;
	return type_equal(table, type_target(table, a), type_target(table, b)) ? a : NULL;
}

static enum fit fit(struct search *search, struct data_type *type, int64_t offset, int64_t stride,
		    struct field_path *path);

static enum fit fit_record(struct search *search, struct data_type *type, int64_t offset,
			   int64_t stride, struct field_path *path)
{
	type_read_members(search->table, type);
	enum fit best = FIT_NONE;
	uint8_t depth = path->depth;
	struct field_path next = *path;
	bool seen_bits = false;
	for (const struct member *member = type->members;
	     member && member < type->members + type->member_count && member->offset <= offset;
	     member++) {
		if (!member_covers(type, member, offset) || (member->bit_size && seen_bits))
			continue;
		next.depth = depth;
		next.value = NULL;
		next.is_bit_pack = next.is_tie = false;
		enum fit found;
		if (member->bit_size) {
			seen_bits = true;
			found = stride ? FIT_NONE : fit_bit_field(search, type, offset, &next);
		} else {
			next.steps[next.depth++] = member;
			found = fit(search, member->type, offset - member->offset, stride, &next);
		}
		if (found > best) {
			best = found;
			*path = next;
		} else if (found && found == best) {
			path->depth = depth;
			path->is_tie = true;
			path->value = common_value(search->table, path->value, next.value);
		}
	}
	return best;
}

static enum fit fit(struct search *search, struct data_type *type, int64_t offset, int64_t stride,
		    struct field_path *path)
{
	if (path->depth == MAX_TYPE_DEPTH || search->visits++ > MAX_VISITS)
		return FIT_NONE;
	for (; type->kind == TYPE_ARRAY; type = type->target) {
		if (stride > 0 && offset)
			search->is_near_end = type->size > 2 * MAX_BIAS * stride &&
					      offset < type->size &&
					      type->size - offset <= MAX_BIAS * stride;
		stride = stride_within(stride, type->target);
		offset %= type->target->size;
	}
	if (type->kind == TYPE_RECORD)
		return fit_record(search, type, offset, stride, path);
	return type->size && !stride ? fit_scalar(search, type, offset, path) : FIT_NONE;
}

static bool is_from_library(struct type_table *table, struct data_type *type)
{
	const char *name = type_name(table, type);
	return g_str_has_prefix(name, "std::") || g_str_has_prefix(name, "core::") ||
	       g_str_has_prefix(name, "alloc::") || g_str_has_prefix(name, "__gnu_cxx::");
}

/* The node of a standard container is less telling than the program's own record in it. */
static void skip_containers(struct type_table *table, struct field_path *path)
{
	if (path->depth < 2 || !is_from_library(table, path->outer))
		return;
	for (uint8_t i = 0; i + 1 < path->depth; i++) {
		struct data_type *type = type_element(path->steps[i]->type);
		if (!dwarf_attribute(&type->entry, DW_AT_name).form || is_from_library(table, type))
			continue;
		path->outer = type;
		path->depth -= i + 1;
		memmove(path->steps, path->steps + i + 1, path->depth * sizeof *path->steps);
		return;
	}
}

/* The insides of std::atomic, unique_ptr, Option<Box> and their like say nothing more. */
static void trim(struct type_table *table, struct field_path *path)
{
	for (uint8_t i = 0; i + 1 < path->depth; i++) {
		struct data_type *type = type_element(path->steps[i]->type);
		if (path->steps[i]->name && type->size <= 8 && is_from_library(table, type) &&
		    !g_str_has_prefix(type_name(table, type), "std::pair<"))
			path->depth = i + 1;
	}
	while (path->depth && (path->steps[path->depth - 1]->is_base ||
			       (path->is_bit_pack && !path->steps[path->depth - 1]->name)))
		path->depth--;
}

/* A std::array is an array. */
static struct data_type *as_array(struct type_table *table, struct data_type *type)
{
	type_read_members(table, type);
	bool wraps = type->member_count == 1 && type->members->type->kind == TYPE_ARRAY &&
		     type->kind == TYPE_RECORD && is_from_library(table, type);
	return wraps ? type->members->type : type;
}

/* Unlike a flexible array, a last array of one element lets its struct be an element. */
static bool steps_over_whole(const struct data_type *type, int64_t offset, int64_t stride)
{
	const struct member *last = &type->members[type->member_count - 1];
	return last->size && stride && type->size && stride % type->size == 0 &&
	       floor_mod(offset, type->size) < last->offset;
}

static bool find(struct search *search, struct data_type *type, int64_t offset,
		 struct field_path *path)
{
	int64_t stride = search->probe.stride;
	bool is_element = false;
	for (int depth = 0; (type = as_array(search->table, type))->kind == TYPE_ARRAY; depth++) {
		if (depth == MAX_TYPE_DEPTH)
			return false;
		type = type->target;
		is_element = true;
	}
	if (!type->size && !type->is_open_ended)
		return false;
	if (type->kind <= TYPE_POINTER) {
		offset = floor_mod(offset, type->size);
		if (search->probe.width > type->size && !search->probe.is_vector && !is_element)
			return false;
		stride = 0;
	} else if (!type->is_open_ended || is_element || steps_over_whole(type, offset, stride)) {
		/* Past its end is the next element only if an array is in evidence: it may be a
		 * cast. */
		if (is_element || (stride && stride % type->size == 0)) {
			offset = floor_mod(offset, type->size);
			stride = stride_within(stride, type);
		}
		if (offset >= type->size)
			return false;
	}
	*path = (struct field_path){.outer = type};
	search->is_near_end = false;
	return offset >= 0 && fit(search, type, offset, stride, path);
}

/*
 * Compilers turn `c ? n->right : n->left` into one access with an index of 0 or 1. That gives what
 * holds the two members, and the type of their value.
 */
static bool find_either(struct search *search, struct data_type *type, struct field_path *path)
{
	struct probe probe = search->probe;
	struct field_path first, second;
	search->probe.stride = 0;
	bool found = find(search, type, probe.offset, &first) && first.value &&
		     find(search, type, probe.offset + probe.stride, &second) && second.value &&
		     first.depth && first.depth == second.depth;
	search->probe = probe;
	if (!found || field_path_equal(&first, &second))
		return false;
	const struct member *a = first.steps[--first.depth], *b = second.steps[--second.depth];
	if (!field_path_equal(&first, &second) || a->type->kind > TYPE_POINTER ||
	    !type_equal(search->table, a->type, b->type))
		return false;
	*path = first;
	return true;
}

bool field_path_find(struct type_table *table, struct data_type *type, struct probe probe,
		     struct field_path *path)
{
	struct search search = {table, probe};
	bool found = find(&search, type, probe.offset, path);
	bool looks_biased = probe.stride >= MAX(probe.width, 1) && (!found || search.is_near_end);
	if (looks_biased && !found && probe.stride == probe.width &&
	    find_either(&search, type, path)) {
		found = true;
		looks_biased = false;
	}
	for (int bias = 1; looks_biased && bias <= MAX_BIAS; bias++) {
		struct field_path next;
		if (find(&search, type, probe.offset + bias * probe.stride, &next) && next.depth &&
		    (!found || !field_path_equal(path, &next))) {
			*path = next;
			found = true;
			break;
		}
	}
	if (found) {
		skip_containers(table, path);
		trim(table, path);
	}
	return found;
}

bool field_path_equal(const struct field_path *a, const struct field_path *b)
{
	return a->depth == b->depth && memcmp(a->steps, b->steps, a->depth * sizeof *a->steps) == 0;
}

void field_path_append_step(GString *out, const struct member *member, bool is_last)
{
	if (!member->name && !is_last)
		return;
	if (out->len)
		g_string_append_c(out, '.');
	if (member->name) {
		g_string_append(out, member->name);
		return;
	}
	/* An anonymous union goes by its members. */
	g_string_append_c(out, '{');
	for (uint32_t i = 0; i < member->type->member_count; i++)
		g_string_append_printf(out, "%s%s", i ? "|" : "",
				       member->type->members[i].name ?: "(anonymous)");
	g_string_append_c(out, '}');
}

void field_path_append(GString *out, struct type_table *table, const struct field_path *path)
{
	g_string_append(out, type_name(table, path->outer));
	for (uint8_t i = 0; i < path->depth; i++)
		field_path_append_step(out, path->steps[i], i + 1 == path->depth);
}

static bool holds(struct search *search, struct data_type *outer, int64_t offset, int64_t stride,
		  struct data_type *inner, int depth)
{
	if (offset < 0 || depth > MAX_TYPE_DEPTH || search->visits++ > MAX_VISITS)
		return false;
	if (!offset && !stride && type_equal(search->table, outer, inner))
		return true;
	if (outer->kind == TYPE_ARRAY)
		return holds(search, outer->target, offset % outer->target->size,
			     stride_within(stride, outer->target), inner, depth + 1);
	if (outer->kind != TYPE_RECORD)
		return false;
	type_read_members(search->table, outer);
	for (const struct member *member = outer->members;
	     member && member < outer->members + outer->member_count && member->offset <= offset;
	     member++)
		if (member_covers(outer, member, offset) &&
		    holds(search, member->type, offset - member->offset, stride, inner, depth + 1))
			return true;
	return false;
}

bool type_holds(struct type_table *table, struct data_type *outer, int64_t offset, int64_t stride,
		struct data_type *inner)
{
	struct search search = {table};
	type_read_members(table, outer);
	if (stride && outer->size && !outer->is_open_ended && !stride_within(stride, outer)) {
		offset = floor_mod(offset, outer->size);
		stride = 0;
	}
	return holds(&search, outer, offset, stride, inner, 0);
}

bool type_descend(struct type_table *table, struct data_type **type, int64_t *offset)
{
	struct data_type *outer = *type;
	if (outer->kind == TYPE_ARRAY) {
		*type = outer->target;
		*offset = floor_mod(*offset, outer->target->size);
		return true;
	}
	const struct member *found = NULL;
	type_read_members(table, outer);
	for (uint32_t i = 0; outer->kind == TYPE_RECORD && i < outer->member_count; i++) {
		const struct member *member = &outer->members[i];
		/* An empty base class has the size 1, and shares its byte. */
		if (!member_covers(outer, member, *offset) ||
		    (member->is_base && member->size == 1))
			continue;
		if (found || member->bit_size)
			return false;
		found = member;
	}
	if (!found)
		return false;
	*type = found->type;
	*offset -= found->offset;
	return true;
}

struct data_type *type_pointee_at(struct type_table *table, struct data_type *type, int64_t offset)
{
	struct field_path path = {.value = offset ? NULL : type};
	struct search search = {table, {.width = 8}};
	if (type->kind > TYPE_POINTER && !find(&search, type, offset, &path))
		return NULL;
	if (!path.value || path.value->kind != TYPE_POINTER)
		return NULL;
	struct data_type *target = type_target(table, path.value);
	return target->kind == TYPE_VOID ? NULL : target;
}
