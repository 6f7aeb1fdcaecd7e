#include "formats/firefox/firefox_write.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "formats/firefox/thread_tables.h"

enum { PROCESSED_VERSION = 49, GECKO_VERSION = 24 };

struct firefox_writer {
	const struct profile *profile;
	struct output *output;
	struct json json;
	struct thread_tables tables;
	uint32_t event;
	enum tally tally;
	struct even_counter counter;
	bool has_times;
	uint64_t interval;	  /* nanoseconds */
	struct id_map pids, tids; /* how often each was used */
	char pid[32];		  /* of the process being written */
};

/* The viewer's unit of time. Printing a double would take most of the export's time. */
static void write_milliseconds(struct json *json, const char *key, uint64_t nanoseconds)
{
	json_uint(json, key, nanoseconds / 1000000);
	uint64_t rest = nanoseconds % 1000000;
	if (rest)
		g_string_append_c(json->out, '.');
	for (uint64_t place = 100000; rest; rest %= place, place /= 10)
		g_string_append_c(json->out, (char)('0' + rest / place));
}

/* Without times, samples are laid out one interval apart. */
static uint64_t sample_time(const struct firefox_writer *writer, const struct track *track,
			    size_t row)
{
	const struct profile *profile = writer->profile;
	uint64_t time = profile->samples.time[track->samples[row]];
	return writer->has_times ? time - MIN(time, profile->info.start_time)
				 : row * writer->interval;
}

static void write_samples(struct firefox_writer *writer, const struct track *track)
{
	const struct samples *samples = &writer->profile->samples;
	const uint32_t *ids = track->samples;
	struct json *json = &writer->json;
#define COLUMN(key, write) JSON_COLUMN(json, writer->output, key, track->count, write)
	json_begin_object(json, "samples");
	json_uint(json, "length", track->count);
	COLUMN("stack",
	       json_uint(json, NULL,
			 thread_tables_add_stack(&writer->tables, samples->stack[ids[row]])));
	COLUMN("time", write_milliseconds(json, NULL, sample_time(writer, track, row)));
	if (writer->tally == TALLY_MICROSECONDS) {
		json_string(json, "weightType", "tracing-ms");
		COLUMN("weight", write_milliseconds(json, NULL, samples->weight[ids[row]]));
	} else if (event_is_bytes(writer->profile, writer->event)) {
		json_string(json, "weightType", "bytes");
		COLUMN("weight", json_uint(json, NULL, samples->weight[ids[row]]));
	} else {
		json_string(json, "weightType", "samples");
		COLUMN("weight",
		       json_uint(json, NULL,
				 even_count(&writer->counter, cost_of_sample(samples, ids[row]))));
		if (event_is_time(writer->profile, writer->event) && writer->has_times)
			COLUMN("threadCPUDelta",
			       json_uint(json, NULL, samples->weight[ids[row]] / 1000));
	}
	json_end_object(json);
#undef COLUMN
}

/* The viewer tells processes and threads apart by id alone, and ids recur after an exec. */
static const char *unique_id(struct id_map *used, int32_t id, char *text, size_t size)
{
	id = MAX(id, 0);
	unsigned before = (*id_map_at(used, (uint32_t)id))++;
	g_snprintf(text, size, before ? "%d.%u" : "%d", id, before);
	return text;
}

static void write_thread(struct firefox_writer *writer, const struct track *track, bool new_process)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[track->thread];
	const struct process *process = &profile->processes.items[thread->process];
	struct json *json = &writer->json;
	char tid[sizeof writer->pid];
	if (new_process)
		unique_id(&writer->pids, process->pid, writer->pid, sizeof writer->pid);
	json_begin_object(json, NULL);
	json_string(json, "name", thread_display_name(profile, thread));
	json_string(json, "processName",
		    process->name ? profile_string(profile, process->name) : "[unknown]");
	json_string(json, "processType", "default");
	json_string(json, "pid", writer->pid);
	json_string(json, "tid", unique_id(&writer->tids, thread->tid, tid, sizeof tid));
	json_bool(json, "isMainThread",
		  thread->tid >= 0 ? thread->tid == process->pid : new_process);
	json_uint(json, "processStartupTime", 0);
	json_string(json, "processShutdownTime", NULL);
	json_uint(json, "registerTime", 0);
	json_string(json, "unregisterTime", NULL);
	json_begin_array(json, "pausedRanges");
	json_end_array(json);
	write_samples(writer, track);
	thread_tables_write(&writer->tables, json);
	json_end_object(json);
}

