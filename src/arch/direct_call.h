/* Calls whose target is in the instruction, told without a decoder from the address they return to.
 */
#pragma once

#include "base/cursor.h"

#include <elf.h>

/* 0 for a machine whose calls are not known. */
static inline unsigned direct_call_size(uint16_t machine)
{
	return machine == EM_AARCH64 ? 4 : machine == EM_X86_64 || machine == EM_386 ? 5 : 0;
}

/* `code` starts direct_call_size bytes before `return_address`. */
static inline bool direct_call_target(uint16_t machine, struct bytes code, uint64_t return_address,
				      uint64_t *target)
{
	struct cursor cursor = cursor_over(code, G_BYTE_ORDER == G_BIG_ENDIAN);
	if (machine == EM_AARCH64) {
		uint32_t word = cursor_u32(&cursor);
		if (return_address % 4 || word >> 26 != 0x25) /* bl */
			return false;
		*target = return_address - 4 + (uint64_t)((int32_t)(word << 6) / 16);
		return true;
	}
	if (!direct_call_size(machine) || cursor_u8(&cursor) != 0xe8)
		return false;
	*target = return_address + (uint64_t)(int32_t)cursor_u32(&cursor);
	if (machine == EM_386)
		*target = (uint32_t)*target;
	return !cursor.failed;
}
