#include "formats/perf_data/perf_data.h"

#include "base/cleanup.h"
#include "formats/embedded.h"
#include "formats/perf_data/file.h"

#include <inttypes.h>
#include <sys/utsname.h>

enum { PIPE_HEADER_SIZE = 16, OLD_HEADER_SIZE = 72, SECTION_SIZE = 16 };
enum { EVENT_TYPE_SIZE = 72 };

struct file_section {
	uint64_t offset, size;
};

bool perf_data_matches(struct bytes head)
{
	return bytes_start_with(head, "PERFILE2", 8) || bytes_start_with(head, "2ELIFREP", 8) ||
	       bytes_start_with(head, "PERFFILE", 8);
}

static void file_deinit(struct perf_file *file)
{
	perf_file_drop_queue(file);
	perf_record_deinit(&file->record);
	perf_attributes_deinit(&file->attributes);
	perf_maps_deinit(&file->maps);
	perf_samples_deinit(&file->samples);
	simpleperf_deinit(&file->simpleperf);
	kallsyms_deinit(&file->kallsyms);
	id_map_deinit(&file->first_names);
}

static struct file_section read_section(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);
	return (struct file_section){offset, cursor_u64(cursor)};
}

static struct bytes section_bytes(struct bytes whole, struct file_section section)
{
	return bytes_slice(whole, section.offset, section.size);
}

static struct kiln_error *read_attributes(struct perf_file *file, struct bytes whole,
					  struct file_section section, uint64_t entry_size)
{
	struct cursor table = cursor_over(section_bytes(whole, section), file->swap);
	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE || cursor_left(&table) < entry_size)
		return import_damaged(MIN(section.offset, whole.size),
				      "the table of events is missing or cut off");
	for (size_t id_bytes = 0; cursor_left(&table) >= entry_size;) {
		uint64_t offset = section.offset + cursor_offset(&table);
		struct bytes attr = cursor_bytes(&table, entry_size - SECTION_SIZE);
		struct bytes ids = section_bytes(whole, read_section(&table));
		id_bytes += ids.size;
		if (id_bytes > whole.size || !perf_attributes_add(&file->attributes, attr, ids))
			return import_damaged(offset, "there are too many events or ids");
	}
	return NULL;
}

static void read_event_types(struct perf_file *file, struct bytes bytes)
{
	struct cursor table = cursor_over(bytes, file->swap);
	for (size_t i = 0; i < file->attributes.list.count && cursor_left(&table); i++) {
		struct cursor entry = cursor_sub(&table, EVENT_TYPE_SIZE);
		uint64_t id = cursor_u64(&entry);
		perf_attributes_name_tracepoint(&file->attributes, id, cursor_string(&entry));
	}
}

/* The bitmap is made of longs, whose size shows only in where the usual features are. */
static void read_feature_bits(struct cursor header, bool present[FEATURE_COUNT])
{
	struct cursor peek = header;
	unsigned width =
		cursor_u64(&peek) & (1 << FEATURE_HOSTNAME | 1 << FEATURE_BUILD_ID) ? 64 : 32;
	for (unsigned first = 0; first < FEATURE_COUNT; first += width) {
		uint64_t word = cursor_uint(&header, width / 8);
		for (unsigned bit = 0; bit < width; bit++)
			present[first + bit] = word >> bit & 1;
	}
}

static void read_features(struct perf_file *file, struct bytes whole, uint64_t offset,
			  const bool present[FEATURE_COUNT])
{
	struct cursor table = cursor_over(whole, file->swap);
	cursor_seek(&table, offset);
	bool is_whole = true;
	for (unsigned feature = 0; feature < FEATURE_COUNT; feature++) {
		if (!present[feature])
			continue;
		struct bytes bytes = section_bytes(whole, read_section(&table));
		if (bytes.data && !table.failed)
			perf_file_read_feature(file, feature, bytes);
		else
			is_whole = false;
	}
	if (is_whole)
		return;
	file->profile->info.cut_short = 1;
	import_note(file->profile, NULL,
		    "The file is cut off at offset %zu, in the part that describes the recording.",
		    whole.size);
}

