/* The DWARF expressions that call frame information may use: DWARF 5, sections 2.5 and 6.4.2. */
#include "base/cursor.h"
#include "unwind/walk.h"

#include <dwarf.h>

enum { STACK_SIZE = 32, MAX_OPERATIONS = 256 };

/* Any fault fails the cursor. */
struct machine {
	struct cursor cursor;
	uint64_t stack[STACK_SIZE];
	unsigned count;
	unsigned word_size;
};

static void push(struct machine *machine, uint64_t value)
{
	if (machine->count == STACK_SIZE)
		cursor_fail(&machine->cursor);
	else /* 32-bit values are kept sign-extended, so that comparisons work on both sizes */
		machine->stack[machine->count++] =
			machine->word_size == 4 ? (uint64_t)(int32_t)value : value;
}

static uint64_t peek(struct machine *machine, unsigned depth)
{
	if (depth < machine->count)
		return machine->stack[machine->count - 1 - depth];
	cursor_fail(&machine->cursor);
	return 0;
}

static uint64_t pop(struct machine *machine)
{
	uint64_t value = peek(machine, 0);
	machine->count -= machine->count > 0;
	return value;
}

static uint64_t as_unsigned(const struct machine *machine, uint64_t value)
{
	return machine->word_size == 4 ? (uint32_t)value : value;
}

static uint64_t binary_operation(struct machine *machine, uint8_t opcode)
{
	uint64_t right = pop(machine), left = pop(machine);
	int64_t signed_right = (int64_t)right, signed_left = (int64_t)left;
	switch (opcode) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if (!right)
			break;
		return signed_right == -1 ? -left : (uint64_t)(signed_left / signed_right);
	case DW_OP_mod:
		if (!right)
			break;
		return as_unsigned(machine, left) % as_unsigned(machine, right);
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? as_unsigned(machine, left) >> right : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_left >> MIN(right, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return signed_left < signed_right;
	case DW_OP_le:
		return signed_left <= signed_right;
	case DW_OP_gt:
		return signed_left > signed_right;
	case DW_OP_ge:
		return signed_left >= signed_right;
	default:
		break;
	}
	cursor_fail(&machine->cursor);
	return 0;
}

/* const1u, const1s, const2u and so on to const8s are numbered in that order. */
static uint64_t read_constant(struct cursor *cursor, uint8_t opcode)
{
	unsigned index = opcode - DW_OP_const1u, size = 1U << index / 2, unused = 64 - 8 * size;
	uint64_t value = cursor_uint(cursor, size);
	return index % 2 ? (uint64_t)((int64_t)(value << unused) >> unused) : value;
}

static void rotate(struct machine *machine, unsigned count)
{
	uint64_t top = peek(machine, 0);
	peek(machine, count - 1);
	if (machine->cursor.failed)
		return;
	uint64_t *first = machine->stack + machine->count - count;
	memmove(first + 1, first, (count - 1) * sizeof *first);
	*first = top;
}

/* The operations that need nothing from the thread. */
static void run_pure(struct machine *machine, uint8_t opcode)
{
	struct cursor *cursor = &machine->cursor;
	uint64_t value;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		push(machine, opcode - DW_OP_lit0);
		break;
	case DW_OP_const1u ... DW_OP_const8s:
		push(machine, read_constant(cursor, opcode));
		break;
	case DW_OP_constu:
	case DW_OP_consts:
		push(machine, cursor_leb(cursor, opcode == DW_OP_consts));
		break;
	case DW_OP_dup:
	case DW_OP_over:
		push(machine, peek(machine, opcode == DW_OP_over));
		break;
	case DW_OP_pick:
		push(machine, peek(machine, cursor_u8(cursor)));
		break;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
	case DW_OP_rot:
		rotate(machine, opcode == DW_OP_swap ? 2 : 3);
		break;
	case DW_OP_abs:
	case DW_OP_neg:
		value = pop(machine);
		push(machine, opcode == DW_OP_neg || (int64_t)value < 0 ? -value : value);
		break;
	case DW_OP_not:
		push(machine, ~pop(machine));
		break;
	case DW_OP_plus_uconst:
		value = pop(machine);
		push(machine, value + cursor_uleb(cursor));
		break;
	case DW_OP_skip:
	case DW_OP_bra:
		value = (uint64_t)(int16_t)cursor_u16(cursor);
		if (opcode == DW_OP_skip || pop(machine))
			cursor_seek(cursor, cursor_offset(cursor) + value);
		break;
	case DW_OP_nop:
		break;
	default:
		push(machine, binary_operation(machine, opcode));
	}
}

bool walk_evaluate(struct walk *walk, size_t depth, struct bytes expression, const uint64_t *first,
		   unsigned nesting, uint64_t *result)
{
	struct machine machine = {.cursor = cursor_over(expression, G_BYTE_ORDER == G_BIG_ENDIAN),
				  .word_size = walk->layout->word_size};
	struct cursor *cursor = &machine.cursor;
	if (first)
		push(&machine, *first);
	/* Operations in nested lookups multiply, so those get few. */
	for (unsigned budget = nesting > 1 ? 8 : MAX_OPERATIONS; cursor_left(cursor); budget--) {
		uint8_t opcode = cursor_u8(cursor);
		uint64_t value;
		if (!budget)
			return false;
		if ((opcode >= DW_OP_breg0 && opcode <= DW_OP_breg31) || opcode == DW_OP_bregx) {
			uint64_t number = opcode == DW_OP_bregx ? cursor_uleb(cursor)
								: (uint64_t)(opcode - DW_OP_breg0);
			if (!walk_register(walk, depth, number, nesting + 1, &value))
				return false;
			push(&machine, value + (uint64_t)cursor_sleb(cursor));
		} else if (opcode == DW_OP_deref || opcode == DW_OP_deref_size) {
			unsigned size =
				opcode == DW_OP_deref ? machine.word_size : cursor_u8(cursor);
			if (size > 8 ||
			    !walk_read_slowly(walk, as_unsigned(&machine, pop(&machine)), size,
					      &value))
				return false;
			push(&machine, value);
		} else {
			run_pure(&machine, opcode);
		}
	}
	*result = as_unsigned(&machine, pop(&machine));
	return !cursor->failed;
}
