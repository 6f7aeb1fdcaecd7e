/* What variables, calls and later uses say about the type of a value. */
#include "binary/dwarf/lookup.h"
#include "symbolize/types/inference.h"

struct value inference_name(struct inference *inference, struct value value, uint32_t origin)
{
	if (value.base != VALUE_NUMBER || !value.stride || value.origin)
		return value;
	value.origin = origin;
	const uint64_t *hint = inference->applies_hints && value.stride == 1
				       ? id_map_find(&inference->hint_by_origin, origin)
				       : NULL;
	if (!hint || inference->hints.items[*hint].base != VALUE_OBJECT)
		return value;
	return value_add(inference->program, inference->hints.items[*hint],
			 value_at(VALUE_NUMBER, value.offset));
}

static bool is_untyped(struct value value)
{
	return value.base == VALUE_NUMBER && value.stride == 1 && value.origin;
}

void inference_hint(struct inference *inference, struct value value, struct value typed)
{
	if (!inference->is_recording || inference->applies_hints || !is_untyped(value) ||
	    typed.base != VALUE_OBJECT)
		return;
	typed.offset -= value.offset;
	const uint64_t *known = id_map_find(&inference->hint_by_origin, value.origin);
	if (!known) {
		*id_map_at(&inference->hint_by_origin, value.origin) =
			vec_push(&inference->hints, typed);
		return;
	}
	struct value *hint = &inference->hints.items[*known];
	if (hint->base == VALUE_OBJECT && !value_covers(inference->program, *hint, typed))
		*hint = value_covers(inference->program, typed, *hint) ? typed : value_unknown();
}

/* Stack slots are reused, so two variables of different types at one place mean neither. */
static struct value stack_object(struct inference *inference, struct value value, uint64_t address)
{
	struct value found = value;
	vec_for_each (variable, &inference->variables.on_stack) {
		if (address < variable->low || address >= variable->high)
			continue;
		struct value base = variable->base == BASE_CFA
					    ? value_at(VALUE_FRAME, 0)
					    : inference->state[variable->base % GENERAL_REGISTERS];
		int64_t inside = value.offset - base.offset - variable->offset;
		if (base.base != VALUE_FRAME || inside < 0 || inside >= variable->size)
			continue;
		struct value object =
			value_pointing_to(variable->type, inside + variable->piece_offset);
		object.stride = value.stride;
		if (found.base != VALUE_OBJECT || value_covers(inference->program, object, found))
			found = object;
		else if (object.type->kind > TYPE_POINTER && found.type->kind > TYPE_POINTER &&
			 !value_covers(inference->program, found, object))
			return value;
		else if (found.type->kind < object.type->kind)
			found = object;
	}
	return found;
}

struct value inference_object(struct inference *inference, struct value value, uint64_t address,
			      const struct global **global)
{
	return value.base == VALUE_FRAME ? stack_object(inference, value, address)
					 : value_as_object(inference->program, value, global);
}

struct value inference_refine(struct inference *inference, struct value value, struct value typed,
			      bool is_weak, uint64_t address)
{
	struct program *program = inference->program;
	if (typed.base != VALUE_OBJECT)
		return value;
	bool is_vague = typed.type->kind == TYPE_SCALAR && typed.type->size == 1;
	if (value.base == VALUE_FRAME && typed.type->kind <= TYPE_POINTER)
		return value;
	struct value object = inference_object(inference, value, address, NULL);
	if (object.base != VALUE_OBJECT) {
		inference_hint(inference, value, typed);
		return typed;
	}
	int64_t distance = object.offset - typed.offset, size = typed.type->size;
	if (value.base == VALUE_OBJECT && size &&
	    type_equal(&program->types, object.type, typed.type) && distance &&
	    distance % size == 0 && !object.stride) {
		/* It points to another element, so there is an array. */
		value.stride = size <= INT32_MAX ? (int32_t)size : 0;
		return value;
	}
	if (value_covers(program, object, typed))
		return value;
	if (value_covers(program, typed, object))
		return typed;
	/* Any pointer can be a char *, but only one into a buffer is one that indexes. */
	if (is_vague && !object.stride && object.offset >= 0 && object.offset < object.type->size)
		return value;
	return is_weak && !object.stride ? value : typed;
}

void inference_apply_fact(struct inference *inference, const struct register_fact *fact)
{
	struct value *state = inference->state, old = state[fact->number];
	if (old.base == VALUE_FRAME &&
	    fact->number == inference->program->convention->frame_pointer)
		return;
	struct value typed = value_pointing_to(fact->type, fact->offset);
	if (!value_same(&old, &typed))
		state[fact->number] =
			inference_refine(inference, old, typed, fact->is_weak, fact->low);
	if (!is_untyped(old))
		return;
	/* Its copies have the type too. */
	for (size_t i = 0; i < GENERAL_REGISTERS + inference->slots.entries.count; i++)
		if (state[i].origin == old.origin && is_untyped(state[i]))
			state[i] = value_add(inference->program, typed,
					     value_at(VALUE_NUMBER, state[i].offset - old.offset));
}

