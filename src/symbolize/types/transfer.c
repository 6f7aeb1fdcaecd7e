/* What one instruction does to the values in registers and stack slots. */
#include "symbolize/types/inference.h"

/* Where x86-64 code finds the stack protector's canary, from the thread or CPU base. */
enum { CANARY_OFFSET = 0x28 };

static struct value register_value(const struct inference *inference, uint8_t number)
{
	return number < GENERAL_REGISTERS ? inference->state[number] : value_at(VALUE_NUMBER, 0);
}

/* In a[c - '0'], the constant would lead out of the array and into another variable. */
static struct value keep_in_array(struct program *program, struct value start, struct value value)
{
	struct data_type *type;
	int64_t offset, before = (int64_t)((uint64_t)start.offset - value.offset);
	if (start.base == VALUE_IMAGE && value.base == VALUE_IMAGE && !start.stride &&
	    value.stride > 0 && before > 0 && before <= INT32_MAX &&
	    program_global_at(program, start.offset, false, &type, &offset) && !offset &&
	    type->kind == TYPE_ARRAY)
		value.offset += (before + value.stride - 1) / value.stride * value.stride;
	return value;
}

static struct value evaluate(const struct inference *inference, const struct sum *sum)
{
	struct program *program = inference->program;
	struct value value = register_value(inference, sum->base);
	struct value start = value;
	if (sum->index != NO_REGISTER) {
		struct value term = value_scale(register_value(inference, sum->index), sum->scale);
		start = term.base == VALUE_IMAGE ? term : value;
		value = value_add(program, value, term);
	}
	if (sum->is_pc_relative)
		return value_at(VALUE_IMAGE, sum->displacement);
	if (sum->displacement)
		value = value_add(program, value, value_at(VALUE_NUMBER, sum->displacement));
	if (sum->segment == SEGMENT_THREAD)
		return value_add(program, value, value_at(VALUE_THREAD, program->thread_pointer));
	if (sum->segment == SEGMENT_CPU && value.base == VALUE_NUMBER && value.stride != 1)
		return value_add(program, value, value_at(VALUE_IMAGE, 0));
	return keep_in_array(program, start, value);
}

static bool is_segment_word(const struct sum *sum, int64_t offset)
{
	return sum->segment && sum->base == NO_REGISTER && sum->index == NO_REGISTER &&
	       sum->displacement == offset;
}

/*
 * A register that points to a link of a standard container also leads to the element after it, if a
 * variable does. What follows a C header is too often something else than the variable says.
 */
static bool find_after_link(struct inference *inference, const struct instruction *at,
			    struct probe probe, struct field_path *path)
{
	struct value link = register_value(inference, at->sum.base);
	if (link.base != VALUE_OBJECT || link.offset || link.stride ||
	    at->sum.index != NO_REGISTER ||
	    !g_str_has_prefix(type_name(&inference->program->types, link.type), "std::"))
		return false;
	vec_for_each (fact, &inference->variables.facts) {
		if (fact->number != at->sum.base || at->address < fact->low ||
		    at->address >= fact->high || fact->type->kind != TYPE_RECORD ||
		    -(int64_t)fact->offset < link.type->size)
			continue;
		probe.offset = fact->offset + at->sum.displacement;
		if (field_path_find(&inference->program->types, fact->type, probe, path))
			return true;
	}
	struct type_table *table = &inference->program->types;
	probe.offset = at->sum.displacement;
	vec_for_each (node, &inference->variables.nodes)
		if (node->number == at->sum.base && at->address >= node->low &&
		    at->address < node->high && type_holds(table, node->type, 0, 0, link.type) &&
		    field_path_find(table, node->type, probe, path))
			return true;
	return false;
}

static struct access find_access(struct inference *inference, uint32_t index, struct value address,
				 int64_t width)
{
	const struct instruction *at = &inference->code->graph.instructions.items[index];
	struct program *program = inference->program;
	struct access access = {.miss = MISS_UNKNOWN_TYPE};
	access.is_on_stack = address.base == VALUE_FRAME ||
			     at->sum.base == program->convention->stack_pointer ||
			     is_segment_word(&at->sum, CANARY_OFFSET);
	access.is_in_link_table =
		address.base == VALUE_IMAGE && code_range_has(program->got, address.offset);
	struct value object = inference_object(inference, address, at->address, &access.global);
	struct probe probe = {object.offset, object.stride, width, at->is_vector, at->is_float};
	bool is_saved_register = at->step && at->sum.base == program->convention->stack_pointer;
	if (object.base == VALUE_OBJECT && !is_saved_register &&
	    field_path_find(&program->types, object.type, probe, &access.path)) {
		access.miss = MISS_REASONS;
		if ((access.path.is_bit_pack || access.path.is_tie) && inference->is_recording) {
			probe.use = loaded_value_use(&inference->code->graph, index);
			probe.bits = bits_wanted(&inference->code->graph, index);
			(void)field_path_find(&program->types, object.type, probe, &access.path);
		}
	} else if (inference->is_recording && find_after_link(inference, at, probe, &access.path)) {
		access.miss = MISS_REASONS;
	} else {
		access.path = (struct field_path){0};
	}
	if (access.is_on_stack &&
	    (access.miss != MISS_REASONS || object.type->kind <= TYPE_POINTER))
		access.miss = MISS_STACK;
	else if (access.miss != MISS_REASONS && !inference->code->has_debug_info)
		access.miss = MISS_NO_DEBUG_INFO;
	return access;
}

