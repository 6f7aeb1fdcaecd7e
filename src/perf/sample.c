#include "perf/sample.h"

/* From kernels that are newer than the oldest headers that Kiln builds with. */
enum { FORMAT_LOST = 1 << 4, BRANCH_COUNTERS = 1 << 19 };
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum { BRANCH_ENTRY_SIZE = 24 };

static uint64_t optional_u64(struct cursor *body, uint64_t present)
{
	return present ? cursor_u64(body) : 0;
}

/* Reads a count of items that must fit in the rest of the record. */
static size_t read_count(struct cursor *body, size_t item_size)
{
	uint64_t count = cursor_u64(body);
	if (count <= cursor_left(body) / item_size)
		return count;
	cursor_fail(body);
	return 0;
}

/* `count` words in this machine's order and alignment: in place if they are so already. */
#define read_words(body, count, spare) \
	({ \
		struct cursor words_ = cursor_sub(body, (count) * sizeof(uint64_t)); \
		const void *items_ = words_.at; \
		if (G_UNLIKELY(words_.swap || words_.failed || (uintptr_t)items_ % 8)) { \
			vec_resize(spare, count); \
			vec_for_each (word_, spare) \
				*word_ = cursor_u64(&words_); \
			items_ = (spare)->items; \
		} \
		(const uint64_t *)items_; \
	})

static void read_counters(struct perf_record *record, uint64_t format, struct cursor *body)
{
	bool group = format & PERF_FORMAT_GROUP;
	uint64_t first = group ? read_count(body, 8) : cursor_u64(body);
	optional_u64(body, format & PERF_FORMAT_TOTAL_TIME_ENABLED);
	optional_u64(body, format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	for (uint64_t i = 0; i < (group ? first : 1); i++) {
		struct perf_counter counter = {.value = group ? cursor_u64(body) : first};
		counter.id = optional_u64(body, format & PERF_FORMAT_ID);
		optional_u64(body, format & FORMAT_LOST);
		vec_push(&record->counters, counter);
	}
}

/* Markers divide a chain into contexts. Those of a hypervisor or a guest are left out. */
static void split_chain(struct perf_record *record, const uint64_t *chain, size_t count,
			bool in_kernel)
{
	struct sample_event *sample = &record->event.sample;
	uint64_t context = in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
	for (size_t start = 0, end; start < count; start = end + 1) {
		for (end = start; end < count && chain[end] < PERF_CONTEXT_MAX;)
			end++;
		struct address_list part = {chain + start, end - start};
		if (context == PERF_CONTEXT_KERNEL && !sample->kernel.count)
			sample->kernel = part;
		else if (context == PERF_CONTEXT_USER && !sample->user.count)
			sample->user = part;
		else if (context == CONTEXT_USER_DEFERRED && part.count)
			record->deferred_cookie = part.items[0];
		if (end < count)
			context = chain[end];
	}
}

/*
 * A precise sample's address is from before the interrupt that its chain is from, which may even
 * be in the kernel by then. Some architectures leave the address out of the chain.
 */
static void start_at_ip(struct perf_record *record, bool in_kernel)
{
	struct sample_event *sample = &record->event.sample;
	if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER)
		sample->kernel.count = 0;
	struct address_list *list = in_kernel ? &sample->kernel : &sample->user;
	if (!list->count)
		*list = (struct address_list){&record->ip, 1};
	if (G_LIKELY(list->items[0] == record->ip))
		return;
	record->innermost.count = 0;
	vec_push(&record->innermost, record->ip);
	for (size_t i = record->misc & PERF_RECORD_MISC_EXACT_IP ? 1 : 0; i < list->count; i++)
		vec_push(&record->innermost, list->items[i]);
	*list = (struct address_list){record->innermost.items, record->innermost.count};
}

