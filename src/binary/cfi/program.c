/* The instructions that build the rows of an entry: DWARF 5, section 6.4.2. */
#include "binary/cfi/entry.h"

#include <dwarf.h>
#include <elf.h>

enum { MAX_REMEMBERED_ROWS = 16, NEGATE_RA_STATE_WITH_PC = 0x2c };

struct program {
	const struct frame_section *frames;
	const struct cie *cie;
	struct cursor cursor;
	uint64_t location;
	struct cfi_row row, initial, remembered[MAX_REMEMBERED_ROWS];
	unsigned remembered_count;
	/* Apart from the offset, which assembly that goes back to a register expects to last. */
	int32_t cfa_expression, remembered_expressions[MAX_REMEMBERED_ROWS];
};

static int32_t narrow(struct program *program, uint64_t value)
{
	if ((int64_t)value != (int32_t)value)
		cursor_fail(&program->cursor);
	return (int32_t)value;
}

static uint64_t read_factored(struct program *program, bool is_signed)
{
	return cursor_leb(&program->cursor, is_signed) * (uint64_t)program->cie->data_alignment;
}

/* Returns the offset of the expression's length. */
static uint64_t skip_expression(struct program *program)
{
	uint64_t offset = cursor_offset(&program->cursor);
	cursor_skip(&program->cursor, cursor_uleb(&program->cursor));
	program->row.section = program->frames->section.bytes;
	return offset;
}

static void set_rule(struct program *program, uint64_t number, enum cfi_rule_kind kind,
		     uint64_t value)
{
	if (number < CFI_REGISTERS)
		program->row.rules[number] = (struct cfi_rule){kind, narrow(program, value)};
}

static void restore_rule(struct program *program, uint64_t number)
{
	if (number < CFI_REGISTERS)
		program->row.rules[number] = program->initial.rules[number];
}

/* The instructions whose first operand is the register that they are about. */
static bool run_register_instruction(struct program *program, uint8_t opcode)
{
	struct cursor *cursor = &program->cursor;
	uint64_t number = cursor_uleb(cursor);
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set_rule(program, number, CFI_AT_OFFSET,
			 read_factored(program, opcode == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set_rule(program, number, CFI_AT_OFFSET, -read_factored(program, false));
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set_rule(program, number, CFI_IS_OFFSET,
			 read_factored(program, opcode == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore_rule(program, number);
		return true;
	case DW_CFA_undefined:
		set_rule(program, number, CFI_UNDEFINED, 0);
		return true;
	case DW_CFA_same_value:
		set_rule(program, number, CFI_SAME, 0);
		return true;
	case DW_CFA_register:
		set_rule(program, number, CFI_IN_REGISTER, cursor_uleb(cursor));
		return true;
	case DW_CFA_expression:
		set_rule(program, number, CFI_AT_EXPRESSION, skip_expression(program));
		return true;
	case DW_CFA_val_expression:
		set_rule(program, number, CFI_IS_EXPRESSION, skip_expression(program));
		return true;
	default:
		return false;
	}
}

static void read_cfa_register(struct program *program)
{
	uint64_t number = cursor_uleb(&program->cursor);
	program->row.cfa_register = (uint8_t)MIN(number, CFI_REGISTERS);
	program->row.cfa_is_expression = false;
}

static bool run_instruction(struct program *program)
{
	struct cursor *cursor = &program->cursor;
	struct cfi_row *row = &program->row;
	uint8_t opcode = cursor_u8(cursor), operand = opcode & 0x3f;
	switch (opcode & 0xc0 ? opcode & 0xc0 : opcode) {
	case DW_CFA_advance_loc:
		program->location += operand * program->cie->code_alignment;
		return true;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		program->location += cursor_uint(cursor, 1U << (opcode - DW_CFA_advance_loc1)) *
				     program->cie->code_alignment;
		return true;
	case DW_CFA_set_loc:
		program->location =
			cfi_read_pointer(program->frames, cursor, program->cie->pointer_encoding);
		return true;
	case DW_CFA_offset:
		set_rule(program, operand, CFI_AT_OFFSET, read_factored(program, false));
		return true;
	case DW_CFA_restore:
		restore_rule(program, operand);
		return true;
	case DW_CFA_def_cfa:
		read_cfa_register(program);
		row->cfa_offset = narrow(program, cursor_uleb(cursor));
		return true;
	case DW_CFA_def_cfa_sf:
		read_cfa_register(program);
		row->cfa_offset = narrow(program, read_factored(program, true));
		return true;
	case DW_CFA_def_cfa_register:
		read_cfa_register(program);
		return true;
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = narrow(program, cursor_uleb(cursor));
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = narrow(program, read_factored(program, true));
		return true;
	case DW_CFA_def_cfa_expression:
		program->cfa_expression = narrow(program, skip_expression(program));
		row->cfa_is_expression = true;
		return true;
	case DW_CFA_remember_state:
		if (program->remembered_count == MAX_REMEMBERED_ROWS)
			return false;
		program->remembered_expressions[program->remembered_count] =
			program->cfa_expression;
		program->remembered[program->remembered_count++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!program->remembered_count)
			return false;
		*row = program->remembered[--program->remembered_count];
		program->cfa_expression =
			program->remembered_expressions[program->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(cursor);
		return true;
	case DW_CFA_nop:
		return true;
	/* These say whether the return address is signed. The unwinder strips it either way. */
	case DW_CFA_AARCH64_negate_ra_state:
	case NEGATE_RA_STATE_WITH_PC:
		return program->frames->machine == EM_AARCH64;
	default:
		return run_register_instruction(program, opcode);
	}
}

static bool run_until(struct program *program, struct cursor instructions, uint64_t address)
{
	program->cursor = instructions;
	while (cursor_left(&program->cursor) && program->location <= address)
		if (!run_instruction(program))
			return false;
	return !program->cursor.failed;
}

bool cfi_run(const struct frame_section *frames, const struct fde *fde, uint64_t address,
	     struct cfi_row *row)
{
	if (fde->cie.return_address >= CFI_REGISTERS)
		return false;
	struct program program; /* not cleared, as `remembered` is large and rarely used */
	program.frames = frames;
	program.cie = &fde->cie;
	program.location = fde->start;
	program.remembered_count = 0;
	program.cfa_expression = 0;
	program.row = program.initial = (struct cfi_row){
		.cfa_register = CFI_REGISTERS,
		.signal_frame = fde->cie.signal_frame,
		.return_address = (uint8_t)fde->cie.return_address,
	};
	if (!run_until(&program, fde->cie.instructions, address))
		return false;
	program.initial = program.row;
	if (!run_until(&program, fde->instructions, address))
		return false;
	*row = program.row;
	if (row->cfa_is_expression)
		row->cfa_offset = program.cfa_expression;
	return row->cfa_is_expression || row->cfa_register < CFI_REGISTERS;
}

struct bytes cfi_row_expression(const struct cfi_row *row, int32_t value)
{
	struct cursor cursor = cursor_over(row->section, false);
	cursor_seek(&cursor, (uint64_t)value);
	return cursor_bytes(&cursor, cursor_uleb(&cursor));
}
