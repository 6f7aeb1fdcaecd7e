#include "formats/perf_data/attributes.h"

#include "formats/lines.h"

#include <inttypes.h>

enum { FORMAT_LOST = 1 << 4 };

static uint8_t reverse_bits(uint8_t byte)
{
	uint8_t reversed = 0;
	for (int bit = 0; bit < 8; bit++)
		reversed |= (byte >> bit & 1) << (7 - bit);
	return reversed;
}

/* Fields that an old file lacks are zero, and those of a newer kernel are left out. */
static struct perf_event_attr read_attr(struct bytes bytes, bool swap)
{
	struct perf_event_attr attr = {0};
	memcpy(&attr, bytes.data, MIN(bytes.size, sizeof attr));
	if (!swap)
		return attr;
	attr.type = __builtin_bswap32(attr.type);
	attr.sample_max_stack = __builtin_bswap16(attr.sample_max_stack);
	__u64 *const words[] = {&attr.config,	   &attr.sample_period,	     &attr.sample_type,
				&attr.read_format, &attr.branch_sample_type, &attr.sample_regs_user,
				&attr.bp_addr,	   &attr.sample_regs_intr};
	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		*words[i] = __builtin_bswap64(*words[i]);
	/* Bit-fields fill each byte from the other end, which also turns the one wide field over.
	 */
	uint8_t *flags = (uint8_t *)&attr + offsetof(struct perf_event_attr, read_format) + 8;
	for (size_t i = 0; i < 8; i++)
		flags[i] = reverse_bits(flags[i]);
	attr.precise_ip = (attr.precise_ip >> 1 | attr.precise_ip << 1) & 3;
	return attr;
}

#define NAME_AT(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)

static void append_cache_event(GString *name, uint64_t config)
{
	static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
					     "iTLB",	  "branch",    "node"};
	static const char *const accesses[] = {"loads", "stores", "prefetches"};
	static const char *const misses[] = {"load-misses", "store-misses", "prefetch-misses"};
	uint8_t cache = config & 0xff, operation = config >> 8 & 0xff;
	if (NAME_AT(caches, cache) && NAME_AT(accesses, operation))
		g_string_printf(name, "%s-%s", caches[cache],
				(config >> 16 & 0xff ? misses : accesses)[operation]);
}

