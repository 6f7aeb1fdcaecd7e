#include "formats/sysprof/sysprof_write.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "formats/sysprof/schema.h"
#include "formats/writers.h"

#include <linux/perf_event.h>

/* The format has no weights, so a row that stands for many samples is written that many times. */
enum { MAX_SAMPLES = 100 * 1000 * 1000 };
enum { MAX_DEPTH = (SYSPROF_MAX_FRAME_SIZE - SYSPROF_FRAME_HEADER_SIZE - 16) / 8 };
enum { MAX_NAME_SIZE = 16 * 1024, CHUNK_SIZE = 32 * 1024, FIRST_UNUSED_PID = 1 << 22 };

/* Each function gets a made-up address, which both kinds of symbol table in the format name. */
struct sysprof_writer {
	const struct profile *profile;
	struct output *output;
	GString *body;
	uint32_t *numbers; /* by function: from 1 in order of first use, or 0 */
	VEC(uint32_t) functions;
	struct id_map uses;  /* keys are a pid above a function's number */
	bool *is_listed;     /* by process */
	uint64_t *last_user; /* by function: the pid that it was last seen in, plus one */
};

static void writer_deinit(struct sysprof_writer *writer)
{
	g_string_free(writer->body, TRUE);
	g_free(writer->numbers);
	vec_deinit(&writer->functions);
	id_map_deinit(&writer->uses);
	g_free(writer->is_listed);
	g_free(writer->last_user);
}

#define APPEND(out, type, value) \
	g_string_append_len(out, (const char *)&(type){value}, sizeof(type))

static void pad_to(GString *out, size_t size)
{
	while (out->len < size)
		g_string_append_c(out, '\0');
}

/* Sysprof shows names with GTK, which needs UTF-8. */
static void append_text(GString *out, const char *text)
{
	size_t start = out->len;
	escape_utf8(out, text);
	const char *end;
	g_utf8_validate_len(out->str + start, MIN(out->len - start, MAX_NAME_SIZE), &end);
	g_string_append_c(g_string_truncate(out, (size_t)(end - out->str)), '\0');
}

static void write_frame(struct sysprof_writer *writer, enum sysprof_frame_type type, int32_t pid,
			uint16_t cpu, uint64_t time)
{
	GString *out = writer->output->text;
	pad_to(writer->body, (writer->body->len + 7) & ~(size_t)7);
	APPEND(out, uint16_t, (uint16_t)(SYSPROF_FRAME_HEADER_SIZE + writer->body->len));
	APPEND(out, uint16_t, cpu);
	APPEND(out, int32_t, pid);
	APPEND(out, uint64_t, time);
	g_string_append_len(out, (const char[8]){(char)type}, 8);
	g_string_append_len(out, writer->body->str, (gssize)writer->body->len);
	output_flush_if_full(writer->output);
}

static void write_metadata_frame(struct sysprof_writer *writer, enum sysprof_frame_type type,
				 int32_t pid)
{
	write_frame(writer, type, pid, CPU_UNKNOWN, writer->profile->info.start_time);
	g_string_truncate(writer->body, 0);
}

static void write_header(struct sysprof_writer *writer)
{
	const struct profile_info *info = &writer->profile->info;
	GString *header = writer->body;
	APPEND(header, uint32_t, GUINT32_TO_LE(SYSPROF_MAGIC));
	g_string_append_len(header, G_BYTE_ORDER == G_LITTLE_ENDIAN ? "\1\1\0\0" : "\1\0\0\0", 4);
	g_autoptr(GDateTime) date =
		g_date_time_new_from_unix_utc((int64_t)(info->start_realtime / 1000000000));
	g_autofree char *text = g_date_time_format(date, "%FT%TZ");
	g_string_append(header, text);
	pad_to(header, 8 + SYSPROF_DATE_SIZE);
	APPEND(header, uint64_t, info->start_time);
	APPEND(header, uint64_t, MAX(info->end_time, info->start_time + 1));
	pad_to(header, SYSPROF_HEADER_SIZE);
	g_string_append_len(writer->output->text, header->str, SYSPROF_HEADER_SIZE);
	g_string_truncate(header, 0);
}

