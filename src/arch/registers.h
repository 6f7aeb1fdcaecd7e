/* The registers of the machines whose stacks Kiln unwinds, as DWARF and as perf number them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum dwarf_x86_64_register {
	X86_64_RAX = 0,
	X86_64_RDX = 1,
	X86_64_RCX = 2,
	X86_64_RBX = 3,
	X86_64_RSI = 4,
	X86_64_RDI = 5,
	X86_64_RBP = 6,
	X86_64_RSP = 7,
	X86_64_R8 = 8, /* to r15 in order */
	X86_64_RIP = 16,
};

enum dwarf_i386_register { I386_ESP = 4, I386_EBP = 5, I386_EIP = 8 };

/* x0 to x28 are 0 to 28. */
enum dwarf_arm64_register { ARM64_FP = 29, ARM64_LR, ARM64_SP, ARM64_PC };

enum { REGISTER_COUNT = 33 };

/* The value of perf_event_attr.sample_regs_user: every general register. */
#define REGISTER_MASK_X86_64 UINT64_C(0xff01ff)
#define REGISTER_MASK_ARM64 UINT64_C(0x1ffffffff)
#ifdef __aarch64__
#define REGISTER_MASK_NATIVE REGISTER_MASK_ARM64
#else
#define REGISTER_MASK_NATIVE REGISTER_MASK_X86_64
#endif

struct register_layout {
	uint16_t machine; /* EM_X86_64, EM_386 or EM_AARCH64 */
	uint8_t word_size;
	uint8_t pc, sp, fp;	/* DWARF numbers */
	uint8_t return_address; /* the same as `pc` unless calls use a link register */
	uint8_t count;
	uint8_t perf_number[REGISTER_COUNT]; /* by DWARF number */
};

/* By DWARF number. */
struct registers {
	uint64_t known; /* a bit for each */
	uint64_t value[REGISTER_COUNT];
};

/* For a process on a machine that `uname -m` calls `machine`. NULL if Kiln has none. */
const struct register_layout *register_layout_find(const char *machine, bool is_32_bit);

/* `values` has one item for each bit of `mask`, as in a perf sample. */
void registers_from_perf(struct registers *registers, const struct register_layout *layout,
			 uint64_t mask, const uint64_t *values);

static inline bool registers_have(const struct registers *registers, unsigned number)
{
	return number < REGISTER_COUNT && (registers->known >> number & 1);
}
