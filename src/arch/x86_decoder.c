/* x86-64, with Zydis. */
#include "arch/decoder.h"
#include "config.h"

#if HAVE_DISASSEMBLY
#include "base/dynlib.h"

#include <Zydis/Zydis.h>

#define FUNCTIONS(X) \
	X(ZydisDecoderInit) \
	X(ZydisDecoderDecodeFull) \
	X(ZydisFormatterInit) \
	X(ZydisFormatterSetProperty) \
	X(ZydisFormatterFormatInstruction)

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9 };

static const struct convention convention = {
	.register_count = 16,
	.stack_pointer = RSP,
	.frame_pointer = RBP,
	.results = {RAX, RDX},
	.arguments = {RDI, RSI, RDX, RCX, R8, R9},
	.argument_count = 6,
	.return_address_size = 8,
	.fuses_compare = true,
	.tls_below_pointer = true,
};

struct x86_decoder {
	struct decoder base;
	struct {
		FUNCTIONS(DYNLIB_MEMBER)
	} zydis;
	ZydisDecoder decoder;
	ZydisFormatter formatter;
};

struct decoded {
	ZydisDecodedInstruction head;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static uint8_t general_register(ZydisRegister name)
{
	static const uint8_t by_encoding[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI};
	unsigned encoding;
	if (name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15)
		encoding = name - ZYDIS_REGISTER_RAX;
	else if (name >= ZYDIS_REGISTER_EAX && name <= ZYDIS_REGISTER_R15D)
		encoding = name - ZYDIS_REGISTER_EAX;
	else if (name >= ZYDIS_REGISTER_AX && name <= ZYDIS_REGISTER_R15W)
		encoding = name - ZYDIS_REGISTER_AX;
	else if (name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_R15B)
		encoding = name - ZYDIS_REGISTER_AH;
	else if (name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_BL)
		encoding = name - ZYDIS_REGISTER_AL;
	else
		return NO_REGISTER;
	return encoding < 8 ? by_encoding[encoding] : encoding;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? general_register(operand->reg.value)
							    : NO_REGISTER;
}

static void read_sum(struct instruction *out, const ZydisDecodedOperandMem *memory)
{
	out->sum = (struct sum){.base = general_register(memory->base),
				.index = general_register(memory->index),
				.scale = memory->scale,
				.displacement = memory->disp.value};
	if (memory->base == ZYDIS_REGISTER_RIP) {
		out->sum.displacement = (int64_t)(out->address + out->size + memory->disp.value);
		out->sum.is_pc_relative = true;
	}
	if (memory->segment == ZYDIS_REGISTER_FS)
		out->sum.segment = SEGMENT_THREAD;
	else if (memory->segment == ZYDIS_REGISTER_GS)
		out->sum.segment = SEGMENT_CPU;
	/* The indexes of a gather are in a vector, so its address is unknown. */
	if (memory->type == ZYDIS_MEMOP_TYPE_VSIB)
		out->sum = instruction_blank(0, 0).sum;
}

static void read_operands(struct instruction *out, const struct decoded *in)
{
	bool is_flow = out->flow != FLOW_NEXT;
	for (unsigned i = 0; i < in->head.operand_count; i++) {
		const ZydisDecodedOperand *operand = &in->operands[i];
		bool writes = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		/* The return address that a call pushes and a return pops is left out. */
		if (is_flow && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			out->read |= register_bit(register_of(operand));
		if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operand->reg.value >= ZYDIS_REGISTER_ST0 &&
		    operand->reg.value <= ZYDIS_REGISTER_ZMM31)
			out->is_float = true;
		if (writes)
			out->written |= register_bit(register_of(operand));
		if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative)
			out->target = out->address + out->size + operand->imm.value.u;
		if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || out->memory)
			continue;
		read_sum(out, &operand->mem);
		if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
			continue;
		bool is_locked = in->head.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
				 in->head.mnemonic == ZYDIS_MNEMONIC_XCHG;
		out->memory = is_locked ? MEMORY_ATOMIC : writes ? MEMORY_STORE : MEMORY_LOAD;
		out->width = operand->size / 8;
		out->is_vector = out->width > 8;
	}
}

static void set_sum(struct instruction *out, uint8_t base, uint8_t index, int64_t scale,
		    int64_t displacement)
{
	out->operation = OP_SUM;
	out->sum = (struct sum){.base = base,
				.index = index,
				.scale = (int32_t)scale,
				.displacement = displacement};
}