static struct kiln_error *read_neighbours(struct perf_file *file)
{
	const char *path = file->import->path;
	g_autofree char *directory = path ? g_path_get_dirname(path) : NULL;
	g_autofree char *first = path ? g_strconcat(path, ".0", NULL) : NULL;
	bool is_in_directory = path && g_str_has_suffix(first, "/data.0");
	if (file->is_directory && !(path && g_file_test(first, G_FILE_TEST_EXISTS)))
		return error_new(
			KILN_ERROR_FORMAT,
			"it is the header of a perf.data directory, and the samples are in "
			"data.0 and so on beside it; name the directory");
	if (file->is_directory)
		TRY(perf_file_read_directory(file, directory));
	if (!is_in_directory)
		return NULL;
	/* `perf record --kcore` saves the kernel's symbols. */
	g_autofree char *copy = g_build_filename(directory, "kcore_dir", "kallsyms", NULL);
	CLEANUP(stream_deinit) struct stream stream = {0};
	if (g_file_test(copy, G_FILE_TEST_IS_REGULAR)) {
		TRY(error_wrap(stream_open(&stream, copy), "%s", copy));
		kallsyms_deinit(&file->kallsyms);
		kallsyms_parse(stream.window, &file->kallsyms);
	}
	return NULL;
}

