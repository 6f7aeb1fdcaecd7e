#include "formats/perfetto/perfetto_write.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "formats/protobuf.h"

/* Field numbers, from Perfetto's protos/perfetto/trace. Each interned message has IID. */
enum { TRACE_PACKET = 1, IID = 1, STRING_TEXT = 2 };
enum {
	PACKET_PROCESS_TREE = 2,
	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_INTERNED = 12,
	PACKET_FLAGS = 13,
	PACKET_SAMPLE = 66
};
enum { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum {
	INTERNED_NAMES = 5,
	INTERNED_FRAMES = 6,
	INTERNED_STACKS = 7,
	INTERNED_BUILD_IDS = 16,
	INTERNED_PATHS = 17,
	INTERNED_MAPPINGS = 19
};
enum { MAPPING_BUILD_ID = 2, MAPPING_PATH = 7 };
enum { FRAME_NAME = 2, FRAME_MAPPING = 3, FRAME_OFFSET = 4 };
enum { STACK_FRAMES = 2 };
enum { SAMPLE_CPU = 1, SAMPLE_PID = 2, SAMPLE_TID = 3, SAMPLE_STACK = 4, SAMPLE_MODE = 5 };
enum { MODE_KERNEL = 1, MODE_USER = 2 };
enum { TREE_PROCESSES = 1, TREE_THREADS = 2, PROCESS_PID = 1, PROCESS_COMMAND = 3 };
enum { THREAD_TID = 1, THREAD_NAME = 2, THREAD_PID = 3 };

/* Samples that are made from weights are spread more thinly to stay near this many. */
enum { MOST_MADE_SAMPLES = 5 * 1000 * 1000, FIRST_SPARE_ID = 1 << 22 };

struct perfetto_writer {
	const struct profile *profile;
	struct output *output;
	GString *packet, *interned, *message, *item, *text;
	bool *stacks, *modules, *names; /* which are interned */
	struct id_map frames;		/* by location and frame; values are their iids */
	VEC(uint64_t) path;
	struct id_map ids; /* pids and tids that are taken */
	uint64_t tick;	   /* of a wall-clock profile, or 0 */
	struct even_counter counter;
	bool started;
};

static void end_packet(struct perfetto_writer *writer, uint64_t time)
{
	protobuf_append_uint(writer->packet, PACKET_TIMESTAMP, time);
	protobuf_append_uint(writer->packet, PACKET_SEQUENCE, 1);
	protobuf_append_uint(writer->packet, PACKET_FLAGS,
			     writer->started ? NEEDS_STATE : STATE_CLEARED);
	if (writer->interned->len)
		protobuf_append_message(writer->packet, PACKET_INTERNED, writer->interned);
	protobuf_append_message(writer->output->text, TRACE_PACKET, writer->packet);
	output_flush_if_full(writer->output);
	writer->started = true;
}

static void append_text(struct perfetto_writer *writer, unsigned field, const char *text)
{
	escape_text(writer->text, text);
	protobuf_append_message(writer->item, field, writer->text);
}

static void intern_module(struct perfetto_writer *writer, uint32_t id)
{
	const struct module *module = &writer->profile->modules.items[id];
	const char *path = profile_string(writer->profile, module->path);
	/* The reader puts a slash before each part of a path. */
	protobuf_append_uint(writer->item, IID, id + 1);
	append_text(writer, STRING_TEXT, path + (*path == '/'));
	protobuf_append_message(writer->interned, INTERNED_PATHS, writer->item);
	protobuf_append_uint(writer->item, IID, id + 1);
	protobuf_append_bytes(writer->item, STRING_TEXT, module->build_id.bytes,
			      module->build_id.size);
	protobuf_append_message(writer->interned, INTERNED_BUILD_IDS, writer->item);
	protobuf_append_uint(writer->item, IID, id + 1);
	protobuf_append_uint(writer->item, MAPPING_BUILD_ID, id + 1);
	protobuf_append_uint(writer->item, MAPPING_PATH, id + 1);
	protobuf_append_message(writer->interned, INTERNED_MAPPINGS, writer->item);
	writer->modules[id] = true;
}

static uint64_t intern_frame(struct perfetto_writer *writer, const struct stack_walk *walk)
{
	const struct profile *profile = writer->profile;
	uint64_t *iid = id_map_at(&writer->frames, (uint64_t)walk->location << 32 | walk->frame);
	if (*iid)
		return *iid;
	const struct location *location = &profile->locations.items[walk->location];
	uint32_t name = profile->functions.items[profile->frames.items[walk->frame].function].name;
	if (!writer->modules[location->module])
		intern_module(writer, location->module);
	if (!writer->names[name]) {
		protobuf_append_uint(writer->item, IID, name + 1);
		append_text(writer, STRING_TEXT, profile_string(profile, name));
		protobuf_append_message(writer->interned, INTERNED_NAMES, writer->item);
		writer->names[name] = true;
	}
	protobuf_append_uint(writer->item, IID, *iid = writer->frames.entries.count);
	protobuf_append_uint(writer->item, FRAME_NAME, name + 1);
	protobuf_append_uint(writer->item, FRAME_MAPPING, location->module + 1);
	protobuf_append_uint(writer->item, FRAME_OFFSET, location->offset);
	protobuf_append_message(writer->interned, INTERNED_FRAMES, writer->item);
	return *iid;
}

static void intern_stack(struct perfetto_writer *writer, uint32_t stack)
{
	for (struct stack_walk walk = stack_walk_start(writer->profile, stack); walk.frame;
	     stack_walk_step(&walk))
		vec_push(&writer->path, intern_frame(writer, &walk));
	protobuf_append_uint(writer->item, IID, stack + 1);
	while (writer->path.count)
		protobuf_append_uint(writer->item, STACK_FRAMES,
				     writer->path.items[--writer->path.count]);
	protobuf_append_message(writer->interned, INTERNED_STACKS, writer->item);
	writer->stacks[stack] = true;
}

struct task {
	uint32_t pid, tid;
};

static void write_sample(struct perfetto_writer *writer, struct task task, size_t index,
			 uint64_t time)
{
	const struct profile *profile = writer->profile;
	uint32_t stack = profile->samples.stack[index], cpu = profile->samples.cpu[index];
	uint32_t module = profile->locations.items[profile->stacks.items[stack].location].module;
	if (!writer->stacks[stack])
		intern_stack(writer, stack);
	protobuf_append_nonzero(writer->message, SAMPLE_CPU, cpu == CPU_UNKNOWN ? 0 : cpu);
	protobuf_append_uint(writer->message, SAMPLE_PID, task.pid);
	protobuf_append_uint(writer->message, SAMPLE_TID, task.tid);
	protobuf_append_uint(writer->message, SAMPLE_STACK, stack + 1);
	protobuf_append_uint(writer->message, SAMPLE_MODE,
			     module_in_kernel(&profile->modules.items[module]) ? MODE_KERNEL
									       : MODE_USER);
	protobuf_append_message(writer->packet, PACKET_SAMPLE, writer->message);
	end_packet(writer, time);
}

/* Perfetto's samples have no weight, so a stretch of wall-clock time is one at each tick in it. */
static void write_track(struct perfetto_writer *writer, const struct track *track, struct task task)
{
	const struct samples *samples = &writer->profile->samples;
	for (size_t i = 0; i < track->count && !writer->output->errnum; i++) {
		uint32_t index = track->samples[i];
		uint64_t start = samples->time[index], tick = writer->tick;
		if (!tick) {
			uint64_t count = even_count(&writer->counter,
						    (struct cost){samples->weight[index], 1});
			for (uint64_t n = 0; n < count; n++)
				write_sample(writer, task, index, start);
			continue;
		}
		uint64_t first = (tick - start % tick) % tick, weight = samples->weight[index];
		for (uint64_t n = 0; weight > first && n <= (weight - first - 1) / tick; n++)
			write_sample(writer, task, index, start + first + n * tick);
	}
}

/* An id that is unknown, or that an earlier program had, becomes one past those of Linux. */
static uint32_t claim_id(struct perfetto_writer *writer, int32_t id)
{
	uint32_t claimed = id >= 0 && !id_map_find(&writer->ids, (uint32_t)id)
				   ? (uint32_t)id
				   : FIRST_SPARE_ID + writer->ids.entries.count;
	id_map_at(&writer->ids, claimed);
	return claimed;
}

static void write_tracks(struct perfetto_writer *writer, const struct tracks *tracks)
{
	const struct profile *profile = writer->profile;
	const struct process *last = NULL;
	struct task task = {0};
	vec_for_each (track, &tracks->list) {
		const struct thread *thread = &profile->threads.items[track->thread];
		const struct process *process = &profile->processes.items[thread->process];
		if (process != last) {
			protobuf_append_uint(writer->item, PROCESS_PID,
					     task.pid = claim_id(writer, process->pid));
			append_text(writer, PROCESS_COMMAND,
				    profile_string(profile, process->name));
			protobuf_append_message(writer->message, TREE_PROCESSES, writer->item);
		}
		last = process;
		task.tid = thread->tid >= 0 && thread->tid == process->pid
				   ? task.pid
				   : claim_id(writer, thread->tid);
		protobuf_append_uint(writer->item, THREAD_TID, task.tid);
		append_text(writer, THREAD_NAME, thread_display_name(profile, thread));
		protobuf_append_uint(writer->item, THREAD_PID, task.pid);
		protobuf_append_message(writer->message, TREE_THREADS, writer->item);
		protobuf_append_message(writer->packet, PACKET_PROCESS_TREE, writer->message);
		end_packet(writer, profile->info.start_time);
		write_track(writer, track, task);
	}
}

static uint64_t wall_tick(const struct profile *profile, uint32_t event)
{
	double total = 0;
	for (size_t i = 0; i < profile->samples.count; i++)
		total +=
			profile->samples.event[i] == event ? (double)profile->samples.weight[i] : 0;
	return MAX(sampling_interval(profile, event),
		   (uint64_t)MIN(total / MOST_MADE_SAMPLES, 1e18));
}

struct kiln_error *perfetto_write(const struct profile *profile, struct output *output)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	if (selection.cost.samples && !profile_has_times(profile))
		return error_new(KILN_ERROR_UNSUPPORTED,
				 "its samples have no times, which a Perfetto trace needs; use "
				 "--format pprof");
	g_autofree bool *stacks = g_new0(bool, profile->stacks.count);
	g_autofree bool *modules = g_new0(bool, profile->modules.count);
	g_autofree bool *names = g_new0(bool, profile->strings.strings.count);
	struct perfetto_writer writer = {profile, output, .stacks = stacks, .modules = modules,
					 .names = names};
	GString **buffers[] = {&writer.packet, &writer.interned, &writer.message, &writer.item,
			       &writer.text};
	for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
		*buffers[i] = g_string_new(NULL);
	if (tally_of_event(profile, selection.event) == TALLY_MICROSECONDS)
		writer.tick = wall_tick(profile, selection.event);
	writer.counter = even_counter_of(profile, selection.event);
	if (writer.counter.period)
		writer.counter.period =
			MAX(writer.counter.period,
			    selection.cost.weight / MAX(profile->samples.count, MOST_MADE_SAMPLES));
	CLEANUP(tracks_deinit) struct tracks tracks;
	tracks_init(&tracks, profile, selection.event);
	end_packet(&writer, profile->info.start_time);
	write_tracks(&writer, &tracks);
	for (size_t i = 0; i < G_N_ELEMENTS(buffers); i++)
		g_string_free(*buffers[i], TRUE);
	id_map_deinit(&writer.frames);
	id_map_deinit(&writer.ids);
	vec_deinit(&writer.path);
	return NULL;
}
