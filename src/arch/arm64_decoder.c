/*
 * arm64, with Capstone. Its access flags are not used: version 4 says that comparisons write their
 * first operand, gives no width for an access, and lacks the atomics of Armv8.1. What loads and
 * stores do is therefore read from their encoding, which is regular.
 */
#include "arch/decoder.h"
#include "config.h"

#if HAVE_DISASSEMBLY
#include "base/cursor.h"
#include "base/dynlib.h"

#include <capstone/capstone.h>

#define FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter)

enum { FRAME_POINTER = 29, LINK_REGISTER = 30, STACK_POINTER = 31 };

/* mrs Xt, tpidr_el0 */
#define READ_THREAD_POINTER 0xd53bd040U

static const struct convention convention = {
	.register_count = 32,
	.stack_pointer = STACK_POINTER,
	.frame_pointer = FRAME_POINTER,
	.results = {0, 1},
	.arguments = {0, 1, 2, 3, 4, 5, 6, 7},
	.argument_count = 8,
};

struct arm64_decoder {
	struct decoder base;
	struct {
		FUNCTIONS(DYNLIB_MEMBER)
	} capstone;
	csh handle;
	cs_insn *decoded;
};

static uint32_t bits(uint32_t word, unsigned low, unsigned count)
{
	return word >> low & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, unsigned low, unsigned count)
{
	return (int32_t)(word << (32 - low - count)) >> (32 - count);
}

/* As data, register 31 is zero. */
static uint8_t data_register(uint32_t word, unsigned low)
{
	return bits(word, low, 5) == 31 ? NO_REGISTER : bits(word, low, 5);
}

static void set_access(struct instruction *out, bool is_load, unsigned width)
{
	out->operation = is_load ? OP_LOAD : OP_STORE;
	out->memory = is_load ? MEMORY_LOAD : MEMORY_STORE;
	out->width = width;
}

/* Both pairs and single registers have 1 for a post-index and 3 for a pre-index. */
static void set_offset(struct instruction *out, unsigned mode, int32_t offset)
{
	out->sum.displacement = mode == 1 ? 0 : offset;
	out->step = mode & 1 ? offset : 0;
}

static void read_exclusive(struct instruction *out, uint32_t word)
{
	bool is_ordered = bits(word, 23, 1), is_pair = bits(word, 21, 1);
	set_access(out, bits(word, 22, 1), 1U << bits(word, 30, 2));
	if (is_ordered && !is_pair)
		return;
	out->memory = MEMORY_ATOMIC;
	if (is_pair && (is_ordered || !bits(word, 31, 1))) { /* cas, casp */
		out->operation = OP_LOAD;
		out->first = data_register(word, 16);
		if (!is_ordered) {
			out->width *= 8;
			out->second = out->first + 1;
		}
		return;
	}
	if (is_pair) {
		out->width *= 2;
		out->second = data_register(word, 10);
	}
	if (out->operation == OP_STORE)
		out->written = register_bit(data_register(word, 16));
}

static void read_single(struct instruction *out, uint32_t word, bool is_simd)
{
	unsigned shift = bits(word, 30, 2), opc = bits(word, 22, 2), mode = bits(word, 10, 2);
	if (is_simd && opc & 2)
		shift = 4;
	set_access(out, is_simd ? opc & 1 : opc != 0, 1U << shift);
	out->is_signed = !is_simd && opc & 2;
	if (bits(word, 24, 1)) {
		out->sum.displacement = bits(word, 10, 12) << shift;
	} else if (!bits(word, 21, 1)) {
		set_offset(out, mode, signed_bits(word, 12, 9));
	} else if (mode == 2) {
		out->sum.index = data_register(word, 16);
		out->sum.scale = bits(word, 12, 1) ? 1 << shift : 1;
	} else { /* an atomic operation, ldapr, or a load through a signed pointer */
		out->operation = OP_LOAD;
		out->memory = mode || bits(word, 12, 4) == 12 ? MEMORY_LOAD : MEMORY_ATOMIC;
		out->is_signed = false;
		if (mode)
			out->sum.base = NO_REGISTER;
	}
	if (out->is_signed && shift == 3) { /* prfm */
		out->first = NO_REGISTER;
		out->width = 1;
		out->is_vector = true;
	}
}

