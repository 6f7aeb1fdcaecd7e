#include "formats/pprof/pprof_read.h"

#include "base/cleanup.h"
#include "formats/pprof/schema.h"
#include "formats/pprof/tables.h"
#include "formats/pprof/values.h"
#include "formats/protobuf.h"

#include <inttypes.h>

struct numbers {
	VEC(uint64_t) list;
};

struct pprof_reader {
	struct profile *profile;
	struct bytes bytes;
	struct pprof_tables tables;
	struct pprof_values values;
	uint32_t program; /* string */
	struct id_map processes;
	struct numbers locations, numbers; /* of the current sample */
};

/* What a sample's labels say. */
struct identity {
	struct thread thread;
	int32_t pid;
	uint32_t process_name;
};

static void reader_deinit(struct pprof_reader *reader)
{
	pprof_tables_deinit(&reader->tables);
	vec_deinit(&reader->values.types);
	id_map_deinit(&reader->processes);
	vec_deinit(&reader->locations.list);
	vec_deinit(&reader->numbers.list);
}

static bool is_message(uint64_t number)
{
	return number < PROFILE_STRING || number == PROFILE_PERIOD_TYPE;
}

static bool fits_schema(const struct protobuf_field *field)
{
	if (is_message(field->number) || field->number == PROFILE_STRING)
		return field->wire == WIRE_BYTES;
	return field->wire == WIRE_VARINT || field->number == PROFILE_COMMENT ||
	       field->number >= PROFILE_FIELDS;
}

bool pprof_matches(struct bytes head)
{
	/* Text can start like a message, but only a message has these control characters. */
	bool is_binary = false;
	for (size_t i = 0; i < MIN(head.size, 64); i++)
		is_binary |= head.data[i] <= '\b';
	struct cursor message = protobuf_cursor(head);
	int seen = 0;
	for (struct protobuf_field field; seen < 4 && protobuf_next(&message, &field); seen++)
		if (field.number >= PROFILE_FIELDS || !fits_schema(&field) ||
		    (is_message(field.number) && !protobuf_read_numbers(field.bytes, NULL, 0)))
			return false;
	return is_binary && seen >= 2;
}

/* A list is one packed field or many single ones. */
static bool append_numbers(struct numbers *numbers, const struct protobuf_field *field)
{
	if (field->wire != WIRE_BYTES)
		vec_push(&numbers->list, field->value);
	struct cursor packed = protobuf_cursor(field->bytes);
	while (cursor_left(&packed) && numbers->list.count <= IMPORT_MAX_DEPTH)
		vec_push(&numbers->list, cursor_uleb(&packed));
	return !packed.failed && numbers->list.count <= IMPORT_MAX_DEPTH;
}

static void read_type(struct pprof_reader *reader, struct bytes bytes, uint32_t *name,
		      uint32_t *unit)
{
	uint64_t fields[TYPE_FIELDS] = {0};
	if (!protobuf_read_numbers(bytes, fields, TYPE_FIELDS))
		reader->tables.fault = "a malformed sample type";
	*name = pprof_tables_string(&reader->tables, fields[TYPE_NAME]);
	*unit = pprof_tables_string(&reader->tables, fields[TYPE_UNIT]);
}

static struct kiln_error *read_tables(struct pprof_reader *reader)
{
	struct cursor message = protobuf_cursor(reader->bytes);
	struct protobuf_field field;
	for (size_t offset = 0; offset < reader->bytes.size; offset = cursor_offset(&message)) {
		if (!protobuf_next(&message, &field) || !fits_schema(&field))
			return import_damaged(offset, "a pprof field is malformed or cut off");
		pprof_tables_add(&reader->tables, field.number, field.bytes);
		if (pprof_tables_are_too_large(&reader->tables))
			return error_new(KILN_ERROR_LIMIT,
					 "it has over 10 million strings, functions and locations");
	}
	return NULL;
}

static void read_header(struct pprof_reader *reader)
{
	struct pprof_values *values = &reader->values;
	struct profile_info *info = &reader->profile->info;
	struct cursor message = protobuf_cursor(reader->bytes);
	for (struct protobuf_field field; protobuf_next(&message, &field);) {
		struct pprof_type type = {0};
		if (field.number == PROFILE_SAMPLE_TYPE && values->types.count < MAX_EVENT_TYPES) {
			read_type(reader, field.bytes, &type.name, &type.unit);
			vec_push(&values->types, type);
		} else if (field.number == PROFILE_PERIOD_TYPE) {
			read_type(reader, field.bytes, &values->period_type, &values->period_unit);
		} else if (field.number == PROFILE_PERIOD && field.value <= INT64_MAX) {
			values->period = field.value;
		} else if (field.number == PROFILE_DEFAULT_SAMPLE_TYPE) {
			values->default_type = pprof_tables_string(&reader->tables, field.value);
		} else if (field.number == PROFILE_TIME && field.value <= INT64_MAX) {
			info->start_realtime = field.value;
		}
	}
}

static bool read_lists(struct pprof_reader *reader, struct bytes sample, bool with_locations)
{
	reader->locations.list.count = reader->numbers.list.count = 0;
	struct cursor message = protobuf_cursor(sample);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if ((field.number == SAMPLE_VALUES && !append_numbers(&reader->numbers, &field)) ||
		    (field.number == SAMPLE_LOCATIONS && with_locations &&
		     !append_numbers(&reader->locations, &field)))
			return false;
	return !message.failed && reader->numbers.list.count == reader->values.types.count;
}

