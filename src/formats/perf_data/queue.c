#include "formats/perf_data/file.h"

/* Copies of records that wait for their turn. Past this the earliest go without waiting. */
enum { MAX_COPIED_SIZE = 256 << 20 };

/* An entry's tag is its attribute's index, and this if the record is a copy. */
enum { TAG_COPIED = 1 << 16 };

static struct kiln_error *damaged_record(const struct perf_file *file, struct bytes record,
					 const char *cause)
{
	const struct stream *stream = file->import->stream;
	uint64_t behind = (uintptr_t)stream->window.data - (uintptr_t)record.data;
	bool in_place = stream->stable && behind <= stream->offset;
	return import_damaged(stream->offset - (in_place ? behind : 0), "%s %s",
			      in_place ? "the record" : "a record shortly before it", cause);
}

/*
 * A user who may not see kernel addresses records an image that starts at 0. The builder keeps
 * no offsets in that, so the part that the file has symbols for is mapped again.
 */
static void map_named_kernel(struct perf_file *file)
{
	struct map_event *map = &file->record.event.map;
	uint64_t first = simpleperf_first_kernel_address(&file->simpleperf);
	vec_for_each (symbol, &file->kallsyms.symbols)
		if (kernel_symbol_is_code(symbol) && !symbol->module)
			first = MIN(first, symbol->address);
	if (first >= map->size)
		return;
	map->start = first;
	map->size -= first;
	perf_maps_complete(&file->maps, file->profile, &file->record);
	file->import->sink->emit(file->import->sink, &file->record.event);
}

static void deliver_side_event(struct perf_file *file)
{
	struct perf_record *record = &file->record;
	struct event *event = &record->event;
	switch (event->kind) {
	case EVENT_LOST:
		/* The flag marks samples that a filter dropped on purpose. */
		if (record->type == PERF_RECORD_LOST)
			file->lost += event->lost;
		else if (!(record->misc & 1 << 15))
			file->lost_samples += event->lost;
		return;
	case EVENT_FORK:
		/* perf makes these up for threads that ran already, and lists their maps next. */
		if (record->misc & PERF_RECORD_MISC_FORK_EXEC)
			return;
		break;
	case EVENT_MAP:
		if (file->simpleperf.is_present)
			simpleperf_complete_map(&file->simpleperf, event);
		if (!event->map.generated &&
		    !perf_maps_complete(&file->maps, file->profile, record))
			return;
		break;
	case EVENT_EXEC:
	case EVENT_NAME: {
		uint64_t *name = id_map_at(&file->first_names, (uint32_t)event->tid);
		if (!*name)
			*name = profile_intern_string(file->profile, event->name);
		perf_samples_flush_thread(&file->samples, event->tid);
		break;
	}
	case EVENT_EXIT:
		perf_samples_flush_thread(&file->samples, event->tid);
		simpleperf_follow_thread(&file->simpleperf, event);
		break;
	case EVENT_SWITCH:
		simpleperf_follow_thread(&file->simpleperf, event);
		return;
	default:
		break;
	}
	file->import->sink->emit(file->import->sink, event);
	if (record->type == PERF_RECORD_MMAP && event->pid == PID_KERNEL && !event->map.start)
		map_named_kernel(file);
}

static void deliver_sample(struct perf_file *file, const struct perf_attribute *attribute)
{
	struct perf_record *record = &file->record;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	file->guest_samples +=
		mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
	if (attribute->layout.event == NO_EVENT)
		file->profile->info.skipped_records++;
	else if (!file->simpleperf.is_present ||
		 !simpleperf_take_sample(&file->simpleperf, record, attribute))
		perf_samples_add(&file->samples, record, attribute);
}