/* ld1 to ld4 and their stores, of whole vectors or of one lane. */
static void read_structure(struct instruction *out, uint32_t word)
{
	static const uint8_t vectors[16] = {4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
	unsigned width = vectors[bits(word, 12, 4)] * (bits(word, 30, 1) ? 16 : 8);
	if (bits(word, 24, 1)) {
		unsigned shift = bits(word, 14, 2);
		if (shift >= 2)
			shift = shift == 3 ? bits(word, 10, 2) : 2 + bits(word, 10, 1);
		width = ((bits(word, 13, 1) << 1 | bits(word, 21, 1)) + 1) << shift;
	}
	set_access(out, bits(word, 22, 1), width);
	if (bits(word, 23, 1) && bits(word, 16, 5) == 31)
		out->step = (int32_t)width;
	else if (bits(word, 23, 1))
		out->written = register_bit(out->sum.base);
}

static void read_transfer(struct instruction *out, uint32_t word)
{
	bool is_simd = bits(word, 26, 1);
	unsigned opc = bits(word, 30, 2), group = bits(word, 28, 2);
	out->first = data_register(word, 0);
	out->sum.base = bits(word, 5, 5);
	if (group == 0 && is_simd) {
		read_structure(out, word);
	} else if (group == 0) {
		read_exclusive(out, word);
	} else if (group == 1 && bits(word, 24, 1)) { /* ldapur, stlur */
		set_access(out, bits(word, 22, 2), 1U << opc);
		out->sum.displacement = signed_bits(word, 12, 9);
	} else if (group == 1) {
		set_access(out, true, is_simd ? 4U << opc : opc == 1 ? 8 : 4);
		out->sum.base = NO_REGISTER;
		out->sum.displacement = (int64_t)(out->address + signed_bits(word, 5, 19) * 4L);
		out->sum.is_pc_relative = true;
	} else if (group == 2) {
		int each = is_simd ? 4 << opc : opc & 2 ? 8 : 4;
		set_access(out, bits(word, 22, 1), 2 * each);
		set_offset(out, bits(word, 23, 2), signed_bits(word, 15, 7) * each);
		out->second = data_register(word, 10);
		out->is_vector = true;
	} else {
		read_single(out, word, is_simd);
	}
	if (is_simd)
		out->first = out->second = NO_REGISTER;
	out->is_vector |= out->width > 8;
	out->is_float = is_simd;
	if (out->operation == OP_STORE)
		out->read = register_bit(out->first) | register_bit(out->second);
	if (out->operation == OP_LOAD)
		out->written |= register_bit(out->first) | register_bit(out->second);
	if (out->step)
		out->written |= register_bit(out->sum.base);
}

static uint8_t register_of(const cs_arm64_op *operand)
{
	unsigned name = operand->type == ARM64_OP_REG ? operand->reg : ARM64_REG_INVALID;
	if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
		return name - ARM64_REG_X0;
	if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
		return name - ARM64_REG_W0;
	if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
		return name == ARM64_REG_X29 ? FRAME_POINTER : LINK_REGISTER;
	return name == ARM64_REG_SP ? STACK_POINTER : NO_REGISTER;
}

static int64_t constant_of(const cs_arm64_op *operand)
{
	return (int64_t)((uint64_t)operand->imm << operand->shift.value);
}

/* first = base + sign * operand, where the operand is a constant or a shifted register. */
static void set_sum(struct instruction *out, uint8_t base, int sign, const cs_arm64_op *operand)
{
	bool is_left = !operand->shift.type || operand->shift.type == ARM64_SFT_LSL;
	out->sum.base = base;
	if (operand->type == ARM64_OP_IMM) {
		out->sum.displacement = sign * constant_of(operand);
	} else if (is_left && operand->shift.value < 31) {
		out->sum.index = register_of(operand);
		out->sum.scale = sign * (1 << operand->shift.value);
		out->is_signed = operand->ext >= ARM64_EXT_SXTB;
	} else {
		return;
	}
	out->operation = OP_SUM;
}

static void read_arithmetic(struct instruction *out, const cs_insn *in, uint32_t word)
{
	const cs_arm64_op *operands = in->detail->arm64.operands;
	uint8_t source = register_of(&operands[1]);
	bool has_constant = operands[2].type == ARM64_OP_IMM;
	switch (in->id) {
	case ARM64_INS_ADR:
	case ARM64_INS_ADRP:
		out->sum.is_pc_relative = true;
		out->is_narrow = false;
		set_sum(out, NO_REGISTER, 1, &operands[1]);
		break;
	case ARM64_INS_MOV:
	case ARM64_INS_MOVZ:
	case ARM64_INS_SXTW:
	case ARM64_INS_UXTW:
		if (source != NO_REGISTER || !bits(word, 26, 1))
			set_sum(out, NO_REGISTER, 1, &operands[1]);
		break;
	case ARM64_INS_MOVN:
		set_sum(out, NO_REGISTER, 1, &operands[1]);
		out->sum.displacement = ~out->sum.displacement;
		break;
	case ARM64_INS_MOVK: /* compilers use it to fill in bits that are zero */
		set_sum(out, out->first, 1, &operands[1]);
		break;
	case ARM64_INS_ORR:
		if (source == NO_REGISTER)
			set_sum(out, NO_REGISTER, 1, &operands[2]);
		break;
	case ARM64_INS_NEG:
		set_sum(out, NO_REGISTER, -1, &operands[1]);
		break;
	case ARM64_INS_ADD:
	case ARM64_INS_SUB:
		set_sum(out, source, in->id == ARM64_INS_ADD ? 1 : -1, &operands[2]);
		break;
	case ARM64_INS_LSL:
	case ARM64_INS_SBFIZ:
	case ARM64_INS_UBFIZ:
		if (has_constant && operands[2].imm < 31) {
			set_sum(out, NO_REGISTER, 1 << operands[2].imm, &operands[1]);
			out->is_narrow = true;
		}
		break;
	case ARM64_INS_AND:
		if (has_constant) {
			set_sum(out, source, 1, &operands[2]);
			out->operation = OP_MASK;
		}
		break;
	case ARM64_INS_CSEL:
		out->operation = OP_SELECT;
		out->sum.base = source;
		out->sum.index = register_of(&operands[2]);
		break;
	default:
		/* madd and msub, and their widening forms; mul is madd of zero */
		if (bits(word, 24, 7) == 0x1b && !bits(word, 22, 1)) {
			out->operation = OP_MULTIPLY;
			out->sum.base = data_register(word, 10);
			out->sum.index = data_register(word, 5);
			out->sum.scale = bits(word, 15, 1) ? -1 : 1;
			out->second = data_register(word, 16);
		}
	}
}

/* Shifts and masks, which is how bit-fields are reached. */
static void read_bits(struct instruction *out, const cs_insn *in, uint32_t word)
{
	const cs_arm64 *detail = &in->detail->arm64;
	for (int i = out->written ? 1 : 0; i < detail->op_count; i++)
		out->read |= register_bit(register_of(&detail->operands[i]));
	if (bits(word, 23, 6) == 0x24 && in->id != ARM64_INS_AND) /* tst, orr and eor */
		out->bits = detail->operands[MAX(detail->op_count, 1) - 1].imm;
	if (bits(word, 23, 6) != 0x26 || out->operation != OP_OTHER)
		return;
	/* A bit-field move takes the bits from `low` to `top`, or moves those up to `top` left. */
	int low = (int)bits(word, 16, 6), top = (int)bits(word, 10, 6);
	int shift = top >= low ? -low : ((out->is_narrow ? 32 : 64) - low) & 63;
	uint64_t source = UINT64_MAX >> (63 - top);
	uint64_t result = shift < 0 ? source >> -shift : source << shift;
	if (bits(word, 29, 2) == 1) {
		out->bits = result;
		return;
	}
	out->operation = OP_EXTRACT;
	out->sum.base = data_register(word, 5);
	out->sum.scale = shift;
	out->sum.displacement = (int64_t)result;
}

static void read_flow(struct instruction *out, uint32_t word)
{
	int64_t words = 0;
	if (bits(word, 26, 5) == 0x05) {
		out->flow = bits(word, 31, 1) ? FLOW_CALL : FLOW_JUMP;
		words = signed_bits(word, 0, 26);
	} else if (bits(word, 24, 8) == 0x54 || bits(word, 26, 5) == 0x0d) {
		out->flow = FLOW_BRANCH;
		words = signed_bits(word, 5, bits(word, 25, 1) ? 14 : 19);
		if (bits(word, 29, 1))
			out->read = register_bit(data_register(word, 0));
		if (bits(word, 25, 1)) /* tbz, tbnz */
			out->bits = UINT64_C(1) << (bits(word, 31, 1) << 5 | bits(word, 19, 5));
	} else if (bits(word, 25, 7) == 0x6b) { /* with or without pointer authentication */
		unsigned opc = bits(word, 21, 3);
		out->flow = opc == 0 ? FLOW_JUMP : opc == 1 ? FLOW_CALL : FLOW_STOP;
		out->first = data_register(word, 5);
		return;
	} else {
		if (bits(word, 21, 11) == 0x6a1 || word >> 16 == 0) /* brk, udf */
			out->flow = FLOW_STOP;
		return;
	}
	out->target = out->address + words * 4;
}

static bool decode_raw(struct arm64_decoder *arm64, struct bytes code, uint64_t address)
{
	return arm64->capstone.cs_disasm_iter(arm64->handle, &code.data, &code.size, &address,
					      arm64->decoded);
}

static uint32_t word_of(struct bytes code)
{
	struct cursor cursor = cursor_over(code, G_BYTE_ORDER == G_BIG_ENDIAN);
	return cursor_u32(&cursor);
}

static bool is_transfer(uint32_t word)
{
	return bits(word, 27, 1) && !bits(word, 25, 1);
}

static struct instruction decode(struct decoder *decoder, struct bytes code, uint64_t address)
{
	struct arm64_decoder *arm64 = (struct arm64_decoder *)decoder;
	struct instruction out = instruction_blank(address, MIN(code.size, 4));
	uint32_t word = word_of(code);
	read_flow(&out, word);
	if (out.flow != FLOW_NEXT)
		return out;
	if (is_transfer(word)) {
		read_transfer(&out, word);
		return out;
	}
	if (!decode_raw(arm64, code, address)) {
		/* A newer instruction, such as one of SVE, may write its first operand. */
		out.written = register_bit(data_register(word, 0));
		return out;
	}
	const cs_insn *in = arm64->decoded;
	const cs_arm64_op *operands = in->detail->arm64.operands;
	out.first = register_of(&operands[0]);
	out.is_narrow = !bits(word, 31, 1);
	if (in->id == ARM64_INS_NOP) {
		out.operation = OP_NOP;
	} else if (in->id == ARM64_INS_CMP && operands[1].type == ARM64_OP_IMM) {
		out.operation = OP_COMPARE;
		out.sum.displacement = constant_of(&operands[1]);
	} else if (in->id == ARM64_INS_CMP || in->id == ARM64_INS_CMN || in->id == ARM64_INS_TST ||
		   in->id == ARM64_INS_CCMP || in->id == ARM64_INS_CCMN) {
		out.operation = OP_COMPARE;
		out.first = NO_REGISTER;
	} else if (out.first != NO_REGISTER) {
		out.written = register_bit(out.first);
		read_arithmetic(&out, in, word);
		if ((word & ~31U) == READ_THREAD_POINTER) {
			out.operation = OP_SUM;
			out.sum.segment = SEGMENT_THREAD;
		}
	}
	read_bits(&out, in, word);
	return out;
}

/* The atomics of Armv8.1 and ldapr, for a Capstone that lacks them. */
static bool format_atomic(uint32_t word, GString *out)
{
	static const char *const names[16] = {"ldadd",	"ldclr",       "ldeor",	 "ldset",
					      "ldsmax", "ldsmin",      "ldumax", "ldumin",
					      "swp",	[12] = "ldapr"};
	bool is_cas = (word & 0x3fa07c00) == 0x08a07c00;
	const char *name = is_cas ? "cas" : names[bits(word, 12, 4)];
	if (!name || (!is_cas && (word & 0x3f200c00) != 0x38200000))
		return false;
	unsigned size = bits(word, 30, 2);
	bool is_load = !is_cas && bits(word, 12, 4) == 12;
	g_string_append_printf(out, "%s%s%s%s ", name,
			       !is_load && bits(word, is_cas ? 22 : 23, 1) ? "a" : "",
			       bits(word, is_cas ? 15 : 22, 1) ? "l" : "",
			       (const char *[]){"b", "h", "", ""}[size]);
	for (int low = is_load ? 0 : 16; low >= 0; low -= 16)
		g_string_append_printf(out, bits(word, low, 5) == 31 ? "%czr, " : "%c%u, ",
				       size == 3 ? 'x' : 'w', bits(word, low, 5));
	g_string_append_printf(out, bits(word, 5, 5) == 31 ? "[sp]" : "[x%u]", bits(word, 5, 5));
	return true;
}

static void format(struct decoder *decoder, struct bytes code, uint64_t address, GString *out)
{
	struct arm64_decoder *arm64 = (struct arm64_decoder *)decoder;
	if (decode_raw(arm64, code, address))
		g_string_append_printf(out, "%s%s%s", arm64->decoded->mnemonic,
				       *arm64->decoded->op_str ? " " : "", arm64->decoded->op_str);
	else if (!format_atomic(word_of(code), out))
		g_string_append_printf(out, ".inst 0x%08x", word_of(code));
}

static void destroy(struct decoder *decoder)
{
	struct arm64_decoder *arm64 = (struct arm64_decoder *)decoder;
	arm64->capstone.cs_free(arm64->decoded, 1);
	arm64->capstone.cs_close(&arm64->handle);
	g_free(arm64);
}

struct kiln_error *arm64_decoder_create(struct decoder **decoder)
{
	static const char *const names[] = {FUNCTIONS(DYNLIB_NAME) NULL};
	g_autofree struct arm64_decoder *arm64 = g_new0(struct arm64_decoder, 1);
	TRY(dynlib_load("libcapstone.so." G_STRINGIFY(CS_API_MAJOR), names, &arm64->capstone));
	if (arm64->capstone.cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &arm64->handle) != CS_ERR_OK)
		return error_new(KILN_ERROR_UNSUPPORTED, "this Capstone was built without arm64");
	arm64->capstone.cs_option(arm64->handle, CS_OPT_DETAIL, CS_OPT_ON);
	arm64->decoded = arm64->capstone.cs_malloc(arm64->handle);
	arm64->base = (struct decoder){&convention, decode, format, destroy};
	*decoder = &((struct arm64_decoder *)g_steal_pointer(&arm64))->base;
	return NULL;
}
#endif