/* Two apart, since versions of Sysprof differ on whether a range holds its end. */
static uint64_t made_up_address(uint64_t number)
{
	return SYSPROF_JITMAP_MARK | number << 1;
}

static uint64_t address_of(struct sysprof_writer *writer, int32_t pid, uint32_t function)
{
	uint32_t *number = &writer->numbers[function];
	if (!*number)
		*number = 1 + (uint32_t)vec_push(&writer->functions, function);
	if (writer->last_user[function] != (uint64_t)pid + 1)
		id_map_at(&writer->uses, (uint64_t)pid << 32 | *number);
	writer->last_user[function] = (uint64_t)pid + 1;
	return made_up_address(*number);
}

static void write_sample(struct sysprof_writer *writer, struct sample sample, uint64_t repeats)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[sample.thread];
	const struct process *process = &profile->processes.items[thread->process];
	int32_t pid =
		process->pid >= 0 ? process->pid : FIRST_UNUSED_PID + (int32_t)thread->process;
	GString *body = writer->body;
	if (!writer->is_listed[thread->process]) {
		writer->is_listed[thread->process] = true;
		append_text(body, profile_string(profile, process->name ?: thread->name));
		write_frame(writer, SYSPROF_PROCESS, pid, CPU_UNKNOWN, sample.time);
		g_string_truncate(body, 0);
	}
	APPEND(body, uint32_t, 0);
	APPEND(body, int32_t, thread->tid >= 0 ? thread->tid : pid);
	/* Sysprof looks up made-up addresses only in user context, so kernel frames go there too.
	 */
	APPEND(body, uint64_t, PERF_CONTEXT_USER);
	uint16_t count = 1;
	for (uint32_t id = sample.stack; id && count < MAX_DEPTH;
	     id = profile->stacks.items[id].parent)
		for (uint32_t frame =
			     profile->symbols.items[profile->stacks.items[id].location].frame;
		     frame && count < MAX_DEPTH;
		     frame = profile->frames.items[frame].caller, count++)
			APPEND(body, uint64_t,
			       address_of(writer, pid, profile->frames.items[frame].function));
	memcpy(body->str, &count, sizeof count);
	for (uint64_t i = 0; i < repeats; i++)
		write_frame(writer, SYSPROF_SAMPLE, pid, sample.cpu, sample.time);
	g_string_truncate(body, 0);
}

/* Wall-clock rows differ in length, so they become a sample for each period that they cover. */
static struct even_counter counter_of(const struct profile *profile)
{
	uint32_t event = profile->info.default_event;
	if (event >= profile->events.count || !(profile->events.items[event].flags & EVENT_WALL))
		return even_counter_of(profile, event);
	return (struct even_counter){sampling_interval(profile, event)};
}

static uint64_t repeats_of(const struct profile *profile, size_t row, struct even_counter *counter)
{
	return profile->samples.event[row] == profile->info.default_event
		       ? even_count(counter, cost_of_sample(&profile->samples, row))
		       : 0;
}

static void write_jitmaps(struct sysprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	for (size_t next = 0; next < writer->functions.count;) {
		uint32_t count = 0;
		APPEND(writer->body, uint32_t, 0);
		/* A name can grow to three times its size in becoming valid. */
		for (; next < writer->functions.count &&
		       writer->body->len < SYSPROF_MAX_FRAME_SIZE - 3 * MAX_NAME_SIZE - 64;
		     next++, count++) {
			uint32_t name =
				profile->functions.items[writer->functions.items[next]].name;
			APPEND(writer->body, uint64_t, made_up_address(next + 1));
			append_text(writer->body, profile_string(profile, name));
		}
		memcpy(writer->body->str, &count, sizeof count);
		write_metadata_frame(writer, SYSPROF_JITMAP, -1);
	}
}

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(((const struct id_map_entry *)a)->key,
		       ((const struct id_map_entry *)b)->key);
}