/* Differences of two profiles have them, and a weight cannot be below zero. */
static struct kiln_error *leave_out_negative_types(struct pprof_reader *reader)
{
	struct cursor message = protobuf_cursor(reader->bytes);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number == PROFILE_SAMPLE && read_lists(reader, field.bytes, false))
			for (size_t i = 0; i < reader->numbers.list.count; i++)
				reader->values.types.items[i].is_left_out |=
					reader->numbers.list.items[i] > INT64_MAX;
	bool any_left = false;
	vec_for_each (type, &reader->values.types) {
		any_left |= !type->is_left_out;
		if (type->is_left_out)
			import_note(reader->profile, NULL,
				    "The sample type %s has negative values and was left out.",
				    profile_string(reader->profile, type->name));
	}
	return any_left ? NULL
			: error_new(KILN_ERROR_UNSUPPORTED,
				    "it has negative values, so it is the difference of two "
				    "profiles; give those to `kiln diff`");
}

static bool is_one_of(const char *key, const char *const *keys)
{
	return g_strv_contains(keys, key);
}
#define KEY_IS(...) is_one_of(key, (const char *const[]){__VA_ARGS__, NULL})

static void read_label(struct pprof_reader *reader, struct bytes bytes, struct identity *identity)
{
	struct profile *profile = reader->profile;
	uint64_t fields[LABEL_FIELDS] = {0};
	if (!protobuf_read_numbers(bytes, fields, LABEL_FIELDS))
		reader->tables.fault = "a malformed label";
	struct label label = {.next = identity->thread.labels};
	label.key = pprof_tables_string(&reader->tables, fields[LABEL_KEY]);
	label.value = pprof_tables_string(&reader->tables, fields[LABEL_TEXT]);
	const char *key = profile_string(profile, label.key);
	uint64_t number = fields[LABEL_NUMBER];
	bool is_id = !label.value && number <= INT32_MAX;
	if (is_id && KEY_IS("pid")) {
		identity->pid = (int32_t)number;
	} else if (is_id && KEY_IS("tid", "thread id", "thread_id")) {
		identity->thread.tid = (int32_t)number;
	} else if (label.value && KEY_IS("thread", "thread name", "thread_name", "thread_comm")) {
		identity->thread.name = label.value;
	} else if (label.value && KEY_IS("process", "comm")) {
		identity->process_name = label.value;
	} else if (label.value && KEY_IS("cgroup")) {
		identity->thread.cgroup = label.value;
	} else {
		if (!label.value) {
			char digits[24];
			g_snprintf(digits, sizeof digits, "%" PRId64, (int64_t)number);
			label.value = profile_intern_string(profile, digits);
			/* pprof takes the key for the unit where there is none. */
			label.unit = pprof_tables_string(&reader->tables, fields[LABEL_UNIT])
					     ?: label.key;
		}
		identity->thread.labels = profile_intern_label(profile, label);
	}
}

static uint32_t read_thread(struct pprof_reader *reader, struct bytes sample)
{
	struct identity identity = {.thread.tid = -1, .pid = -1, .process_name = reader->program};
	struct cursor message = protobuf_cursor(sample);
	for (struct protobuf_field field; protobuf_next(&message, &field);)
		if (field.number == SAMPLE_LABEL && reader->profile->labels.count < IMPORT_MAX_ROWS)
			read_label(reader, field.bytes, &identity);
	identity.thread.process = import_intern_process(reader->profile, &reader->processes,
							identity.pid, identity.process_name);
	identity.thread.name = identity.thread.name ?: identity.process_name;
	return profile_intern_thread(reader->profile, identity.thread);
}

static struct kiln_error *read_samples(struct pprof_reader *reader)
{
	struct profile *profile = reader->profile;
	struct cursor message = protobuf_cursor(reader->bytes);
	struct protobuf_field field;
	for (size_t offset = 0; protobuf_next(&message, &field); offset = cursor_offset(&message)) {
		if (field.number != PROFILE_SAMPLE)
			continue;
		if (!read_lists(reader, field.bytes, true))
			return import_damaged(
				offset,
				"a sample is malformed, is over %d frames deep, or does "
				"not have %zu values",
				IMPORT_MAX_DEPTH, reader->values.types.count);
		uint32_t stack = 0;
		for (size_t i = reader->locations.list.count; i-- > 0;)
			stack = profile_intern_stack(
				profile, stack,
				pprof_tables_location(&reader->tables,
						      reader->locations.list.items[i]));
		pprof_values_emit(&reader->values, reader->numbers.list.items,
				  read_thread(reader, field.bytes), stack);
		if (reader->tables.fault)
			return import_damaged(offset, "a sample refers to %s",
					      reader->tables.fault);
		TRY(import_check_size(profile));
	}
	return NULL;
}

struct kiln_error *pprof_read(struct import *import)
{
	TRY(stream_fill_all(import->stream));
	CLEANUP(reader_deinit)
	struct pprof_reader reader = {
		.profile = import->profile,
		.bytes = import->stream->window,
		.tables.profile = import->profile,
		.values.import = import,
	};
	TRY(read_tables(&reader));
	read_header(&reader);
	if (reader.tables.fault || !reader.values.types.count)
		return import_damaged(reader.bytes.size,
				      "it ends without the sample types of a pprof profile");
	reader.program = pprof_tables_program(&reader.tables)
				 ?: profile_intern_string(reader.profile, "program");
	TRY(leave_out_negative_types(&reader));
	TRY(pprof_values_start(&reader.values));
	TRY(read_samples(&reader));
	pprof_values_finish(&reader.values);
	return NULL;
}