const struct callee *inference_callee(struct inference *inference, const struct instruction *call)
{
	const uint64_t *declared =
		id_map_find(&inference->variables.callees, call->address + call->size);
	return program_callee(inference->program, call->target,
			      declared ? (struct data_type *)(uintptr_t)*declared : NULL);
}

static struct value pointer_value(struct type_table *table, struct data_type *type)
{
	return value_pointing_to(type->kind == TYPE_POINTER ? type_target(table, type) : NULL, 0);
}

/* Records passed or returned by value move the other arguments in ways that are not followed. */
struct arguments declared_arguments(struct program *program, struct data_type *function)
{
	struct type_table *table = &program->types;
	struct arguments arguments = {0};
	/* Only the abstract instance is sure to have all parameters, in order. */
	if (function->entry.tag == DW_TAG_subprogram)
		function = type_from_entry(table, dwarf_origin(function->entry));
	bool has_result = dwarf_inherited_attribute(&function->entry, DW_AT_type).form;
	uint8_t result = type_target(table, function)->kind;
	if (has_result && result != TYPE_SCALAR && result != TYPE_POINTER)
		return arguments;
	type_read_members(table, function);
	for (uint32_t i = 0, next = 0;
	     i < function->member_count && next < program->convention->argument_count; i++) {
		struct data_type *type = function->members[i].type;
		if (type->kind == TYPE_VOID || type->kind > TYPE_POINTER || type->size > 8)
			break;
		if (!type->is_float)
			arguments.values[next++] = pointer_value(table, type);
	}
	return arguments;
}

static void hint_arguments(struct inference *inference, struct data_type *function)
{
	const struct convention *convention = inference->program->convention;
	struct arguments declared = declared_arguments(inference->program, function);
	for (uint8_t i = 0; i < convention->argument_count; i++)
		inference_hint(inference, inference->state[convention->arguments[i]],
			       declared.values[i]);
}

static void record_arguments(struct inference *inference, uint32_t index)
{
	const struct convention *convention = inference->program->convention;
	struct arguments arguments = {0};
	for (uint8_t i = 0; i < convention->argument_count; i++) {
		struct value value = value_as_address(inference->program,
						      inference->state[convention->arguments[i]]);
		if (value.base == VALUE_FRAME)
			value = stack_object(
				inference, value,
				inference->code->graph.instructions.items[index].address);
		if (value.base != VALUE_NUMBER && value.base != VALUE_FRAME)
			arguments.values[i] = value;
	}
	inference->code->detail[index] = vec_push(&inference->code->calls, arguments);
}

/* Code in a shared library asks the dynamic linker for a thread-local variable. */
static bool call_for_thread_local(struct inference *inference, const struct instruction *call,
				  struct value *result)
{
	struct program *program = inference->program;
	const struct convention *convention = program->convention;
	struct value argument =
		inference->state[call->target ? convention->arguments[0] : convention->results[0]];
	struct got_slot slot;
	if (argument.base != VALUE_IMAGE || !program_got_slot(program, argument.offset, &slot) ||
	    slot.kind < GOT_THREAD_ARGUMENT)
		return false;
	*result = slot.kind == GOT_THREAD_ARGUMENT
			  ? value_at(VALUE_THREAD, (int32_t)slot.value)
			  : value_at(VALUE_NUMBER, (int32_t)slot.value - program->thread_pointer);
	return true;
}

/*
 * Only the results are forgotten. Code that reads another register after a call knows that the
 * callee keeps it, and any other value is never used.
 */
void inference_call(struct inference *inference, uint32_t index)
{
	const struct instruction *call = &inference->code->graph.instructions.items[index];
	const struct convention *convention = inference->program->convention;
	struct value *state = inference->state;
	if (inference->is_recording && !call->memory)
		record_arguments(inference, index);
	if (call_for_thread_local(inference, call, &state[convention->results[0]]))
		return;
	struct callee callee = call->target ? *inference_callee(inference, call)
					    : (struct callee){.through = call->first};
	/* The step has put what a call through memory loads into the result. */
	if (call->memory)
		callee.through = convention->results[0];
	if (callee.through != NO_REGISTER) {
		struct data_type *type = state[callee.through].type;
		callee.type = type && type->kind == TYPE_FUNCTION ? type : NULL;
		callee.follows_convention =
			!call->memory || convention->results[0] != convention->arguments[0];
	}
	if (callee.type && callee.follows_convention && inference->is_recording)
		hint_arguments(inference, callee.type);
	for (uint8_t i = 0; i < convention->argument_count; i++) {
		struct value argument = state[convention->arguments[i]];
		const uint64_t *slot = argument.base == VALUE_FRAME
					       ? id_map_find(&inference->slots, argument.offset)
					       : NULL;
		if (slot && state[*slot].base != VALUE_OBJECT)
			state[*slot] = value_unknown();
	}
	if (callee.has_no_result)
		return;
	struct type_table *table = &inference->program->types;
	struct data_type *result =
		callee.type ? type_target(table, callee.type) : &table->void_type;
	state[convention->results[0]] =
		inference_name(inference, pointer_value(table, result), 2 * index + 1);
	if (!callee.type || result->kind > TYPE_POINTER || result->size > 8)
		state[convention->results[1]] =
			inference_name(inference, value_unknown(), 2 * index + 2);
}