/* In call-stack mode the branches are the calls that have not returned, innermost first. */
static void read_branches(struct perf_record *record, const struct perf_layout *layout,
			  struct cursor *body)
{
	size_t count = read_count(body, BRANCH_ENTRY_SIZE);
	optional_u64(body, layout->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	struct cursor entries = cursor_sub(body, count * BRANCH_ENTRY_SIZE);
	if (layout->branch_sample_type & BRANCH_COUNTERS)
		cursor_skip(body, count * sizeof(uint64_t));
	if (!count || !(layout->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		return;
	struct sample_event *sample = &record->event.sample;
	record->branches.count = 0;
	for (size_t i = 0; i < count; i++) {
		uint64_t from = cursor_u64(&entries), to = cursor_u64(&entries);
		cursor_u64(&entries);
		if (i == 0)
			vec_push(&record->branches,
				 sample->user.count ? sample->user.items[0] : to);
		/* `from` is the call itself, and the list holds addresses just past a call. */
		vec_push(&record->branches, from + 1);
	}
	sample->user = (struct address_list){record->branches.items, record->branches.count};
}

static void read_user_registers(struct perf_record *record, uint64_t mask, struct cursor *body)
{
	uint64_t abi = cursor_u64(body);
	if (abi == PERF_SAMPLE_REGS_ABI_NONE)
		return;
	size_t count = (size_t)__builtin_popcountll(mask);
	record->event.sample.registers = (struct user_registers){
		mask, read_words(body, count, &record->registers), abi == PERF_SAMPLE_REGS_ABI_32};
}

static void read_user_stack(struct perf_record *record, int sp_register, struct cursor *body)
{
	struct sample_event *sample = &record->event.sample;
	uint64_t reserved = cursor_u64(body);
	struct bytes bytes = cursor_bytes(body, reserved);
	uint64_t copied = optional_u64(body, reserved);
	if (sp_register < 0 || !(sample->registers.mask >> sp_register & 1))
		return;
	int index = __builtin_popcountll(sample->registers.mask & ((1ULL << sp_register) - 1));
	record->copy = (struct stack_copy){sample->registers.values[index],
					   {bytes.data, MIN(bytes.size, copied)}};
	sample->copies = &record->copy;
	sample->copy_count = 1;
}

/* The fields between the user stack and the cgroup matter only for their size. */
static uint64_t read_cgroup(const struct perf_layout *layout, struct cursor *body)
{
	uint64_t type = layout->sample_type;
	optional_u64(body, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
	optional_u64(body, type & PERF_SAMPLE_DATA_SRC);
	optional_u64(body, type & PERF_SAMPLE_TRANSACTION);
	if (optional_u64(body, type & PERF_SAMPLE_REGS_INTR))
		cursor_skip(body, sizeof(uint64_t) * layout->interrupt_register_count);
	optional_u64(body, type & PERF_SAMPLE_PHYS_ADDR);
	return cursor_u64(body);
}

static void read_leading_fields(struct perf_record *record, const struct perf_layout *layout,
				struct cursor *body)
{
	struct event *event = &record->event;
	uint64_t type = layout->sample_type;
	record->id = optional_u64(body, type & PERF_SAMPLE_IDENTIFIER);
	record->ip = optional_u64(body, type & PERF_SAMPLE_IP);
	if (type & PERF_SAMPLE_TID) {
		event->pid = (int32_t)cursor_u32(body);
		event->tid = (int32_t)cursor_u32(body);
	}
	event->time = optional_u64(body, type & PERF_SAMPLE_TIME);
	event->sample.data_address = optional_u64(body, type & PERF_SAMPLE_ADDR);
	if (event->sample.data_address)
		event->sample.flags |= SAMPLE_HAS_DATA;
	if (type & PERF_SAMPLE_ID)
		record->id = cursor_u64(body);
	optional_u64(body, type & PERF_SAMPLE_STREAM_ID);
	if (type & PERF_SAMPLE_CPU) {
		uint32_t cpu = cursor_u32(body);
		event->cpu = (uint16_t)MIN(cpu, CPU_UNKNOWN);
		cursor_u32(body);
	}
	event->sample.weight = type & PERF_SAMPLE_PERIOD ? cursor_u64(body) : layout->period;
}

/* With everything inlined, the cursor stays in registers. */
__attribute__((flatten)) enum perf_outcome perf_sample_decode(struct perf_record *record,
							      const struct perf_layout *layout,
							      int sp_register, struct bytes fields)
{
	struct cursor body = cursor_over(fields, layout->swap);
	struct sample_event *sample = &record->event.sample;
	uint64_t type = layout->sample_type;
	record->event.kind = EVENT_SAMPLE;
	sample->event = layout->event;
	record->raw = (struct bytes){0};
	record->deferred_cookie = 0;
	record->counters.count = 0;
	read_leading_fields(record, layout, &body);
	if (type & PERF_SAMPLE_READ)
		read_counters(record, layout->read_format, &body);

	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
	if (type & PERF_SAMPLE_CALLCHAIN) {
		size_t count = read_count(&body, sizeof(uint64_t));
		split_chain(record, read_words(&body, count, &record->chain), count, in_kernel);
	}
	record->has_call_chain = sample->kernel.count || sample->user.count;
	bool on_host = in_kernel || mode == PERF_RECORD_MISC_USER ||
		       mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
	if (on_host && (type & PERF_SAMPLE_IP))
		start_at_ip(record, in_kernel);

	if (type & PERF_SAMPLE_RAW)
		record->raw = cursor_bytes(&body, cursor_u32(&body));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		read_branches(record, layout, &body);
	if (type & PERF_SAMPLE_REGS_USER)
		read_user_registers(record, layout->user_register_mask, &body);
	if (type & PERF_SAMPLE_STACK_USER)
		read_user_stack(record, sp_register, &body);
	if (type & PERF_SAMPLE_CGROUP)
		sample->cgroup = read_cgroup(layout, &body);
	return body.failed ? PERF_DAMAGED : PERF_DECODED;
}

void perf_sample_decode_user_chain(struct perf_record *record, struct cursor *body)
{
	record->deferred_cookie = cursor_u64(body);
	size_t count = read_count(body, sizeof(uint64_t));
	split_chain(record, read_words(body, count, &record->chain), count, false);
}
