#include "perf/record.h"

#include "perf/sample.h"

#include <fnmatch.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

enum { HEADER_SIZE = sizeof(struct perf_event_header), MMAP2_BUILD_ID_SIZE = 20 };

/* Since Linux 6.19. */
enum { RECORD_CALLCHAIN_DEFERRED = 22 };

/* The fields that follow every record but a sample, in this order, with `sample_id_all`. */
#define TRAILER_FROM_ID \
	(PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TRAILER (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | TRAILER_FROM_ID)

struct perf_layout perf_layout_of(const struct perf_event_attr *attr, uint16_t event, bool swap)
{
	return (struct perf_layout){
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.branch_sample_type = attr->branch_sample_type,
		.user_register_mask = attr->sample_regs_user,
		.period = attr->freq || !attr->sample_period ? 1 : attr->sample_period,
		.event = event,
		.interrupt_register_count = (uint8_t)__builtin_popcountll(attr->sample_regs_intr),
		.sample_id_all = attr->sample_id_all,
		.swap = swap,
	};
}

int perf_sp_register(const char *machine)
{
	static const struct {
		const char *pattern;
		int sp;
	} machines[] = {{"x86*", 7},  {"i?86", 7},   {"aarch64*", 31}, {"arm64", 31},
			{"arm*", 13}, {"riscv*", 2}, {"ppc*", 1},      {"s390*", 15}};
	for (size_t i = 0; i < G_N_ELEMENTS(machines); i++)
		if (fnmatch(machines[i].pattern, machine, 0) == 0)
			return machines[i].sp;
	return -1;
}

/* Without a population-count instruction this is faster for the few bits involved. */
static size_t size_of_fields(const struct perf_layout *layout, uint64_t fields)
{
	size_t size = 0;
	for (uint64_t bits = layout->sample_type & fields; bits; bits &= bits - 1)
		size += sizeof(uint64_t);
	return size;
}

/* `before` are the fields ahead of it in a sample, `after` those behind it in a trailer. */
static inline uint64_t peek(const struct perf_layout *layout, struct bytes bytes, uint64_t field,
			    uint64_t before, uint64_t after)
{
	if (!(layout->sample_type & field))
		return 0;
	struct cursor cursor = cursor_over(bytes, layout->swap);
	size_t offset = HEADER_SIZE + size_of_fields(layout, before);
	if (cursor_u32(&cursor) != PERF_RECORD_SAMPLE) {
		size_t from_end = size_of_fields(layout, field | after);
		if (!layout->sample_id_all || bytes.size < HEADER_SIZE + from_end)
			return 0;
		offset = bytes.size - from_end;
	}
	cursor_seek(&cursor, offset);
	return cursor_u64(&cursor);
}

uint64_t perf_record_time(const struct perf_layout *layout, struct bytes bytes)
{
	return peek(layout, bytes, PERF_SAMPLE_TIME,
		    PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID, TRAILER_FROM_ID);
}

uint64_t perf_record_id(const struct perf_layout *layout, struct bytes bytes)
{
	if (layout->sample_type & PERF_SAMPLE_IDENTIFIER)
		return peek(layout, bytes, PERF_SAMPLE_IDENTIFIER, 0, 0);
	return peek(layout, bytes, PERF_SAMPLE_ID,
		    PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
		    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static void read_task(struct event *event, struct cursor *body)
{
	event->pid = (int32_t)cursor_u32(body);
	event->tid = (int32_t)cursor_u32(body);
}

static void read_trailer(struct perf_record *record, const struct perf_layout *layout,
			 struct bytes bytes)
{
	size_t size = size_of_fields(layout, TRAILER);
	if (!layout->sample_id_all || bytes.size < HEADER_SIZE + size)
		return;
	struct cursor trailer =
		cursor_over(bytes_slice(bytes, bytes.size - size, size), layout->swap);
	if (layout->sample_type & PERF_SAMPLE_TID)
		read_task(&record->event, &trailer);
	cursor_skip(&trailer, size_of_fields(layout, PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
							     PERF_SAMPLE_STREAM_ID));
	if (layout->sample_type & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(&trailer);
		record->event.cpu = (uint16_t)MIN(cpu, CPU_UNKNOWN);
	}
	record->event.time = perf_record_time(layout, bytes);
	record->id = perf_record_id(layout, bytes);
}

static void read_file_identity(struct perf_record *record, struct cursor *body)
{
	struct map_event *map = &record->event.map;
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(body);
		cursor_skip(body, 3);
		map->build_id = build_id_from_bytes(
			bytes_slice(cursor_bytes(body, MMAP2_BUILD_ID_SIZE), 0, size));
		return;
	}
	uint32_t major = cursor_u32(body), minor = cursor_u32(body);
	map->device = makedev(major, minor);
	map->inode = cursor_u64(body);
	map->inode_generation = cursor_u64(body);
}

static enum perf_outcome read_map(struct perf_record *record, struct cursor *body)
{
	struct map_event *map = &record->event.map;
	record->event.kind = EVENT_MAP;
	read_task(&record->event, body);
	map->start = cursor_u64(body);
	map->size = cursor_u64(body);
	map->file_offset = cursor_u64(body);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(record, body);
		map->protection = cursor_u32(body);
		cursor_u32(body); /* flags */
	}
	if (!map->protection)
		map->protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ
									    : PROT_READ | PROT_EXEC;
	map->path = cursor_string(body);
	map->size = MIN(map->size, UINT64_MAX - map->start);
	switch (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) {
	case PERF_RECORD_MISC_KERNEL:
		record->event.pid = PID_KERNEL;
		return PERF_DECODED;
	case PERF_RECORD_MISC_GUEST_KERNEL:
	case PERF_RECORD_MISC_GUEST_USER:
		return PERF_SKIPPED;
	default:
		return PERF_DECODED;
	}
}

static void read_fork_or_exit(struct perf_record *record, struct cursor *body)
{
	struct event *event = &record->event;
	event->kind = record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT;
	event->pid = (int32_t)cursor_u32(body);
	event->fork.parent_pid = (int32_t)cursor_u32(body);
	event->tid = (int32_t)cursor_u32(body);
	event->fork.parent_tid = (int32_t)cursor_u32(body);
}

static void read_kernel_symbol(struct event *event, struct cursor *body)
{
	event->pid = PID_KERNEL;
	event->map.start = cursor_u64(body);
	event->map.size = cursor_u32(body);
	event->map.size = MIN(event->map.size, UINT64_MAX - event->map.start);
	cursor_u16(body); /* BPF or a trampoline */
	bool removed = cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	event->kind = removed ? EVENT_UNMAP : EVENT_MAP;
	event->map.path = cursor_string(body);
	event->map.protection = PROT_READ | PROT_EXEC;
	event->map.generated = true;
}

static enum perf_outcome read_body(struct perf_record *record, struct cursor *body)
{
	struct event *event = &record->event;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return read_map(record, body);
	case PERF_RECORD_COMM:
		event->kind = record->misc & PERF_RECORD_MISC_COMM_EXEC ? EVENT_EXEC : EVENT_NAME;
		read_task(event, body);
		event->name = cursor_string(body);
		return PERF_DECODED;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		read_fork_or_exit(record, body);
		return PERF_DECODED;
	case PERF_RECORD_LOST:
		record->id = cursor_u64(body);
		G_GNUC_FALLTHROUGH;
	case PERF_RECORD_LOST_SAMPLES:
		event->kind = EVENT_LOST;
		event->lost = cursor_u64(body);
		return PERF_DECODED;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		event->kind = EVENT_SWITCH;
		event->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
		event->context_switch.preempted =
			record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
		return PERF_DECODED;
	case PERF_RECORD_KSYMBOL:
		read_kernel_symbol(event, body);
		return PERF_DECODED;
	case PERF_RECORD_CGROUP:
		event->kind = EVENT_CGROUP;
		event->cgroup.id = cursor_u64(body);
		event->cgroup.path = cursor_string(body);
		return PERF_DECODED;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		event->time = cursor_u64(body);
		record->id = cursor_u64(body);
		return PERF_IGNORED;
	case RECORD_CALLCHAIN_DEFERRED:
		perf_sample_decode_user_chain(record, body);
		return PERF_USER_CHAIN;
	case PERF_RECORD_READ:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_NAMESPACES:
	case PERF_RECORD_BPF_EVENT:
	case PERF_RECORD_TEXT_POKE:
		return PERF_IGNORED;
	default:
		return PERF_SKIPPED;
	}
}

enum perf_outcome perf_record_decode(struct perf_record *record, const struct perf_layout *layout,
				     int sp_register, struct bytes bytes)
{
	struct cursor body = cursor_over(bytes, layout->swap);
	record->type = cursor_u32(&body);
	record->misc = cursor_u16(&body);
	cursor_u16(&body);
	record->id = 0;
	/* Compilers clear this much with a string instruction, which is slow to start. */
	static const struct event blank = {.pid = -1, .tid = -1, .cpu = CPU_UNKNOWN};
	const struct event *volatile from = &blank;
	record->event = *from;
	if (record->type == PERF_RECORD_SAMPLE)
		return perf_sample_decode(record, layout, sp_register,
					  (struct bytes){body.at, cursor_left(&body)});
	read_trailer(record, layout, bytes);
	enum perf_outcome outcome = read_body(record, &body);
	return body.failed ? PERF_DAMAGED : outcome;
}

void perf_record_deinit(struct perf_record *record)
{
	vec_deinit(&record->counters);
	vec_deinit(&record->chain);
	vec_deinit(&record->innermost);
	vec_deinit(&record->registers);
	vec_deinit(&record->branches);
}