static GString *make_bundle(struct sysprof_writer *writer)
{
	const struct profile *profile = writer->profile;
	size_t table_size = (writer->uses.entries.count + 1) * SYSPROF_SYMBOL_SIZE;
	GString *bundle = g_string_sized_new(table_size);
	pad_to(bundle, table_size);
	g_autofree uint32_t *names = g_new0(uint32_t, profile->functions.count);
	g_autofree uint32_t *tags = g_new0(uint32_t, profile->modules.count);
	vec_sort(&writer->uses.entries, compare_keys);
	for (size_t i = 0; i < writer->uses.entries.count; i++) {
		uint64_t key = writer->uses.entries.items[i].key;
		uint32_t id = writer->functions.items[(uint32_t)key - 1];
		const struct function *function = &profile->functions.items[id];
		const struct module *module = &profile->modules.items[function->module];
		if (!names[id]) {
			names[id] = (uint32_t)bundle->len;
			append_text(bundle, profile_string(profile, function->name));
		}
		if (!tags[function->module]) {
			tags[function->module] = (uint32_t)bundle->len;
			append_text(bundle, module_in_kernel(module)
						    ? "Kernel"
						    : profile_string(profile, module->name));
		}
		uint64_t address = made_up_address((uint32_t)key);
		struct sysprof_symbol symbol = {address, address + 1, (uint32_t)(key >> 32),
						names[id], tags[function->module]};
		memcpy(bundle->str + i * SYSPROF_SYMBOL_SIZE, &symbol, sizeof symbol);
	}
	/* The reader overwrites the last byte, and wants more than the table. */
	return g_string_append_c(bundle, '\0');
}

static void write_bundle(struct sysprof_writer *writer)
{
	g_autoptr(GString) bundle = make_bundle(writer);
	for (size_t at = 0; at < bundle->len; at += CHUNK_SIZE) {
		size_t size = MIN(bundle->len - at, CHUNK_SIZE);
		bool is_last = at + size == bundle->len;
		APPEND(writer->body, uint16_t, is_last << (G_BYTE_ORDER == G_BIG_ENDIAN ? 15 : 0));
		APPEND(writer->body, uint16_t, (uint16_t)size);
		g_string_append(writer->body, SYSPROF_SYMBOLS_PATH);
		pad_to(writer->body, 4 + SYSPROF_PATH_SIZE);
		g_string_append_len(writer->body, bundle->str + at, (gssize)size);
		write_metadata_frame(writer, SYSPROF_FILE_CHUNK, -1);
	}
}

struct kiln_error *sysprof_write(const struct profile *profile, struct output *output)
{
	uint64_t total = 0;
	struct even_counter counter = counter_of(profile);
	for (size_t row = 0; row < profile->samples.count && total <= MAX_SAMPLES; row++) {
		uint64_t repeats = repeats_of(profile, row, &counter);
		total += MIN(repeats, MAX_SAMPLES + 1);
	}
	if (total > MAX_SAMPLES)
		return error_new(
			KILN_ERROR_LIMIT,
			"Sysprof's format has no weights, and this would take over %d million "
			"samples; export to pprof or speedscope instead",
			MAX_SAMPLES / 1000000);
	CLEANUP(writer_deinit)
	struct sysprof_writer writer = {
		.profile = profile,
		.output = output,
		.body = g_string_new(NULL),
		.numbers = g_new0(uint32_t, profile->functions.count),
		.is_listed = g_new0(bool, profile->processes.count),
		.last_user = g_new0(uint64_t, profile->functions.count),
	};
	write_header(&writer);
	counter = counter_of(profile);
	for (size_t row = 0; row < profile->samples.count; row++) {
		uint64_t repeats = repeats_of(profile, row, &counter);
		if (repeats)
			write_sample(&writer, samples_get(&profile->samples, row), repeats);
	}
	write_jitmaps(&writer);
	write_bundle(&writer);
	return NULL;
}
