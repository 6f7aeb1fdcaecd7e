#include "formats/sysprof/sysprof_read.h"

#include "base/cleanup.h"
#include "formats/origin.h"
#include "formats/sysprof/names.h"
#include "perf/order.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

struct capture_frame {
	uint16_t size, cpu;
	int32_t pid;
	uint64_t time;
	uint8_t type;
	struct cursor body;
};

struct capture_process {
	uint32_t name; /* string */
	uint32_t maps_version;
};

struct sysprof_reader {
	struct import *import;
	struct profile *profile;
	bool swap;
	struct sysprof_names names;
	struct origin origin;
	struct perf_order order;
	VEC(struct bytes) maps;
	VEC(struct capture_process) processes;
	struct id_map by_pid, thread_names;
	uint32_t last_version;
	uint32_t events[2]; /* of samples and allocations, plus one */
	VEC(uint32_t) locations;
};

static void reader_deinit(struct sysprof_reader *reader)
{
	sysprof_names_deinit(&reader->names);
	perf_order_deinit(&reader->order);
	vec_deinit(&reader->maps);
	vec_deinit(&reader->processes);
	id_map_deinit(&reader->by_pid);
	id_map_deinit(&reader->thread_names);
	vec_deinit(&reader->locations);
}

bool sysprof_matches(struct bytes head)
{
	struct cursor cursor = cursor_over(head, false);
	uint32_t magic = cursor_u32(&cursor);
	return magic == SYSPROF_MAGIC || __builtin_bswap32(magic) == SYSPROF_MAGIC;
}

static struct capture_frame read_frame(struct bytes bytes, bool swap)
{
	struct cursor cursor = cursor_over(bytes, swap);
	struct capture_frame frame = {.size = cursor_u16(&cursor)};
	frame.cpu = cursor_u16(&cursor);
	frame.pid = (int32_t)cursor_u32(&cursor);
	frame.time = cursor_u64(&cursor);
	frame.type = cursor_u8(&cursor);
	cursor_seek(&cursor, SYSPROF_FRAME_HEADER_SIZE);
	frame.body = cursor_sub(&cursor, (uint64_t)frame.size - SYSPROF_FRAME_HEADER_SIZE);
	/* To the builder -1 is the kernel, and Sysprof uses it for "none". */
	frame.pid = MAX(frame.pid, 0);
	return frame;
}

static struct capture_process *process_of(struct sysprof_reader *reader, int32_t pid)
{
	uint64_t *index = id_map_at(&reader->by_pid, (uint32_t)pid);
	if (!*index)
		*index = 1 +
			 vec_push(&reader->processes,
				  (struct capture_process){.maps_version = ++reader->last_version});
	return &reader->processes.items[*index - 1];
}

static void emit(struct sysprof_reader *reader, const struct event *event)
{
	reader->import->sink->emit(reader->import->sink, event);
}

/* The frame has a command line, or a thread's name. */
static uint32_t read_name(struct profile *profile, struct cursor body)
{
	const char *command = cursor_string(&body);
	if (*command != '/' && *command != '.' && !strstr(command, " -"))
		return profile_intern_string(profile, command);
	size_t size = strcspn(command, " ");
	const char *slash = memrchr(command, '/', size), *start = slash ? slash + 1 : command;
	return string_table_intern(&profile->strings, start, size - (size_t)(start - command));
}

static void add_map(struct sysprof_reader *reader, struct capture_frame frame)
{
	struct event event = {
		.kind = EVENT_MAP, .pid = frame.pid, .tid = frame.pid, .time = frame.time};
	struct map_event *map = &event.map;
	map->start = cursor_u64(&frame.body);
	uint64_t end = cursor_u64(&frame.body);
	map->file_offset = cursor_u64(&frame.body);
	map->inode = cursor_u64(&frame.body);
	map->path = cursor_string(&frame.body);
	if (frame.body.failed || end <= map->start)
		return;
	const char *rest = cursor_string(&frame.body);
	if (*rest == '@')
		map->build_id = build_id_from_text(rest + 1);
	map->size = end - map->start;
	map->protection = PROT_READ | PROT_EXEC;
	map->trust_path = !map->build_id.size && origin_has_file(&reader->origin, map, 0);
	process_of(reader, frame.pid)->maps_version = ++reader->last_version;
	emit(reader, &event);
}