/* The pointer that an access reads or writes, by its type. */
static struct value declared_value(struct inference *inference, const struct access *access)
{
	struct data_type *type = access->path.value;
	return value_pointing_to(type && type->kind == TYPE_POINTER
					 ? type_target(&inference->program->types, type)
					 : NULL,
				 0);
}

/* The kernel adds one of these to the address of a per-CPU variable. */
static bool is_cpu_base(const struct global *global)
{
	const char *name = dwarf_string(dwarf_inherited_attribute(&global->entry, DW_AT_name));
	return name && (strcmp(name, "__per_cpu_offset") == 0 || strcmp(name, "this_cpu_off") == 0);
}

static struct value load(struct inference *inference, const struct instruction *at,
			 struct value address, const struct access *access)
{
	struct program *program = inference->program;
	struct got_slot slot;
	/* A path on which the pointer is null does not get past this. */
	if (!address.base || (value_is_constant(address) && (uint64_t)address.offset < 4096))
		return (struct value){0};
	if (at->sum.segment == SEGMENT_THREAD && is_segment_word(&at->sum, 0))
		return address;
	if (address.base == VALUE_IMAGE && program_got_slot(program, address.offset, &slot) &&
	    slot.kind <= GOT_THREAD_OFFSET)
		return slot.kind == GOT_ADDRESS
			       ? value_at(VALUE_IMAGE, (int64_t)slot.value)
			       : value_at(VALUE_NUMBER,
					  (int32_t)slot.value - program->thread_pointer);
	struct value declared = declared_value(inference, access);
	if (access->global && declared.base != VALUE_OBJECT && is_cpu_base(access->global))
		return value_at(VALUE_IMAGE, 0);
	const uint64_t *position = address.base == VALUE_FRAME && !address.stride
					   ? id_map_find(&inference->slots, address.offset)
					   : NULL;
	if (!position || !inference->state[*position].base)
		return declared;
	return inference_refine(inference, inference->state[*position], declared, false,
				at->address);
}

static void store(struct inference *inference, struct value address, int64_t width,
		  const struct value *value)
{
	if (address.base != VALUE_FRAME || address.stride)
		return;
	for (int64_t at = address.offset & ~INT64_C(7); at < address.offset + MIN(width, 64);
	     at += 8) {
		const uint64_t *position = id_map_find(&inference->slots, at);
		if (position)
			inference->state[*position] = value_unknown();
	}
	size_t next = GENERAL_REGISTERS + inference->slots.entries.count;
	if (!value || address.offset % 8 ||
	    (next == inference->state_size && !id_map_find(&inference->slots, address.offset)))
		return;
	uint64_t *position = id_map_at(&inference->slots, address.offset);
	*position = *position ?: next;
	inference->state[*position] = *value;
}

static void note_address(struct inference *inference, uint32_t index, struct value value)
{
	value = value_as_address(inference->program, value);
	if (inference->is_recording && value.base == VALUE_IMAGE)
		inference->code->named[index] = value.offset;
}

/* Does the memory part of an instruction, and gives what it loads into each of its registers. */
static void transfer(struct inference *inference, uint32_t index, struct value results[2])
{
	const struct instruction *at = &inference->code->graph.instructions.items[index];
	struct value address = evaluate(inference, &at->sum);
	if (at->sum.base == NO_REGISTER && at->sum.index == NO_REGISTER && !at->sum.displacement &&
	    !at->sum.segment)
		address = value_unknown();
	note_address(inference, index, address);
	uint8_t registers[] = {at->first, at->second};
	int count = at->second == NO_REGISTER ? 1 : 2, width = at->width / count;
	bool loads =
		at->flow == FLOW_CALL || (at->operation >= OP_LOAD && at->operation < OP_STORE);
	for (int i = 0; i < count; i++) {
		struct access access = {0};
		if (inference->is_recording || (loads && width == 8))
			access = find_access(inference, index, address, width);
		if (inference->is_recording && i == 0) {
			inference->code->detail[index] =
				vec_push(&inference->code->accesses, access);
			if (access.miss == MISS_UNKNOWN_TYPE && address.origin)
				vec_push(&inference->untyped_origins, address.origin);
		}
		if (loads && width == 8)
			results[i] = load(inference, at, address, &access);
		bool is_known =
			at->operation == OP_STORE && width == 8 && registers[i] != NO_REGISTER;
		struct value stored = register_value(inference, registers[i]);
		if (is_known)
			inference_hint(inference, stored, declared_value(inference, &access));
		if (at->memory != MEMORY_LOAD)
			store(inference, address, width, is_known ? &stored : NULL);
		address = value_add(inference->program, address, value_at(VALUE_NUMBER, width));
	}
}