static struct kiln_error *deliver(struct perf_file *file, struct bytes bytes, size_t index)
{
	const struct perf_attribute *attribute = &file->attributes.list.items[index];
	switch (perf_record_decode(&file->record, &attribute->layout, file->sp_register, bytes)) {
	case PERF_DECODED:
		if (file->record.event.kind == EVENT_SAMPLE)
			deliver_sample(file, attribute);
		else
			deliver_side_event(file);
		break;
	case PERF_USER_CHAIN:
		perf_samples_add_user_chain(&file->samples, &file->record);
		break;
	case PERF_IGNORED:
		break;
	case PERF_SKIPPED:
		file->profile->info.skipped_records++;
		break;
	case PERF_DAMAGED:
		return damaged_record(file, bytes,
				      "is too short for the fields that it should have");
	}
	return NULL;
}

static struct kiln_error *deliver_entry(struct perf_file *file, struct perf_order_entry entry)
{
	struct kiln_error *error =
		deliver(file, (struct bytes){entry.data, entry.size}, entry.tag & ~TAG_COPIED);
	if (entry.tag & TAG_COPIED) {
		file->copied_size -= entry.size + sizeof entry;
		g_free((void *)entry.data);
	} else {
		stream_touch(file->import->stream, entry.size);
	}
	/* A plain file's size bounds what it can make; a compressed one's does not. */
	return error || !(entry.tag & TAG_COPIED) ? error : import_check_size(file->profile);
}

struct kiln_error *perf_file_deliver(struct perf_file *file, uint64_t time)
{
	for (struct perf_order_entry entry; perf_order_pop(&file->order, time, &entry);)
		TRY(deliver_entry(file, entry));
	return NULL;
}

void perf_file_drop_queue(struct perf_file *file)
{
	for (struct perf_order_entry entry; perf_order_pop(&file->order, UINT64_MAX, &entry);)
		if (entry.tag & TAG_COPIED)
			g_free((void *)entry.data);
	perf_order_deinit(&file->order);
}

/* perf puts the id at one place for all events. What it makes up itself has the id 0. */
static size_t attribute_of(struct perf_attributes *attributes, struct bytes record)
{
	if (attributes->list.count == 1)
		return 0;
	const struct perf_attribute *first = attributes->list.items;
	const struct perf_attribute *found =
		perf_attributes_find(attributes, perf_record_id(&first->layout, record));
	return found ? (size_t)(found - first) : 0;
}

struct kiln_error *perf_file_enqueue(struct perf_file *file, struct bytes record, bool stable,
				     uint64_t *time)
{
	if (!file->attributes.list.count)
		return damaged_record(file, record, "comes before any description of an event");
	size_t index = attribute_of(&file->attributes, record);
	const struct perf_layout *layout = &file->attributes.list.items[index].layout;
	/* Without a time on every kind of record, the file's order is the best there is. */
	struct perf_order_entry entry = {layout->sample_id_all ? perf_record_time(layout, record)
							       : 0,
					 record.data, (uint32_t)record.size, (uint32_t)index};
	/* What perf lists at the start has the time 0, and waits until the start is known. */
	bool is_timed = layout->sample_id_all && (layout->sample_type & PERF_SAMPLE_TIME);
	if ((!entry.time && !is_timed) || entry.time == UINT64_MAX) {
		TRY(deliver(file, record, index));
		return stable ? NULL : import_check_size(file->profile);
	}
	*time = entry.time ?: *time;
	file->maps.origin.first_time = file->maps.origin.first_time ?: entry.time;
	file->latest_time = MAX(file->latest_time, entry.time);
	if (!stable) {
		entry.data = g_memdup2(record.data, record.size);
		entry.tag |= TAG_COPIED;
		file->copied_size += record.size + sizeof entry;
	}
	perf_order_push(&file->order, entry);
	if (file->copied_size > MAX_COPIED_SIZE)
		while (file->copied_size > MAX_COPIED_SIZE / 2 &&
		       perf_order_pop(&file->order, UINT64_MAX, &entry))
			TRY(deliver_entry(file, entry));
	return NULL;
}
