#include "arch/registers.h"
#include "record/bpf/capture.h"

static struct user_registers pack_registers(uint64_t *values, const __u64 *saved)
{
#ifdef __aarch64__
	enum { MODE_32_BIT = 0x10 };
	memcpy(values, saved, SAVED_MODE * sizeof *values);
	return (struct user_registers){REGISTER_MASK_NATIVE, values,
				       saved[SAVED_MODE] & MODE_32_BIT};
#else
	enum { CODE_SEGMENT_32_BIT = 0x23 };
	/* ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15 */
	static const uint8_t positions[] = {10, 5, 11, 12, 13, 14, 4, 19, 16,
					    9,	8, 7,  6,  3,  2,  1, 0};
	for (size_t i = 0; i < G_N_ELEMENTS(positions); i++)
		values[i] = saved[positions[i]];
	return (struct user_registers){REGISTER_MASK_NATIVE, values,
				       (uint16_t)saved[SAVED_MODE] == CODE_SEGMENT_32_BIT};
#endif
}

static void complete(struct bpf_assembly *assembly, const struct piece_header *header,
		     struct bytes last, struct sample_event *sample)
{
	const uint8_t *at = assembly->bytes.items;
	vec_for_each (copy, &assembly->copies) {
		copy->bytes.data = at;
		at += copy->bytes.size;
	}
	if (last.size || !assembly->copies.count)
		vec_push(&assembly->copies, (struct stack_copy){header->address, last});
	sample->weight = header->period;
	sample->data_address = header->data_address;
	if (header->flags & PIECE_NO_USER_STACK) {
		sample->user = (struct address_list){0};
		return;
	}
	sample->registers = pack_registers(assembly->registers, header->registers);
	sample->copies = assembly->copies.items;
	sample->copy_count = assembly->copies.count;
}

bool bpf_assembly_add(struct bpf_assembly *assembly, struct perf_record *record, uint64_t *source)
{
	struct cursor cursor = cursor_over(record->raw, false);
	struct piece_header header;
	const uint8_t *start = cursor_take(&cursor, sizeof header);
	if (!start)
		return false;
	memcpy(&header, start, sizeof header);
	struct bytes bytes = cursor_bytes(&cursor, header.size);
	/* The pieces of a sample that the program gave up, and the kernel counted, end here. */
	if (!header.index)
		assembly->pieces = assembly->copies.count = assembly->bytes.count = 0;
	if (cursor.failed || header.index != assembly->pieces)
		return false;
	if (header.flags & PIECE_LAST) {
		complete(assembly, &header, bytes, &record->event.sample);
		assembly->pieces = 0;
		*source = header.source;
		return true;
	}
	assembly->pieces++;
	if (bytes.size) {
		vec_push(&assembly->copies,
			 (struct stack_copy){header.address, {NULL, bytes.size}});
		vec_reserve(&assembly->bytes, bytes.size);
		memcpy(assembly->bytes.items + assembly->bytes.count, bytes.data, bytes.size);
		assembly->bytes.count += bytes.size;
	}
	return false;
}

void bpf_assembly_deinit(struct bpf_assembly *assembly)
{
	vec_deinit(&assembly->copies);
	vec_deinit(&assembly->bytes);
}