/* New threads have such frames too, and only a process has frames of its own. */
static void add_fork(struct sysprof_reader *reader, struct capture_frame frame)
{
	int32_t child = (int32_t)cursor_u32(&frame.body);
	if (child == frame.pid || !id_map_find(&reader->by_pid, (uint32_t)child) ||
	    !id_map_find(&reader->by_pid, (uint32_t)frame.pid))
		return;
	uint32_t name = process_of(reader, frame.pid)->name;
	*process_of(reader, child) = (struct capture_process){name, ++reader->last_version};
	*id_map_at(&reader->thread_names, (uint32_t)child) = 0;
	emit(reader, &(struct event){.kind = EVENT_FORK,
				     .pid = child,
				     .tid = child,
				     .time = frame.time,
				     .fork = {frame.pid, frame.pid}});
}

/* Threads have no names of their own in a capture, so each goes by that of its process. */
static void name_thread(struct sysprof_reader *reader, int32_t pid, int32_t tid, uint32_t name)
{
	uint64_t *known = id_map_at(&reader->thread_names, (uint32_t)tid);
	if (*known != name)
		emit(reader, &(struct event){.kind = EVENT_NAME,
					     .pid = pid,
					     .tid = tid,
					     .name = profile_string(reader->profile, name)});
	*known = name;
}

static uint32_t read_stack(struct sysprof_reader *reader, struct cursor addresses,
			   struct sysprof_address at)
{
	bool callers_only = at.is_caller, on_host = true;
	reader->locations.count = 0;
	while (cursor_left(&addresses)) {
		at.address = cursor_u64(&addresses);
		if (at.address >= PERF_CONTEXT_MAX) {
			at.in_kernel = at.address == PERF_CONTEXT_KERNEL;
			at.is_caller = callers_only;
			on_host = at.in_kernel || at.address == PERF_CONTEXT_USER;
		} else if (on_host) {
			vec_push(&reader->locations, sysprof_names_locate(&reader->names, at));
			at.is_caller = true;
		}
	}
	uint32_t stack = 0;
	for (size_t i = reader->locations.count; i-- > 0;)
		stack = profile_intern_stack(reader->profile, stack, reader->locations.items[i]);
	return stack;
}

static uint16_t event_of(struct sysprof_reader *reader, bool is_allocation)
{
	struct profile *profile = reader->profile;
	if (!reader->events[is_allocation]) {
		struct event_type type = {
			.name = profile_intern_string(profile,
						      is_allocation ? "alloc_space" : "samples")};
		type.unit = profile_intern_string(profile, is_allocation ? "bytes" : "count");
		reader->events[is_allocation] = 1 + profile_add_event_type(profile, type);
	}
	return (uint16_t)(reader->events[is_allocation] - 1);
}

static bool add_sample(struct sysprof_reader *reader, struct capture_frame frame)
{
	struct cursor *body = &frame.body;
	bool is_allocation = frame.type == SYSPROF_ALLOCATION;
	struct event event = {
		.kind = EVENT_SAMPLE, .pid = frame.pid, .cpu = frame.cpu, .time = frame.time};
	event.sample.weight = 1;
	if (is_allocation) {
		cursor_u64(body); /* the block's address */
		event.sample.weight = cursor_u64(body);
		event.tid = (int32_t)cursor_u32(body);
	}
	uint64_t depth = cursor_u16(body);
	cursor_u16(body);
	if (!is_allocation)
		event.tid = (int32_t)cursor_u32(body);
	struct cursor addresses = cursor_sub(body, depth * sizeof(uint64_t));
	/* A size of 0 marks a release. */
	if (body->failed || (int64_t)event.sample.weight <= 0)
		return !body->failed;
	event.tid = event.tid > 0 ? event.tid : event.pid;
	struct capture_process process = *process_of(reader, frame.pid);
	name_thread(reader, event.pid, event.pid, process.name);
	name_thread(reader, event.pid, event.tid, process.name);
	event.sample.event = event_of(reader, is_allocation);
	event.sample.interned = true;
	event.sample.stack =
		read_stack(reader, addresses,
			   (struct sysprof_address){.pid = frame.pid,
						    .maps_version = process.maps_version,
						    .is_caller = is_allocation});
	import_cover_time(reader->profile, event.time);
	emit(reader, &event);
	return true;
}

static void sort_frame(struct sysprof_reader *reader, struct capture_frame frame,
		       struct bytes bytes)
{
	switch (frame.type) {
	case SYSPROF_JITMAP:
		sysprof_names_add_jitmap(&reader->names, frame.body);
		return;
	case SYSPROF_FILE_CHUNK:
		sysprof_names_add_chunk(&reader->names, frame.body);
		return;
	case SYSPROF_TIMESTAMP:
	case SYSPROF_EXIT:
	case SYSPROF_METADATA:
	case SYSPROF_OVERLAY:
		return;
	case SYSPROF_MAP:
		vec_push(&reader->maps, bytes);
		break;
	case SYSPROF_PROCESS:
		if (!process_of(reader, frame.pid)->name)
			process_of(reader, frame.pid)->name =
				read_name(reader->profile, frame.body);
		break;
	case SYSPROF_SAMPLE:
	case SYSPROF_ALLOCATION:
		process_of(reader, frame.pid);
		break;
	case SYSPROF_FORK:
		break;
	default:
		reader->profile->info.skipped_records++;
		return;
	}
	perf_order_push(&reader->order,
			(struct perf_order_entry){frame.time, bytes.data, frame.size});
}