static struct kiln_error *read_file(struct perf_file *file, uint64_t header_size)
{
	struct stream *stream = file->import->stream;
	TRY(stream_fill_all(stream));
	struct bytes whole = stream->window;
	struct cursor header = cursor_over(bytes_slice(whole, 0, header_size), file->swap);
	cursor_skip(&header, PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_u64(&header);
	struct file_section attributes = read_section(&header), data = read_section(&header);
	struct file_section event_types = read_section(&header);
	if (header.failed)
		return import_damaged(MIN(whole.size, header_size), "the header is cut off");
	bool features[FEATURE_COUNT];
	read_feature_bits(header, features);
	TRY(read_attributes(file, whole, attributes, entry_size));
	read_event_types(file, section_bytes(whole, event_types));
	if (data.offset < OLD_HEADER_SIZE || data.offset > whole.size)
		return import_damaged(MIN(data.offset, whole.size), "the records are missing");

	/* perf writes the size of the data, and the features after it, when it ends. */
	file->is_unfinished = !data.size || !section_bytes(whole, data).data;
	file->is_directory = features[FEATURE_DIRECTORY];
	if (!file->is_unfinished)
		read_features(file, whole, data.offset + data.size, features);
	if (file->simpleperf.initial_maps.size) {
		struct stream maps;
		stream_init(&maps, file->simpleperf.initial_maps);
		TRY(perf_file_read_records(file, &maps, UINT64_MAX));
	}
	stream_consume(stream, data.offset);
	TRY(perf_file_read_records(file, stream, data.size ?: UINT64_MAX));
	return read_neighbours(file);
}

/* A thread's first samples can come before its name, as when perf attaches to it. */
static void name_early_threads(struct perf_file *file)
{
	struct profile *profile = file->profile;
	vec_for_each (thread, &profile->threads) {
		char stand_in[16];
		g_snprintf(stand_in, sizeof stand_in, ":%d", thread->tid);
		const uint64_t *name = id_map_find(&file->first_names, (uint32_t)thread->tid);
		if (name && strcmp(profile_string(profile, thread->name), stand_in) == 0)
			thread->name = (uint32_t)*name;
	}
}

static void name_locations(struct perf_file *file)
{
	struct profile *profile = file->profile;
	if (!file->simpleperf.is_present && !file->kallsyms.symbols.count)
		return;
	for (uint32_t id = 0; id < profile->locations.count; id++) {
		struct location location = profile->locations.items[id];
		uint64_t start = 0;
		bool in_kernel = perf_maps_kernel_start(
			&file->maps, &profile->modules.items[location.module], &start);
		if (profile->symbols.items[id].frame ||
		    (in_kernel && location.offset == KERNEL_OFFSET_UNKNOWN) ||
		    simpleperf_name_location(&file->simpleperf, id, start) || !in_kernel)
			continue;
		const struct kernel_symbol *symbol =
			embedded_find_kernel_symbol(&file->kallsyms, start + location.offset);
		if (symbol)
			embedded_name_location(profile, id, symbol->name,
					       start + location.offset - symbol->address, 0);
	}
}

static const char *capture_of(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		return "stack copies";
	if ((attr->sample_type & PERF_SAMPLE_BRANCH_STACK) &&
	    (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
		return "last branch records";
	return attr->sample_type & PERF_SAMPLE_CALLCHAIN ? "call chains" : "no callers";
}

/* The first with samples. A hybrid processor has it for each kind of core: then the busiest. */
static void choose_default_event(struct perf_file *file)
{
	struct profile *profile = file->profile;
	g_autofree size_t *counts = g_new0(size_t, MAX_EVENT_TYPES + 1);
	for (size_t i = 0; i < profile->samples.count; i++)
		counts[profile->samples.event[i]]++;
	const struct perf_attribute *chosen = NULL;
	vec_for_each (next, &file->attributes.list) {
		bool is_twin = chosen && chosen->attr.type == PERF_TYPE_HARDWARE &&
			       next->attr.type == PERF_TYPE_HARDWARE &&
			       next->attr.config != chosen->attr.config &&
			       (uint32_t)next->attr.config == (uint32_t)chosen->attr.config;
		if ((!chosen || is_twin) &&
		    counts[next->layout.event] > (chosen ? counts[chosen->layout.event] : 0))
			chosen = next;
	}
	if (!chosen)
		return;
	profile->info.default_event = chosen->layout.event;
	profile->info.capture = profile_intern_string(profile, capture_of(&chosen->attr));
}

static void describe(struct perf_file *file)
{
	struct profile *profile = file->profile;
	struct profile_info *info = &profile->info;
	choose_default_event(file);
	if (!info->recorder)
		info->recorder = profile_intern_string(profile, "perf");
	const struct origin *origin = &file->maps.origin;
	if (origin->date && info->start_time)
		info->start_realtime = origin->date + (info->start_time - origin->date_time);
	info->lost += file->attributes.has_lost_totals ? MAX(file->lost, file->lost_samples)
						       : file->lost + file->lost_samples;
	info->cut_short |= file->is_unfinished;
	if (file->has_trace)
		import_note(profile, "perf inject --itrace=i100usg turns it into samples.",
			    "The file holds a hardware trace, which was left out.");
	if (file->has_counts_only)
		import_note(profile, "Use `perf stat report`.",
			    "The file holds counts from `perf stat record`, and no samples.");
	if (file->guest_samples)
		import_note(profile, NULL, "%" PRIu64 " samples were in virtual machines, unnamed.",
			    file->guest_samples);
}

struct kiln_error *perf_data_read(struct import *import)
{
	struct stream *stream = import->stream;
	struct cursor header = cursor_over(stream->window, false);
	cursor_skip(&header, 8);
	uint64_t header_size = cursor_u64(&header);
	if (header.failed)
		return import_damaged(stream->window.size, "the header is cut off");
	/* The first version's magic is text, so the size has to tell the byte order. */
	bool swap = header_size > UINT32_MAX;
	if (swap)
		header_size = __builtin_bswap64(header_size);
	if (header_size != PIPE_HEADER_SIZE &&
	    (header_size < OLD_HEADER_SIZE || header_size > 4096))
		return import_damaged(8, "no perf.data header has the size %" PRIu64, header_size);

	CLEANUP(file_deinit)
	struct perf_file file = {
		.import = import,
		.profile = import->profile,
		.swap = swap,
		.is_pipe = header_size == PIPE_HEADER_SIZE,
		.attributes = {.profile = import->profile, .swap = swap},
		.samples = {.import = import, .attributes = &file.attributes},
	};
	perf_maps_init(&file.maps, import);
	simpleperf_init(&file.simpleperf, import, &file.attributes);
	/* A file that does not say is unwound only if its binaries are here. */
	struct utsname here;
	perf_file_set_machine(&file, !swap && uname(&here) == 0 ? here.machine : "");
	file.is_machine_assumed = true;
	if (file.is_pipe) {
		stream_consume(stream, PIPE_HEADER_SIZE);
		TRY(perf_file_read_records(&file, stream, UINT64_MAX));
	} else {
		TRY(read_file(&file, header_size));
	}
	TRY(perf_file_deliver(&file, UINT64_MAX));
	perf_samples_finish(&file.samples);
	simpleperf_finish(&file.simpleperf);
	if (!import->profile->samples.count && (file.is_unfinished || !file.attributes.list.count))
		return import_damaged(stream->offset, "it is cut off before its first sample");

	if (file.is_machine_assumed && !origin_is_this_machine(&file.maps.origin))
		import->profile->info.machine = 0;
	name_early_threads(&file);
	name_locations(&file);
	perf_maps_identify_kernel(&file.maps, import->profile);
	describe(&file);
	return NULL;
}