static struct value mask(struct value value, int64_t bits, uint32_t index)
{
	/* A realigned stack is a frame of its own, far from the others. */
	if (value.base == VALUE_FRAME && bits < 0)
		return value_at(VALUE_FRAME, -((int64_t)index + 256) * (1 << 24));
	/* Low bits of a pointer may hold tags. */
	if (value.base == VALUE_OBJECT && bits < 0 && bits >= -8 && !value.offset && !value.stride)
		return value;
	uint64_t lowest = (uint64_t)bits & -(uint64_t)bits;
	if (value.base == VALUE_NUMBER)
		lowest = MAX(lowest, (uint64_t)((value.offset | value.stride) &
						-(value.offset | value.stride)));
	else if (bits < 0)
		lowest = 1;
	return value_scale(value_unknown(), lowest && lowest < INT32_MAX ? (int64_t)lowest : 1);
}

static struct value multiply(const struct inference *inference, const struct instruction *at)
{
	struct value a = register_value(inference, at->sum.index);
	struct value b = register_value(inference, at->second);
	struct value product = value_is_constant(b)   ? value_scale(a, b.offset)
			       : value_is_constant(a) ? value_scale(b, a.offset)
						      : value_unknown();
	/* A factor that is a multiple of a size makes the product one. */
	if (!value_is_constant(a) && !value_is_constant(b) && a.base == VALUE_NUMBER &&
	    b.base == VALUE_NUMBER)
		product =
			value_scale(value_scale(product, llabs(common_stride(a.stride, a.offset))),
				    llabs(common_stride(b.stride, b.offset)));
	return value_add(inference->program, register_value(inference, at->sum.base),
			 value_scale(product, at->sum.scale));
}

static void compute(struct inference *inference, uint32_t index, struct value results[2])
{
	const struct instruction *at = &inference->code->graph.instructions.items[index];
	struct program *program = inference->program;
	struct value first = register_value(inference, at->first);
	switch (at->operation) {
	case OP_SUM:
		results[0] = evaluate(inference, &at->sum);
		/* A page, as adrp gives, is half an address, and a step is no new one. */
		if (at->sum.displacement &&
		    (at->sum.base != at->first || (!results[0].stride && !(first.offset % 4096))) &&
		    !(at->sum.is_pc_relative && at->size == 4))
			note_address(inference, index, results[0]);
		break;
	case OP_MULTIPLY:
		results[0] = multiply(inference, at);
		break;
	case OP_MASK:
		results[0] =
			mask(register_value(inference, at->sum.base), at->sum.displacement, index);
		break;
	case OP_EXTRACT:
		results[0] = mask(
			value_unknown(),
			at->sum.displacement & -(INT64_C(1) << CLAMP(at->sum.scale, 0, 30)), index);
		break;
	case OP_SELECT:
		results[0] = value_join(program, register_value(inference, at->sum.base),
					register_value(inference, at->sum.index), false);
		break;
	case OP_SWAP:
		results[0] = register_value(inference, at->second);
		results[1] = first;
		break;
	case OP_LOAD_MAYBE:
		results[0] = value_join(program, first, results[0], false);
		break;
	case OP_LOAD_MASK:
		results[0] = value_is_constant(first) ? mask(results[0], first.offset, index)
						      : value_unknown();
		break;
	case OP_LOAD_SCALE:
		results[0] = value_scale(results[0], at->factor);
		break;
	case OP_LOAD_ADD:
		results[0] = value_add(program, first, results[0]);
		break;
	default:
		break;
	}
	/* Addresses in a binary that is not position-independent fit in 32 bits. */
	if (at->is_narrow && results[0].base > VALUE_NUMBER &&
	    (results[0].base != VALUE_IMAGE || !program->fixed.end))
		results[0] = value_unknown();
}

void inference_step(struct inference *inference, uint32_t index)
{
	const struct instruction *at = &inference->code->graph.instructions.items[index];
	const struct convention *convention = inference->program->convention;
	struct value *state = inference->state, results[2] = {value_unknown(), value_unknown()};
	if (at->memory)
		transfer(inference, index, results);
	if (at->flow == FLOW_CALL) {
		if (at->memory && results[0].type)
			state[convention->results[0]] = results[0];
		else if (at->memory && state[convention->results[0]].type)
			state[convention->results[0]] = value_unknown();
		inference_call(inference, index);
		return;
	}
	compute(inference, index, results);
	uint32_t origin = 2 * index + 1;
	for (uint32_t left = at->written; left; left &= left - 1, origin++) {
		unsigned number = __builtin_ctz(left);
		struct value value = value_unknown();
		if (at->step && number == at->sum.base)
			value = value_add(inference->program, state[number],
					  value_at(VALUE_NUMBER, at->step));
		else if (number == at->first || number == at->second)
			value = results[number != at->first];
		if (number == convention->stack_pointer &&
		    (value.base != VALUE_FRAME || value.stride))
			value = mask(value_at(VALUE_FRAME, 0), -1, index);
		/* An instruction has two origins. Further values get theirs at the next block. */
		state[number] =
			origin <= 2 * index + 2 ? inference_name(inference, value, origin) : value;
	}
}