static bool bytes_are_zero(struct bytes bytes)
{
	return !bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0;
}

static struct kiln_error *sort_frames(struct sysprof_reader *reader)
{
	struct stream *stream = reader->import->stream;
	while (stream->window.size) {
		struct capture_frame frame = read_frame(stream->window, reader->swap);
		/* A writer that reserved room and did not fill it leaves zeros. */
		if (!frame.size && bytes_are_zero(stream->window))
			return NULL;
		bool is_cut = stream->window.size < MAX(frame.size, SYSPROF_FRAME_HEADER_SIZE);
		if (is_cut && reader->order.count) {
			reader->profile->info.cut_short = 1;
			import_note(reader->profile, NULL, "The file is cut off at offset %zu.",
				    (size_t)stream->offset);
			return NULL;
		}
		if (frame.body.failed || frame.size % 8)
			return import_damaged(stream->offset,
					      is_cut ? "it is cut off before its first sample"
						     : "this is not the start of a frame");
		sort_frame(reader, frame, (struct bytes){stream->window.data, frame.size});
		stream_consume(stream, frame.size);
		if (reader->order.count > IMPORT_MAX_ROWS)
			return error_new(KILN_ERROR_LIMIT, "it has over %d million frames",
					 IMPORT_MAX_ROWS / 1000000);
	}
	return NULL;
}

static struct kiln_error *replay(struct sysprof_reader *reader, const uint8_t *start)
{
	/* Sysprof lists /proc while it samples, so a process's first maps hold from the start. */
	for (size_t i = reader->maps.count; i-- > 0;) {
		struct capture_frame frame = read_frame(reader->maps.items[i], reader->swap);
		frame.time = 0;
		add_map(reader, frame);
	}
	for (struct perf_order_entry entry; perf_order_pop(&reader->order, UINT64_MAX, &entry);) {
		struct capture_frame frame =
			read_frame((struct bytes){entry.data, entry.size}, reader->swap);
		if (frame.type == SYSPROF_MAP)
			add_map(reader, frame);
		else if (frame.type == SYSPROF_FORK)
			add_fork(reader, frame);
		else if (frame.type == SYSPROF_PROCESS)
			process_of(reader, frame.pid)->name =
				read_name(reader->profile, frame.body);
		else if (!add_sample(reader, frame))
			return import_damaged((uint64_t)(entry.data - start),
					      "a sample's addresses overrun its frame");
		stream_touch(reader->import->stream, entry.size);
		TRY(import_check_size(reader->profile));
	}
	return NULL;
}

static void set_date(struct profile *profile, struct cursor header)
{
	struct cursor field = cursor_sub(&header, SYSPROF_DATE_SIZE);
	g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(cursor_string(&field), NULL);
	uint64_t time = cursor_u64(&header);
	if (date && profile->info.start_time >= time && profile->info.start_time)
		profile->info.start_realtime = (uint64_t)g_date_time_to_unix(date) * 1000000000 +
					       (profile->info.start_time - time);
}

struct kiln_error *sysprof_read(struct import *import)
{
	struct stream *stream = import->stream;
	TRY(stream_fill_all(stream));
	if (stream->window.size < SYSPROF_HEADER_SIZE)
		return import_damaged(stream->window.size, "the header is cut off");
	struct cursor header = cursor_over(stream->window, false);
	cursor_u32(&header);
	uint8_t version = cursor_u8(&header);
	if (version != 1)
		return import_damaged(4, "Sysprof's format has no version %u", version);
	header.swap = (cursor_u8(&header) & 1) != (G_BYTE_ORDER == G_LITTLE_ENDIAN);
	cursor_u16(&header);

	CLEANUP(reader_deinit)
	struct sysprof_reader reader = {.import = import,
					.profile = import->profile,
					.swap = header.swap,
					.origin = origin_of(import)};
	sysprof_names_init(&reader.names, import);
	stream_consume(stream, SYSPROF_HEADER_SIZE);
	TRY(sort_frames(&reader));
	TRY(sysprof_names_load(&reader.names, reader.swap));
	TRY(replay(&reader, header.start));
	if (reader.events[0] || !reader.events[1])
		import->profile->info.default_event = event_of(&reader, false);
	import->profile->info.recorder = profile_intern_string(import->profile, "Sysprof");
	set_date(import->profile, header);
	return NULL;
}