static void write_categories(struct json *json)
{
	static const char *const categories[][2] = {[CATEGORY_OTHER] = {"Other", "grey"},
						    [CATEGORY_USER] = {"User", "yellow"},
						    [CATEGORY_KERNEL] = {"Kernel", "orange"},
						    [CATEGORY_JIT] = {"JIT", "green"}};
	json_begin_array(json, "categories");
	for (size_t i = 0; i < G_N_ELEMENTS(categories); i++) {
		json_begin_object(json, NULL);
		json_string(json, "name", categories[i][0]);
		json_string(json, "color", categories[i][1]);
		json_begin_array(json, "subcategories");
		json_string(json, NULL, "Other");
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_meta(struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json *json = &writer->json;
	json_begin_object(json, "meta");
	json_uint(json, "version", GECKO_VERSION);
	json_uint(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", profile_title(profile));
	json_string(json, "importedFrom", "Kiln");
	write_milliseconds(json, "interval", writer->interval);
	write_milliseconds(json, "startTime", profile->info.start_realtime);
	json_uint(json, "processType", 0);
	json_uint(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	json_begin_object(json, "sampleUnits");
	json_string(json, "time", "ms");
	json_string(json, "eventDelay", "ms");
	json_string(json, "threadCPUDelta", "µs");
	json_end_object(json);
	json_begin_array(json, "markerSchema");
	json_end_array(json);
	write_categories(json);
	json_end_object(json);
}

/* The build ID's first 16 bytes as a little-endian GUID, then an age of 0. */
static void write_breakpad_id(struct json *json, const struct build_id *id)
{
	static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
	g_autoptr(GString) text = g_string_new(NULL);
	for (size_t i = 0; i < sizeof order; i++)
		g_string_append_printf(text, "%02X", id->bytes[order[i]]);
	json_string(json, "breakpadId", g_string_append_c(text, '0')->str);
}

static void write_libraries(struct firefox_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json *json = &writer->json;
	json_begin_array(json, "libs");
	vec_for_each (entry, &writer->tables.libraries.entries) {
		const struct module *module = &profile->modules.items[entry->key];
		char build_id[BUILD_ID_TEXT_SIZE];
		json_begin_object(json, NULL);
		json_string(json, "name", profile_string(profile, module->name));
		json_string(json, "debugName", profile_string(profile, module->name));
		json_string(json, "path", profile_string(profile, module->path));
		json_string(json, "debugPath", profile_string(profile, module->path));
		json_string(json, "arch", profile_string(profile, profile->info.machine));
		json_string(json, "codeId",
			    module->build_id.size ? build_id_to_text(&module->build_id, build_id)
						  : NULL);
		write_breakpad_id(json, &module->build_id);
		json_end_object(json);
	}
	json_end_array(json);
}

struct kiln_error *firefox_write(const struct profile *profile, struct output *output)
{
	uint32_t event = profile->info.default_event;
	struct firefox_writer writer = {profile,
					output,
					{output->text},
					.event = event,
					.tally = tally_of_event(profile, event),
					.counter = even_counter_of(profile, event),
					.has_times = profile_has_times(profile),
					.interval = sampling_interval(profile, event)};
	CLEANUP(tracks_deinit) struct tracks tracks;
	tracks_init(&tracks, profile, event);
	/* The viewer refuses a profile without a thread. */
	if (!tracks.list.count)
		vec_push(&tracks.list, (struct track){0});
	thread_tables_init(&writer.tables, profile, output);
	json_begin_object(&writer.json, NULL);
	write_meta(&writer);
	json_begin_array(&writer.json, "threads");
	uint32_t last_process = ID_NONE;
	vec_for_each (track, &tracks.list) {
		uint32_t process = profile->threads.items[track->thread].process;
		write_thread(&writer, track, process != last_process);
		last_process = process;
	}
	json_end_array(&writer.json);
	write_libraries(&writer);
	json_end_object(&writer.json);
	g_string_append_c(output->text, '\n');
	thread_tables_deinit(&writer.tables);
	id_map_deinit(&writer.pids);
	id_map_deinit(&writer.tids);
	return NULL;
}