/* The first operand is a general register of at least 32 bits, and none is memory. */
static void read_arithmetic(struct instruction *out, const struct decoded *in)
{
	const ZydisDecodedOperand *last = &in->operands[in->head.operand_count_visible - 1];
	uint8_t first = out->first, source = register_of(&in->operands[1]);
	bool is_constant = last->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	int64_t constant = is_constant ? last->imm.value.s : 0;
	if (in->head.operand_count_visible == 2 && !is_constant && source == NO_REGISTER &&
	    in->head.mnemonic != ZYDIS_MNEMONIC_LEA)
		return;
	switch (in->head.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		out->operation = OP_SUM;
		break;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVSXD:
		set_sum(out, source, NO_REGISTER, 0, constant);
		break;
	case ZYDIS_MNEMONIC_ADD:
		set_sum(out, first, source, 1, constant);
		break;
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_XOR:
		if (source == first)
			set_sum(out, NO_REGISTER, NO_REGISTER, 0, 0);
		else if (in->head.mnemonic == ZYDIS_MNEMONIC_SUB)
			set_sum(out, first, source, -1, -constant);
		break;
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		set_sum(out, first, NO_REGISTER, 0,
			in->head.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1);
		break;
	case ZYDIS_MNEMONIC_NEG:
		set_sum(out, NO_REGISTER, first, -1, 0);
		break;
	case ZYDIS_MNEMONIC_NOT:
		set_sum(out, NO_REGISTER, first, -1, -1);
		break;
	case ZYDIS_MNEMONIC_SHL:
		if (is_constant && constant >= 0 && constant < 31)
			set_sum(out, NO_REGISTER, first, 1 << constant, 0);
		break;
	case ZYDIS_MNEMONIC_IMUL:
		if (is_constant) {
			set_sum(out, NO_REGISTER, source, constant, 0);
		} else if (in->head.operand_count_visible == 2) {
			set_sum(out, NO_REGISTER, first, 1, 0);
			out->operation = OP_MULTIPLY;
			out->second = source;
		}
		break;
	case ZYDIS_MNEMONIC_AND:
		if (is_constant) {
			set_sum(out, first, NO_REGISTER, 0, constant);
			out->operation = OP_MASK;
		}
		break;
	case ZYDIS_MNEMONIC_XCHG:
		out->operation = OP_SWAP;
		out->second = source;
		break;
	default:
		if (in->head.meta.category == ZYDIS_CATEGORY_CMOV) {
			set_sum(out, first, source, 0, 0);
			out->operation = OP_SELECT;
		}
	}
}

static void read_transfer(struct instruction *out, const struct decoded *in)
{
	ZydisMnemonic mnemonic = in->head.mnemonic;
	bool is_move = mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX ||
		       mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_MOVSX;
	out->is_signed = mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_MOVSX;
	if (is_move && out->memory == MEMORY_STORE) {
		out->operation = OP_STORE;
		out->first = register_of(&in->operands[1]);
	} else if (mnemonic == ZYDIS_MNEMONIC_XCHG) {
		out->operation = OP_LOAD;
		out->first = register_of(&in->operands[out->first == NO_REGISTER]);
	} else if (mnemonic == ZYDIS_MNEMONIC_CMPXCHG) {
		out->operation = OP_LOAD;
		out->first = RAX;
	} else if (out->first == NO_REGISTER) {
		return;
	} else if (is_move) {
		out->operation = OP_LOAD;
	} else if (mnemonic == ZYDIS_MNEMONIC_ADD) {
		out->operation = OP_LOAD_ADD;
	} else if (mnemonic == ZYDIS_MNEMONIC_AND) {
		out->operation = OP_LOAD_MASK;
	} else if (mnemonic == ZYDIS_MNEMONIC_IMUL && in->head.operand_count_visible == 3) {
		out->operation = OP_LOAD_SCALE;
		out->factor = (int32_t)in->operands[2].imm.value.s;
	} else if (in->head.meta.category == ZYDIS_CATEGORY_CMOV) {
		out->operation = OP_LOAD_MAYBE;
	}
}

static void read_stack_transfer(struct instruction *out, bool is_push)
{
	if (out->first == NO_REGISTER && out->sum.base != RSP) {
		/* Of its two accesses, the one that is not on the stack is described. */
		out->operation = OP_OTHER;
		return;
	}
	out->operation = is_push ? OP_STORE : OP_LOAD;
	out->step = is_push ? -8 : 8;
	if (out->memory == (is_push ? MEMORY_STORE : MEMORY_LOAD))
		out->sum.displacement = is_push ? -8 : 0;
	else
		out->operation = OP_OTHER;
}

/* Shifts and masks of any width, which is how bit-fields are reached. */
static void read_bits(struct instruction *out, const struct decoded *in)
{
	ZydisMnemonic mnemonic = in->head.mnemonic;
	const ZydisDecodedOperand *source = &in->operands[1];
	bool is_constant = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
	uint64_t constant = source->imm.value.u;
	uint64_t all = UINT64_MAX >> (64 - CLAMP(in->operands[is_constant ? 0 : 1].size, 1, 64));
	ZydisRegister name = in->operands[is_constant ? 0 : 1].reg.value;
	int high = !out->memory && name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH ? 8 : 0;
	if (is_constant && (mnemonic == ZYDIS_MNEMONIC_TEST || mnemonic == ZYDIS_MNEMONIC_OR ||
			    mnemonic == ZYDIS_MNEMONIC_XOR))
		out->bits = (constant & all) << high;
	else if (is_constant && mnemonic == ZYDIS_MNEMONIC_AND && (out->memory || all < UINT32_MAX))
		out->bits = (~constant & all) << high;
	if (out->memory || out->first == NO_REGISTER || out->operation != OP_OTHER)
		return;
	bool is_right = mnemonic == ZYDIS_MNEMONIC_SHR || mnemonic == ZYDIS_MNEMONIC_SAR;
	if (is_constant && (is_right || mnemonic == ZYDIS_MNEMONIC_SHL) && constant < 64)
		set_sum(out, out->first, NO_REGISTER, is_right ? -(int)constant : (int)constant,
			(int64_t)(is_right ? all >> constant : all));
	else if (is_constant && mnemonic == ZYDIS_MNEMONIC_AND && !high)
		set_sum(out, out->first, NO_REGISTER, 0, (int64_t)(constant & all));
	else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX)
		set_sum(out, register_of(source), NO_REGISTER, -high, (int64_t)all);
	else
		return;
	out->operation = out->sum.scale ? OP_EXTRACT : OP_MASK;
}

