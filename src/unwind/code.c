#include "unwind/code.h"

#include "arch/direct_call.h"
#include "base/cursor.h"
#include "binary/cfi/cfi.h"

#include <elf.h>

struct code_page {
	uint64_t address;
	uint32_t process, version;
	bool readable, is_lost; /* is_lost: the last read failed */
	uint8_t bytes[CODE_PAGE_SIZE];
};

void code_reader_deinit(struct code_reader *code)
{
	g_free(code->pages);
	g_free(code->fits);
	decoder_destroy(code->decoder);
}

static struct code_page *page_slot(struct code_reader *code, uint64_t address)
{
	if (!code->pages)
		code->pages = g_new0(struct code_page, CODE_PAGES);
	return &code->pages[address / CODE_PAGE_SIZE % CODE_PAGES];
}

void code_forget(struct code_reader *code, uint64_t address)
{
	for (uint64_t next = 0; next <= CODE_PAGE_SIZE && code->pages; next += CODE_PAGE_SIZE)
		if (!page_slot(code, address + next)->is_lost)
			page_slot(code, address + next)->version = 0;
}

static struct bytes rest_of_page(struct code_reader *code, uint64_t address)
{
	const struct unwind_target *target = code->target;
	struct code_page *page = page_slot(code, address);
	size_t offset = address % CODE_PAGE_SIZE;
	if (page->address != address - offset || page->version != target->version) {
		/* The last samples of a process are unwound after it has gone, by what was read
		 * before. */
		uint8_t bytes[CODE_PAGE_SIZE];
		page->readable &=
			page->address == address - offset && page->process == target->process;
		page->address = address - offset;
		page->process = target->process;
		page->version = target->version;
		page->is_lost =
			!target->read_code(target->context, page->address, bytes, sizeof bytes);
		page->readable |= !page->is_lost;
		if (!page->is_lost)
			memcpy(page->bytes, bytes, sizeof bytes);
	}
	return page->readable ? (struct bytes){page->bytes + offset, CODE_PAGE_SIZE - offset}
			      : (struct bytes){0};
}

struct bytes code_bytes(struct code_reader *code, uint64_t address)
{
	struct code_region region;
	if (!code_find(code, address, &region))
		return (struct bytes){0};
	if (region.binary)
		return binary_bytes_at(region.binary, address - region.bias);
	if (!region.generated || !code->target->read_code)
		return (struct bytes){0};
	struct bytes first = rest_of_page(code, address), second;
	if (!first.size || first.size >= LONGEST_INSTRUCTION ||
	    !code_find(code, address + first.size, &region) || !region.generated ||
	    !(second = rest_of_page(code, address + first.size)).size)
		return first;
	memcpy(code->joined, first.data, first.size);
	memcpy(code->joined + first.size, second.data, LONGEST_INSTRUCTION);
	return (struct bytes){code->joined, first.size + LONGEST_INSTRUCTION};
}

/* Instructions are little-endian on every machine that Kiln unwinds. */
static struct cursor code_cursor(struct code_reader *code, uint64_t address)
{
	return cursor_over(code_bytes(code, address), G_BYTE_ORDER == G_BIG_ENDIAN);
}

bool code_decode(struct code_reader *code, uint64_t address, struct instruction *instruction)
{
	if (code->decoder_machine != code->layout->machine) {
		decoder_destroy(code->decoder);
		code->decoder_machine = code->layout->machine;
		/* Without one, code that has no rules is unwound by the other means. */
		kiln_error_free(decoder_create(code->decoder_machine, &code->decoder));
	}
	struct bytes bytes = code->decoder ? code_bytes(code, address) : (struct bytes){0};
	if (!bytes.size)
		return false;
	*instruction = code->decoder->decode(code->decoder, bytes, address);
	if (code->layout->machine == EM_X86_64 && bytes.data[0] == 0xf4) /* hlt */
		instruction->flow = FLOW_STOP;
	return true;
}

bool code_is_return(struct code_reader *code, const struct instruction *instruction)
{
	if (instruction->flow != FLOW_STOP)
		return false;
	struct cursor cursor = code_cursor(code, instruction->address);
	if (code->layout->machine == EM_AARCH64) {
		uint32_t word = cursor_u32(&cursor);
		return word == 0xd65f03c0 || (word | 0x400) == 0xd65f0fff; /* ret, retaa, retab */
	}
	uint8_t opcode = cursor_u8(&cursor);
	if (opcode == 0xf2 || opcode == 0xf3) /* bnd, rep */
		opcode = cursor_u8(&cursor);
	return opcode == 0xc3 || opcode == 0xc2;
}

/* The length of `ff /2` by its ModRM byte and the byte after that, or 0 if it is not one. */
static unsigned x86_indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if ((modrm >> 3 & 7) != 2)
		return 0;
	if (mode == 3)
		return 2;
	bool has_sib = base == 4, has_address = mode == 0 && (has_sib ? sib & 7 : base) == 5;
	return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || has_address ? 4 : 0);
}

static enum call_kind x86_call_before(struct code_reader *code, uint64_t address, uint64_t *callee)
{
	enum { LONGEST_CALL = 7, DIRECT_CALL = 5 };
	uint8_t before[LONGEST_CALL + 1] = {0};
	struct bytes bytes = {0};
	size_t size = LONGEST_CALL;
	while (size >= 2 && (bytes = code_bytes(code, address - size)).size < size)
		size--;
	if (size < 2)
		return CALL_UNKNOWN;
	memcpy(before + LONGEST_CALL - size, bytes.data, size);

