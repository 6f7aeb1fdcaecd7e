#include "formats/script/script_read.h"

#include "base/cleanup.h"
#include "formats/folded/folded_read.h"
#include "formats/script/script_line.h"
#include "formats/script/script_stack.h"

#include <inttypes.h>

/* What the frames that follow belong to. */
enum pending { NOTHING, MAYBE_SAMPLE, SAMPLE };

struct script_reader {
	struct import *import;
	struct profile *profile;
	struct script_stack stack;
	struct id_map events, processes;

	enum pending pending;
	struct script_header header; /* without its text, which has gone with the line */
	uint32_t comm, event;	     /* strings */
	bool has_own_frame;	     /* on the header's line */
	bool has_tabs;		     /* its frames start with one */
	bool skips_frames;	     /* they belong to a record that is no sample */
	uint64_t header_line, stray_lines, first_stray_line;
};

static void reader_deinit(struct script_reader *reader)
{
	script_stack_deinit(&reader->stack);
	id_map_deinit(&reader->events);
	id_map_deinit(&reader->processes);
}

bool script_line_matches(struct text line)
{
	struct script_header header = script_parse_header(line);
	struct script_frame frame;
	if (header.has_time)
		return !folded_line_matches(line) || !text_find(line, ";") ||
		       (!text_find(header.comm, ";") &&
			(header.tid >= 0 || text_size(header.event)));
	return !folded_line_matches(line) && !folded_line_is_bare(line) &&
	       (header.is_certain || (is_blank(*line.at) && script_parse_frame(line, &frame)));
}

static void count_stray_line(struct script_reader *reader, uint64_t number)
{
	if (!reader->stray_lines++)
		reader->first_stray_line = number;
}

static struct kiln_error *find_event(struct script_reader *reader, uint16_t *event)
{
	struct profile *profile = reader->profile;
	uint64_t *known = id_map_at(&reader->events, reader->event);
	if (!*known && profile->events.count >= MAX_EVENT_TYPES)
		return error_new(KILN_ERROR_LIMIT, "it has more than %d events", MAX_EVENT_TYPES);
	if (!*known) {
		const char *name =
			reader->event ? profile_string(profile, reader->event) : "samples";
		bool is_time = reader->header.has_period && (g_str_has_prefix(name, "cpu-clock") ||
							     g_str_has_prefix(name, "task-clock") ||
							     event_name_is_of_waits(name));
		struct event_type type = {.name = profile_intern_string(profile, name)};
		type.unit = profile_intern_string(profile, is_time ? "nanoseconds" : "count");
		*known = 1 + profile_add_event_type(profile, type);
	}
	*event = (uint16_t)(*known - 1);
	return NULL;
}

static uint32_t find_thread(struct script_reader *reader)
{
	const struct script_header *header = &reader->header;
	struct profile *profile = reader->profile;
	/* Without pids, threads of one name are taken for one process. */
	uint32_t process = import_intern_process(profile, &reader->processes, header->pid,
						 header->pid < 0 ? reader->comm : 0);
	if (!profile->processes.items[process].name || header->pid == header->tid)
		profile->processes.items[process].name = reader->comm;
	return profile_intern_thread(
		profile,
		(struct thread){.process = process, .tid = header->tid, .name = reader->comm});
}

static struct kiln_error *finish_sample(struct script_reader *reader)
{
	enum pending pending = reader->pending;
	reader->pending = NOTHING;
	reader->has_own_frame = reader->has_tabs = reader->skips_frames = false;
	if (pending == MAYBE_SAMPLE)
		count_stray_line(reader, reader->header_line);
	if (pending != SAMPLE)
		return NULL;
	const struct script_header *header = &reader->header;
	struct sample sample = {
		.time = header->time,
		.weight = header->has_period ? header->period : 1,
		.thread = find_thread(reader),
		.stack = script_stack_finish(&reader->stack),
		.cpu = header->cpu,
	};
	TRY(find_event(reader, &sample.event));
	import_cover_time(reader->profile, sample.time);
	import_emit(reader->import, &sample);
	return import_check_size(reader->profile);
}

static struct kiln_error *start_sample(struct script_reader *reader, struct script_header header,
				       uint64_t line_number)
{
	TRY(finish_sample(reader));
	if (text_starts_with(header.event, "PERF_RECORD_")) {
		uint64_t lost;
		if (text_is(header.event, "PERF_RECORD_LOST") &&
		    text_take(&header.frame, " lost ") &&
		    text_take_number(&header.frame, 10, &lost))
			reader->profile->info.lost += lost;
		reader->skips_frames = true;
		return NULL;
	}
	reader->header = header;
	reader->header_line = line_number;
	reader->comm = text_intern(&reader->profile->strings, header.comm);
	reader->event = text_intern(&reader->profile->strings, header.event);
	reader->pending = header.is_certain ? SAMPLE : MAYBE_SAMPLE;
	reader->has_own_frame =
		text_size(header.frame) && script_stack_add_frame(&reader->stack, header.frame);
	return NULL;
}

