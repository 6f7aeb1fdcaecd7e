#include "arch/registers.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

/* perf's order on x86: ax bx cx dx si di bp sp ip flags cs ss ds es fs gs r8 ... r15. */
static const struct register_layout x86_64_layout = {
	.machine = EM_X86_64,
	.word_size = 8,
	.pc = X86_64_RIP,
	.sp = X86_64_RSP,
	.fp = X86_64_RBP,
	.return_address = X86_64_RIP,
	.count = 17,
	.perf_number = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
};

static const struct register_layout i386_layout = {
	.machine = EM_386,
	.word_size = 4,
	.pc = I386_EIP,
	.sp = I386_ESP,
	.fp = I386_EBP,
	.return_address = I386_EIP,
	.count = 9,
	.perf_number = {0, 2, 3, 1, 7, 6, 4, 5, 8},
};

static const struct register_layout arm64_layout = {
	.machine = EM_AARCH64,
	.word_size = 8,
	.pc = ARM64_PC,
	.sp = ARM64_SP,
	.fp = ARM64_FP,
	.return_address = ARM64_LR,
	.count = 33,
	.perf_number = {0,  1,	2,  3,	4,  5,	6,  7,	8,  9,	10, 11, 12, 13, 14, 15, 16,
			17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
};

const struct register_layout *register_layout_find(const char *machine, bool is_32_bit)
{
	if (strcmp(machine, "x86_64") == 0)
		return is_32_bit ? &i386_layout : &x86_64_layout;
	if (strcmp(machine, "i686") == 0 || strcmp(machine, "i386") == 0)
		return &i386_layout;
	if (strcmp(machine, "aarch64") == 0 || strcmp(machine, "arm64") == 0)
		return is_32_bit ? NULL : &arm64_layout;
	return NULL;
}

void registers_from_perf(struct registers *registers, const struct register_layout *layout,
			 uint64_t mask, const uint64_t *values)
{
	const uint64_t *by_perf_number[64];
	for (uint64_t left = mask; left; left &= left - 1)
		by_perf_number[__builtin_ctzll(left)] = values++;
	uint64_t width = layout->word_size == 4 ? UINT32_MAX : UINT64_MAX;
	registers->known = 0;
	for (unsigned number = 0; number < layout->count; number++) {
		unsigned bit = layout->perf_number[number];
		bool known = mask >> bit & 1;
		registers->value[number] = known ? *by_perf_number[bit] & width : 0;
		registers->known |= (uint64_t)known << number;
	}
}
