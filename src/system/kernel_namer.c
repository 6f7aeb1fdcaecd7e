#include "system/kernel_namer.h"

#include "base/cleanup.h"
#include "system/bpf_call.h"

enum { TEXT_SIZE = 640 }; /* a name of up to 512 bytes, two numbers and a module */

struct kernel_namer {
	int program, answer;
	char text[TEXT_SIZE];
	struct kernel_symbol symbol;
};

static int create_cell(uint32_t size, uint32_t flags)
{
	BPF_ATTR(attr);
	attr.map_type = BPF_MAP_TYPE_ARRAY;
	attr.key_size = sizeof(uint32_t);
	attr.value_size = size;
	attr.max_entries = 1;
	attr.map_flags = flags;
	return bpf_call(BPF_MAP_CREATE, &attr);
}

static bool access_cell(enum bpf_cmd command, int cell, void *value)
{
	const uint32_t key = 0;
	BPF_ATTR(attr);
	attr.map_fd = cell;
	attr.key = value ? (uintptr_t)&key : 0;
	attr.value = (uintptr_t)value;
	return cell >= 0 && bpf_call(command, &attr) == 0;
}

/* bpf_snprintf(answer, TEXT_SIZE, "%pS", &address, 8). Its format must be in a frozen map. */
static int load_program(int answer)
{
	char text[] = "%pS";
	AUTO_CLOSE int format = create_cell(sizeof text, BPF_F_RDONLY_PROG);
	if (answer < 0 || !access_cell(BPF_MAP_UPDATE_ELEM, format, text) ||
	    !access_cell(BPF_MAP_FREEZE, format, NULL))
		return -1;
	enum {
		LOAD_WIDE = BPF_LD | BPF_DW, /* of an immediate, which takes two slots */
		SET = BPF_ALU64 | BPF_MOV | BPF_K,
	};
	const struct bpf_insn code[] = {
		{BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0},
		{BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8},
		{LOAD_WIDE, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = answer},
		{0},
		{SET, BPF_REG_2, .imm = TEXT_SIZE},
		{LOAD_WIDE, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, .imm = format},
		{0},
		{BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10},
		{BPF_ALU64 | BPF_ADD, BPF_REG_4, .imm = -8},
		{SET, BPF_REG_5, .imm = 8},
		{BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
		{SET, BPF_REG_0, .imm = 0},
		{BPF_JMP | BPF_EXIT},
	};
	BPF_ATTR(attr);
	attr.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	attr.insns = (uintptr_t)code;
	attr.insn_cnt = G_N_ELEMENTS(code);
	attr.license = (uintptr_t)"Dual MIT/GPL";
	g_strlcpy(attr.prog_name, "kiln_namer", sizeof attr.prog_name);
	return bpf_call(BPF_PROG_LOAD, &attr);
}

struct kernel_namer *kernel_namer_create(void)
{
	struct kernel_namer *namer = g_new0(struct kernel_namer, 1);
	namer->answer = create_cell(TEXT_SIZE, 0);
	namer->program = load_program(namer->answer);
	if (namer->program < 0)
		g_clear_pointer(&namer, kernel_namer_destroy);
	return namer;
}

void kernel_namer_destroy(struct kernel_namer *namer)
{
	if (!namer)
		return;
	close_if_open(&namer->program);
	close_if_open(&namer->answer);
	g_free(namer);
}

/* The answer is "NAME+0xOFFSET/0xSIZE", then " [MODULE]" if it is in one; or else the number. */
const struct kernel_symbol *kernel_namer_find(struct kernel_namer *namer, uint64_t address)
{
	BPF_ATTR(attr);
	attr.test.prog_fd = namer->program;
	attr.test.ctx_in = (uintptr_t)&address;
	attr.test.ctx_size_in = sizeof address;
	if (bpf_call(BPF_PROG_TEST_RUN, &attr) != 0 ||
	    !access_cell(BPF_MAP_LOOKUP_ELEM, namer->answer, namer->text))
		return NULL;
	char *rest = namer->text;
	const char *name = strsep(&rest, "+");
	if (!rest)
		return NULL;
	namer->symbol = (struct kernel_symbol){address - strtoull(rest, NULL, 16), name,
					       strchr(rest, '['), 't'};
	return &namer->symbol;
}