static struct kiln_error *add_frame(struct script_reader *reader, struct text line, uint64_t number,
				    bool *added)
{
	*added = reader->skips_frames;
	if (*added)
		return NULL;
	/* With no fields but those of frames there is no header. */
	if (reader->pending == NOTHING)
		TRY(start_sample(reader, script_parse_header((struct text){line.end, line.end}),
				 number));
	if (reader->has_own_frame)
		reader->stack.entries.count = 0;
	reader->has_own_frame = false;
	*added = script_stack_add_frame(&reader->stack, line);
	if (*added)
		reader->pending = SAMPLE;
	else if (reader->header_line == number)
		reader->pending = NOTHING;
	if (reader->stack.entries.count > IMPORT_MAX_DEPTH ||
	    reader->stack.known.count > IMPORT_MAX_ROWS / 5)
		return error_new(KILN_ERROR_LIMIT,
				 "line %" PRIu64 " is past the limit of %d frames in a stack or %d "
				 "distinct ones",
				 number, IMPORT_MAX_DEPTH, IMPORT_MAX_ROWS / 5);
	return NULL;
}

/* "# os release : 6.1.0", from `perf script --header`. */
static void read_comment(struct profile *profile, struct text line)
{
	struct profile_info *info = &profile->info;
	const struct {
		const char *key;
		uint32_t *value;
	} keys[] = {{"# hostname : ", &info->host},
		    {"# os release : ", &info->kernel_release},
		    {"# arch : ", &info->machine},
		    {"# cmdline : ", &info->command}};
	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (text_take(&line, keys[i].key))
			*keys[i].value = text_intern(&profile->strings, line);
	uint64_t cpus;
	if (text_take(&line, "# nrcpus online : ") && text_take_number(&line, 10, &cpus))
		info->cpu_count = (uint32_t)cpus;
}

static bool is_source_line(const struct script_reader *reader, struct text line)
{
	return reader->stack.entries.count && text_starts_with(line, "  ") && !is_blank(line.at[2]);
}

/* perf starts a frame with a tab, but an editor or a web page may have made spaces of it. */
static struct kiln_error *read_line(struct script_reader *reader, struct text line, uint64_t number)
{
	if (!text_size(line))
		return finish_sample(reader);
	bool added = false;
	if (*line.at == '\t')
		TRY(add_frame(reader, line, number, &added));
	reader->has_tabs |= added;
	if (added || *line.at == '|' /* the field "srccode" */ ||
	    text_starts_with(line, "PERF_RECORD_"))
		return NULL;
	struct script_header header = script_parse_header(line);
	if (*line.at == '#' && (!header.has_time || is_blank(line.at[1]))) {
		read_comment(reader->profile, line);
		return NULL;
	}
	/* Fields such as registers and page sizes take the place of the blank line after a stack.
	 */
	if (reader->has_tabs && *line.at == ' ' && !header.has_time &&
	    !is_source_line(reader, line) && !text_ends_with(line, ")"))
		return finish_sample(reader);
	bool is_indented = is_blank(*line.at) && !header.has_time && !text_size(header.event);
	if (is_indented && reader->pending && !reader->has_own_frame)
		TRY(add_frame(reader, line, number, &added));
	if (added)
		return NULL;
	if (is_indented && is_source_line(reader, line) && !header.is_certain)
		script_stack_add_source(&reader->stack, line);
	else if (header.is_certain || !(is_indented && reader->pending))
		return start_sample(reader, header, number);
	else
		count_stray_line(reader, number);
	return NULL;
}

/* The text does not say which event was asked for first, and a program starts with page faults. */
static uint32_t default_event(const struct profile *profile)
{
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const char *name = profile_string(profile, profile->events.items[i].name);
		if (strstr(name, "cycles") || strstr(name, "-clock"))
			return i;
	}
	return 0;
}

struct kiln_error *script_read(struct import *import)
{
	struct profile *profile = import->profile;
	CLEANUP(reader_deinit) struct script_reader reader = {.import = import, .profile = profile};
	script_stack_init(&reader.stack, profile);
	struct lines lines = lines_over(import->stream);
	for (struct text line; lines_next(&lines, &line);)
		TRY(read_line(&reader, line, lines.number));
	TRY(lines.error);
	TRY(finish_sample(&reader));
	if (!profile->samples.count && reader.stray_lines)
		return error_new(KILN_ERROR_FORMAT,
				 "it looks like `perf script` text, but line %" PRIu64
				 " is no sample, and neither is any other",
				 reader.first_stray_line);
	if (reader.stray_lines)
		import_note(profile, NULL,
			    "Lines that are neither samples nor frames were left out: %" PRIu64
			    ", from line %" PRIu64 " on.",
			    reader.stray_lines, reader.first_stray_line);
	vec_for_each (module, &profile->modules) {
		if (module->kind == MODULE_NONE)
			continue;
		module->symbol_status = module->symbol_status ?: SYMBOLS_STRIPPED;
		module->symbol_remedy = profile_intern_string(
			profile, "The text has no names for it: open the perf.data instead.");
	}
	profile->info.recorder = profile_intern_string(profile, "perf script");
	profile->info.default_event = default_event(profile);
	import->symbolized = true;
	return NULL;
}