	struct bytes direct = {before + LONGEST_CALL - DIRECT_CALL, DIRECT_CALL};
	struct code_region region;
	if (direct_call_target(code->layout->machine, direct, address, callee) &&
	    code_find(code, *callee, &region))
		return CALL_DIRECT;
	for (unsigned length = 2; length <= LONGEST_CALL; length++) {
		const uint8_t *call = before + LONGEST_CALL - length;
		if (call[0] == 0xff && x86_indirect_call_length(call[1], call[2]) == length)
			return CALL_INDIRECT;
	}
	return CALL_NONE;
}

enum call_kind code_call_before(struct code_reader *code, uint64_t address, uint64_t *callee)
{
	if (code->layout->machine != EM_AARCH64)
		return x86_call_before(code, address, callee);
	struct cursor cursor = code_cursor(code, address - 4);
	uint32_t word = cursor_u32(&cursor);
	if (cursor.failed)
		return CALL_UNKNOWN;
	if (address % 4)
		return CALL_NONE;
	if (direct_call_target(EM_AARCH64, code_bytes(code, address - 4), address, callee))
		return CALL_DIRECT;
	/* blr, with or without pointer authentication */
	return (word & 0xfefff000) == 0xd63f0000 ? CALL_INDIRECT : CALL_NONE;
}

bool code_keeps_link_register(struct code_reader *code, uint64_t start, uint64_t pc)
{
	if (pc - start > CODE_PAGE_SIZE)
		return false;
	for (uint64_t at = start, callee; at < pc; at += 4) {
		struct cursor cursor = code_cursor(code, at);
		bool saves =
			(cursor_u32(&cursor) & 0xfe407fff) == 0xa8007bfd; /* stp x29, x30, [sp] */
		if (saves || code_call_before(code, at + 4, &callee) != CALL_NONE)
			return false;
	}
	return true;
}

bool code_is_signal_return(struct code_reader *code, uint64_t address)
{
	/* Each loads the number of rt_sigreturn and makes the system call. */
	static const struct {
		uint16_t machine;
		uint8_t size, last_size;
		const char *bytes;
	} stubs[] = {
		{EM_X86_64, 9, 2, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"},
		{EM_X86_64, 7, 2, "\xb8\x0f\0\0\0\x0f\x05"},
		{EM_AARCH64, 8, 4, "\x68\x11\x80\xd2\x01\0\0\xd4"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(stubs); i++) {
		unsigned size = stubs[i].size, done[] = {0, size - stubs[i].last_size, size};
		for (size_t j = 0; j < 3 && stubs[i].machine == code->layout->machine; j++)
			if (bytes_start_with(code_bytes(code, address - done[j]), stubs[i].bytes,
					     size))
				return true;
	}
	return false;
}

/* Shortly after the system call, it clears the frame pointer and calls through a register. */
bool code_starts_thread(struct code_reader *code, uint64_t address)
{
	enum { DISTANCE = 32 };
	bool is_arm64 = code->layout->machine == EM_AARCH64;
	uint64_t callee;
	if (code_call_before(code, address + 1, &callee) != CALL_INDIRECT)
		return false;
	struct bytes before = bytes_slice(code_bytes(code, address + 1 - DISTANCE), 0, DISTANCE);
	if (!before.size)
		return false;
	if (is_arm64) /* mov x8, #220; svc #0 */
		return memmem(before.data, DISTANCE, "\x88\x1b\x80\xd2\x01\0\0\xd4", 8);
	const uint8_t *call = memmem(before.data, DISTANCE, "\x0f\x05", 2);
	return call && memmem(call, (size_t)(before.data + DISTANCE - call), "\x31\xed", 2);
}

bool code_function(struct code_reader *code, uint64_t address, uint64_t *start, uint64_t *end)
{
	struct code_region region;
	if (!code_find(code, address, &region) || !region.binary ||
	    !cfi_find_entry(binary_cfi(region.binary), address - region.bias, start, end))
		return false;
	*start += region.bias;
	*end += region.bias;
	return true;
}

bool code_is_entry_point(struct code_reader *code, uint64_t address)
{
	enum { LONGEST_STUB = 160, SHORT_STUB = 64 };
	struct code_region region;
	if (!code_find(code, address, &region) || !region.binary)
		return false;
	uint64_t entry = binary_header(region.binary)->entry + region.bias, start, end;
	if (entry == region.bias || address < entry)
		return false;
	if (code_function(code, address, &start, &end))
		return start == entry;

	/* The stub ends with a jump or a trap, or where a function that it calls begins. */
	end = entry + LONGEST_STUB;
	for (uint64_t at = entry; at <= address && address < end;) {
		struct instruction instruction;
		if (!code_decode(code, at, &instruction))
			return address - entry < SHORT_STUB;
		at += instruction.size;
		if (instruction.flow == FLOW_CALL && instruction.target >= at)
			end = MIN(end, instruction.target);
		else if (instruction.flow == FLOW_JUMP || instruction.flow == FLOW_STOP)
			end = at;
	}
	return address < end;
}