/* As perf would spell it. */
static char *name_of(const struct perf_event_attr *attr)
{
	static const char *const hardware[] = {"cycles",
					       "instructions",
					       "cache-references",
					       "cache-misses",
					       "branches",
					       "branch-misses",
					       "bus-cycles",
					       "stalled-cycles-frontend",
					       "stalled-cycles-backend",
					       "ref-cycles"};
	static const char *const software[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches"};
	GString *name = g_string_new(NULL);
	/* On a hybrid processor the upper half names the kind of core. */
	uint32_t config = (uint32_t)attr->config;
	if (attr->type == PERF_TYPE_HARDWARE && NAME_AT(hardware, config))
		g_string_assign(name, hardware[config]);
	else if (attr->type == PERF_TYPE_SOFTWARE && NAME_AT(software, config))
		g_string_assign(name, software[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE)
		append_cache_event(name, config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		g_string_printf(name, "tracepoint %" PRIu32, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		g_string_assign(name, "breakpoint");
	else if (attr->type == PERF_TYPE_RAW)
		g_string_printf(name, "r%llx", attr->config);
	if (!name->len)
		g_string_printf(name, "type %u config 0x%llx", attr->type, attr->config);
	const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";
	if (*mode || attr->precise_ip)
		g_string_append_printf(name, ":%s%.*s", mode, (int)attr->precise_ip, "ppp");
	return g_string_free(name, FALSE);
}

static bool is_software(const struct perf_event_attr *attr, uint64_t config)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_clock(const struct perf_event_attr *attr)
{
	return is_software(attr, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(attr, PERF_COUNT_SW_TASK_CLOCK);
}

static uint32_t flags_of(const struct perf_event_attr *attr)
{
	bool synchronous = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
	bool precise = !is_clock(attr) && (synchronous || attr->precise_ip >= 2);
	return (precise ? EVENT_PRECISE : EVENT_TIMER) |
	       (attr->exclude_kernel ? EVENT_USER_ONLY : 0);
}

static uint16_t add_event_type(struct profile *profile, const struct perf_event_attr *attr)
{
	g_autofree char *name = name_of(attr);
	struct event_type type = {
		.name = profile_intern_string(profile, name),
		.flags = flags_of(attr),
		.frequency = attr->freq ? (uint32_t)attr->sample_freq : 0,
		.period = attr->freq ? 0 : attr->sample_period,
	};
	type.unit = profile_intern_string(profile, is_clock(attr) ? "nanoseconds" : "count");
	return (uint16_t)profile_add_event_type(profile, type);
}

bool perf_attributes_add(struct perf_attributes *attributes, struct bytes attr, struct bytes ids)
{
	if (attr.size < PERF_ATTR_SIZE_VER0 || attributes->list.count >= MAX_EVENT_TYPES)
		return false;
	struct perf_attribute added = {.attr = read_attr(attr, attributes->swap)};
	uint16_t event = is_software(&added.attr, PERF_COUNT_SW_DUMMY)
				 ? NO_EVENT
				 : add_event_type(attributes->profile, &added.attr);
	added.layout = perf_layout_of(&added.attr, event, attributes->swap);
	if (is_clock(&added.attr) && added.attr.freq && added.attr.sample_freq)
		added.layout.period = 1000000000 / added.attr.sample_freq;
	attributes->has_lost_totals |= (added.attr.read_format & FORMAT_LOST) != 0;
	size_t index = vec_push(&attributes->list, added);
	for (struct cursor cursor = cursor_over(ids, attributes->swap); cursor_left(&cursor) >= 8;)
		perf_attributes_add_id(attributes, index, cursor_u64(&cursor));
	return true;
}

void perf_attributes_add_id(struct perf_attributes *attributes, size_t index, uint64_t id)
{
	if (index < attributes->list.count)
		*id_map_at(&attributes->by_id, id) = index;
}

void perf_attributes_deinit(struct perf_attributes *attributes)
{
	vec_deinit(&attributes->list);
	id_map_deinit(&attributes->by_id);
}

struct perf_attribute *perf_attributes_find(struct perf_attributes *attributes, uint64_t id)
{
	const uint64_t *index = id_map_find(&attributes->by_id, id);
	return index ? &attributes->list.items[*index] : NULL;
}

void perf_attributes_rename(struct perf_attributes *attributes, struct perf_attribute *attribute,
			    const char *name)
{
	if (!attribute || attribute->layout.event == NO_EVENT || !*name)
		return;
	struct profile *profile = attributes->profile;
	struct event_type *type = &profile->events.items[attribute->layout.event];
	type->name = profile_intern_string(profile, name);
	attribute->is_off_cpu = strcmp(name, "offcpu-time") == 0;
	if (attribute->is_off_cpu)
		type->unit = profile_intern_string(profile, "nanoseconds");
}

void perf_attributes_name_tracepoint(struct perf_attributes *attributes, uint64_t id,
				     const char *name)
{
	const struct profile *profile = attributes->profile;
	vec_for_each (attribute, &attributes->list) {
		if (attribute->attr.type != PERF_TYPE_TRACEPOINT || attribute->attr.config != id)
			continue;
		uint32_t old_name = profile->events.items[attribute->layout.event].name;
		if (g_str_has_prefix(profile_string(profile, old_name), "tracepoint "))
			perf_attributes_rename(attributes, attribute, name);
	}
}

/* Each format file starts with "name: sched_switch\nID: 317\n". */
static void read_formats(struct perf_attributes *attributes, const char *system,
			 struct cursor *cursor)
{
	for (uint32_t count = cursor_u32(cursor); count && !cursor->failed; count--) {
		struct bytes file = cursor_bytes(cursor, cursor_u64(cursor));
		if (!file.size)
			continue;
		struct text text = {(const char *)file.data, (const char *)file.data + file.size};
		const char *end = text_find(text, "\nID: ");
		if (!end || !text_take(&text, "name: "))
			continue;
		g_autofree char *name = g_strdup_printf("%.256s:%.*s", system,
							(int)MIN(end - text.at, 256), text.at);
		text.at = end + strlen("\nID: ");
		uint64_t id;
		if (text_take_number(&text, 10, &id))
			perf_attributes_name_tracepoint(attributes, id, name);
	}
}

void perf_attributes_read_tracing_data(struct perf_attributes *attributes, struct bytes data)
{
	static const char magic[] = "\x17\x08\x44tracing";
	if (!bytes_start_with(data, magic, strlen(magic)))
		return;
	struct cursor cursor = cursor_over(data, attributes->swap);
	cursor_skip(&cursor, strlen(magic));
	cursor_string(&cursor);	 /* version */
	cursor_skip(&cursor, 6); /* byte order, size of a long, page size */
	for (int header = 0; header < 2; header++) {
		cursor_string(&cursor);
		cursor_skip(&cursor, cursor_u64(&cursor));
	}
	read_formats(attributes, "ftrace", &cursor);
	for (uint32_t systems = cursor_u32(&cursor); systems && !cursor.failed; systems--)
		read_formats(attributes, cursor_string(&cursor), &cursor);
}