static enum flow flow_of(const ZydisDecodedInstruction *head)
{
	switch (head->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_STOP;
	default:
		return head->mnemonic == ZYDIS_MNEMONIC_UD2 || head->mnemonic == ZYDIS_MNEMONIC_INT3
			       ? FLOW_STOP
			       : FLOW_NEXT;
	}
}

static bool decode_raw(struct x86_decoder *x86, struct bytes code, struct decoded *in)
{
	return ZYAN_SUCCESS(x86->zydis.ZydisDecoderDecodeFull(&x86->decoder, code.data, code.size,
							      &in->head, in->operands));
}

static struct instruction decode(struct decoder *decoder, struct bytes code, uint64_t address)
{
	struct decoded in;
	struct instruction out = instruction_blank(address, 1);
	if (!decode_raw((struct x86_decoder *)decoder, code, &in)) {
		out.flow = FLOW_STOP;
		return out;
	}
	out.size = in.head.length;
	ZydisMnemonic mnemonic = in.head.mnemonic;
	if (mnemonic == ZYDIS_MNEMONIC_NOP) {
		out.operation = OP_NOP;
		return out;
	}
	out.flow = flow_of(&in.head);
	read_operands(&out, &in);
	if (in.head.operand_count_visible)
		out.first = register_of(&in.operands[0]);
	out.is_narrow = in.head.operand_width < 64;
	out.is_repeated = in.head.attributes &
			  (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
	if (out.is_repeated || in.head.meta.category == ZYDIS_CATEGORY_PREFETCH) {
		out.is_vector = true;
		out.width = 1;
	}

	if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST) {
		out.operation = OP_COMPARE;
		if (mnemonic == ZYDIS_MNEMONIC_CMP && !out.memory &&
		    in.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
			out.sum.displacement = in.operands[1].imm.value.s;
		else
			out.first = NO_REGISTER;
	} else if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP) {
		read_stack_transfer(&out, mnemonic == ZYDIS_MNEMONIC_PUSH);
	} else if (mnemonic == ZYDIS_MNEMONIC_CDQE) {
		out.first = RAX;
		set_sum(&out, RAX, NO_REGISTER, 0, 0);
	} else if (out.memory) {
		read_transfer(&out, &in);
	} else if (out.first != NO_REGISTER && in.operands[0].size >= 32) {
		if (in.head.operand_count_visible == 1)
			in.operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
		read_arithmetic(&out, &in);
	}
	if (in.head.operand_count_visible == 2)
		read_bits(&out, &in);
	return out;
}

static void format(struct decoder *decoder, struct bytes code, uint64_t address, GString *out)
{
	struct x86_decoder *x86 = (struct x86_decoder *)decoder;
	struct decoded in;
	char text[256];
	if (decode_raw(x86, code, &in) &&
	    ZYAN_SUCCESS(x86->zydis.ZydisFormatterFormatInstruction(
		    &x86->formatter, &in.head, in.operands, in.head.operand_count_visible, text,
		    sizeof text, address, NULL)))
		g_string_append(out, text);
	else
		g_string_append_printf(out, ".byte 0x%02x", code.data[0]);
}

static void destroy(struct decoder *decoder)
{
	g_free(decoder);
}

struct kiln_error *x86_decoder_create(struct decoder **decoder)
{
	static const char *const names[] = {FUNCTIONS(DYNLIB_NAME) NULL};
	static const ZydisFormatterProperty turned_off[] = {
		ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
		ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_FORMATTER_PROP_IMM_PADDING};
	g_autofree struct x86_decoder *x86 = g_new0(struct x86_decoder, 1);
	g_autofree char *soname =
		g_strdup_printf("libZydis.so.%u.%u", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
				ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	TRY(dynlib_load(soname, names, &x86->zydis));
	x86->zydis.ZydisDecoderInit(&x86->decoder, ZYDIS_MACHINE_MODE_LONG_64,
				    ZYDIS_STACK_WIDTH_64);
	x86->zydis.ZydisFormatterInit(&x86->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < G_N_ELEMENTS(turned_off); i++)
		x86->zydis.ZydisFormatterSetProperty(&x86->formatter, turned_off[i], 0);
	x86->base = (struct decoder){&convention, decode, format, destroy};
	*decoder = &((struct x86_decoder *)g_steal_pointer(&x86))->base;
	return NULL;
}
#endif
