#include "formats/folded/folded_read.h"

#include "base/cleanup.h"
#include "formats/embedded.h"
#include "system/kernel.h"

#include <fnmatch.h>

enum { THOUSANDTH = 1000 * 1000 /* in billionths */ };

/* The first field is set aside, since only the whole file shows whether it names a thread. */
struct folded_line {
	uint64_t whole;
	uint32_t billionths;
	uint32_t root; /* in `names` */
	uint32_t path;
};

struct folded_reader {
	struct import *import;
	struct string_table names;
	VEC(struct stack) paths; /* with a name in place of the location; row 0 is unused */
	struct intern_index path_index;
	VEC(struct folded_line) lines;
	bool has_fractions;
	bool has_single_weights; /* on some line, no second number comes before it */
	bool has_double_weights;
	/* Whether a line differs from those of `perf script -F comm,tid`, and whether one is
	 * padded. */
	bool has_other_layout, has_padding;
};

static void reader_deinit(struct folded_reader *reader)
{
	string_table_deinit(&reader->names);
	vec_deinit(&reader->paths);
	intern_index_deinit(&reader->path_index);
	vec_deinit(&reader->lines);
}

/* Takes the weight off the end of `line`. */
static bool split_weight(struct text *line, struct folded_line *parsed)
{
	struct text weight = {line->end, line->end};
	while (weight.at > line->at && !is_blank(weight.at[-1]))
		weight.at--;
	struct text stack = text_trim((struct text){line->at, weight.at});
	if (weight.at == line->at ||
	    !text_take_decimal(&weight, &parsed->whole, &parsed->billionths) || text_size(weight))
		return false;
	*line = stack;
	return true;
}

bool folded_line_matches(struct text line)
{
	struct folded_line parsed;
	return split_weight(&line, &parsed) && text_size(line);
}

bool folded_line_is_bare(struct text line)
{
	uint64_t weight;
	return text_take(&line, " ") && text_take_number(&line, 10, &weight) && !text_size(line);
}

static struct kiln_error *add_line(struct folded_reader *reader, struct text stack,
				   struct folded_line line)
{
	for (const char *end;; stack.at = end + 1) {
		end = memchr(stack.at, ';', text_size(stack)) ?: stack.end;
		struct stack step = {line.path,
				     text_intern(&reader->names, (struct text){stack.at, end})};
		if (!line.path)
			line.root = step.location;
		/* A semicolon at the end does not start a frame. */
		if (step.location || !line.path)
			line.path =
				vec_intern(&reader->paths, &reader->path_index, &step, sizeof step);
		if (reader->paths.count > IMPORT_MAX_ROWS || reader->lines.count >= IMPORT_MAX_ROWS)
			return error_new(KILN_ERROR_LIMIT,
					 "it is past the limit of %d million lines or stack nodes",
					 IMPORT_MAX_ROWS / 1000000);
		if (reader->names.strings.count > IMPORT_MAX_FRAMES)
			return error_new(KILN_ERROR_LIMIT,
					 "it is past the limit of %d million distinct frames",
					 IMPORT_MAX_FRAMES / 1000000);
		if (end == stack.end)
			break;
	}
	reader->has_fractions |= line.billionths != 0;
	vec_push(&reader->lines, line);
	return NULL;
}

/* A title that ends in a number, such as "Run 3", has the form of a stack of one frame. */
static void drop_title(struct folded_reader *reader)
{
	const char *first = string_table_get(&reader->names, reader->lines.items[0].root);
	struct profile *profile = reader->import->profile;
	import_note(profile, NULL, "The line \"%.80s ...\" was taken for a title and left out.",
		    first);
	reader->lines.count = 0;
	reader->has_fractions = false;
}

/* It is a title if it has no frames, a blank line follows, and the next line has frames. */
static bool follows_title(const struct folded_reader *reader, uint64_t lines_between)
{
	return reader->lines.count == 1 && lines_between &&
	       !reader->paths.items[reader->lines.items[0].path].parent;
}

/* perf ends each field with a blank, and without call graphs pads the command to 16 columns. */
static void note_layout(struct folded_reader *reader, struct text line, bool ends_in_blank)
{
	enum { COMM_WIDTH = 16 };
	bool is_padded = text_size(line) > COMM_WIDTH && *line.at == ' ' &&
			 line.at[COMM_WIDTH - 1] != ' ' && line.at[COMM_WIDTH] == ' ';
	reader->has_padding |= is_padded;
	reader->has_other_layout |= text_find(line, ";") || (!is_padded && !ends_in_blank);
}

static struct kiln_error *read_lines(struct folded_reader *reader)
{
	struct import *import = reader->import;
	struct lines lines = lines_over(import->stream);
	uint64_t last_number = 0;
	for (struct text line; lines_next(&lines, &line);) {
		struct text whole = line;
		struct text stack = line = folded_line_is_bare(line) ? line : text_trim(line);
		struct folded_line parsed = {0};
		bool has_weight = split_weight(&stack, &parsed);
		bool has_frames = text_find(line, ";");
		/* A thread's name may start with "#", but a comment has a blank after it. */
		if (!text_size(line) ||
		    (*line.at == '#' && (!has_weight || !has_frames || is_blank(line.at[1]))))
			continue;
		if (lines.unfinished && import->stream->cut_short)
			break;
		if (has_frames && follows_title(reader, lines.number - last_number - 1))
			drop_title(reader);
		last_number = lines.number;
		if (has_weight) {
			bool has_two = folded_line_matches(stack);
			reader->has_single_weights |= !has_two;
			reader->has_double_weights |= has_two;
			note_layout(reader, whole, !lines.unfinished && *whole.end == ' ');
		}
		if (has_weight && (parsed.whole || parsed.billionths))
			TRY(add_line(reader, stack, parsed));
		else if (!has_weight && !reader->lines.count && !has_frames)
			import_note(import->profile, NULL,
				    "The text before the first stack was left out.");
		else if (!has_weight)
			return lines_error(&lines, line,
					   "is not a folded stack, which ends in a space and a "
					   "weight such as 1500");
	}
	return lines.error;
}

/* perf prints a line for each sample, so lines repeat. */
static bool is_frameless_script(const struct folded_reader *reader)
{
	return !reader->has_other_layout &&
	       (reader->has_padding || reader->lines.count >= reader->paths.count);
}

static struct text name_text(const struct folded_reader *reader, uint32_t name)
{
	const char *text = string_table_get(&reader->names, name);
	return (struct text){text, text + strlen(text)};
}

/*
 * Every line ends in two numbers. The first is part of a name if that name also calls others, if
 * all callers but the roots end in numbers, or if only it tells two stacks apart.
 */
static bool names_end_in_numbers(struct folded_reader *reader)
{
	g_autofree bool *calls = g_new0(bool, reader->names.strings.count);
	size_t callers = 0, numbered = 0;
	for (size_t i = 1; i < reader->paths.count; i++) {
		if (!reader->paths.items[i].parent)
			continue;
		const struct stack *caller = &reader->paths.items[reader->paths.items[i].parent];
		calls[caller->location] = true;
		callers += caller->parent != 0;
		numbered +=
			caller->parent && folded_line_matches(name_text(reader, caller->location));
	}
	bool is_name = callers && numbered == callers;
	CLEANUP(id_map_deinit) struct id_map leaves = {0};
	CLEANUP(string_table_deinit) struct string_table stems;
	string_table_init(&stems);
	vec_for_each (line, &reader->lines) {
		struct stack leaf = reader->paths.items[line->path];
		struct text stem = name_text(reader, leaf.location);
		split_weight(&stem, &(struct folded_line){0});
		uint64_t *known =
			id_map_at(&leaves, (uint64_t)leaf.parent << 32 | text_intern(&stems, stem));
		is_name |= calls[leaf.location] || (*known && *known != leaf.location);
		*known = leaf.location;
	}
	return is_name;
}

static struct kiln_error *refuse_lookalikes(struct folded_reader *reader)
{
	if (is_frameless_script(reader))
		return error_advise(error_new(KILN_ERROR_FORMAT,
					      "it looks like `perf script` text without "
					      "times or frames, as from -F comm,tid"),
				    "Open the perf.data itself, or run `perf script` without -F.");
	if (reader->has_double_weights && !reader->has_single_weights &&
	    !names_end_in_numbers(reader))
		return error_advise(
			error_new(KILN_ERROR_FORMAT,
				  "every line ends in two numbers, as in a "
				  "differential folded file, which holds two profiles"),
			"Give the two files that it was made from to `kiln diff`. If the first "
			"number is part of a name, put a semicolon after it.");
	return NULL;
}

/* Tools that leave out the thread start with one of these, which no thread is called. */
static bool is_function(const char *root)
{
	static const char *const patterns[] = {"_start",
					       "_start+0x*",
					       "__libc_start_*",
					       "thread_start",
					       "*.main",
					       "java/*/*.*",
					       "{main}",
					       "start_thread",
					       "clone",
					       "clone3",
					       "__clone*",
					       "runtime.main",
					       "runtime.goexit",
					       "java?lang?Thread.run*",
					       "<module>*",
					       "* (*.py:*)",
					       "*.rb:*",
					       "*::*",
					       "*`*",
					       "*_\\[?]"};
	for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
		if (fnmatch(patterns[i], root, 0) == 0)
			return true;
	return false;
}

static bool roots_are_threads(const struct folded_reader *reader)
{
	g_autofree bool *is_seen = g_new0(bool, reader->names.strings.count);
	bool all_main = true;
	vec_for_each (line, &reader->lines) {
		if (!line->root && !reader->paths.items[line->path].parent)
			continue;
		/* A thread with no frames would be a sample of nothing. */
		if (!reader->paths.items[line->path].parent)
			return false;
		if (is_seen[line->root])
			continue;
		is_seen[line->root] = true;
		const char *root = string_table_get(&reader->names, line->root);
		if (is_function(root))
			return false;
		all_main &= strcmp(root, "main") == 0;
	}
	return !all_main;
}

static uint32_t intern_location(struct profile *profile, const char *name)
{
	struct text text = {name, name + strlen(name)};
	const char *path = "";
	if (text_ends_with(text, "_[k]") && text_size(text) > strlen("_[k]")) {
		text.end -= strlen("_[k]");
		path = KERNEL_IMAGE_NAME;
	} else if (text_ends_with(text, "_[j]")) {
		path = "[jit]";
	}
	struct function function = {.module = embedded_intern_module(profile, path, NULL, false)};
	function.name = text_intern(&profile->strings, text);
	struct frame frame = {.function = embedded_intern_named_function(profile, function)};
	return embedded_intern_location(profile, function.module, 0,
					profile_intern_frame(profile, frame));
}

/* The stack of each path. Free with g_free. */
static uint32_t *intern_stacks(const struct folded_reader *reader, bool has_threads)
{
	struct profile *profile = reader->import->profile;
	g_autofree uint32_t *locations = g_new0(uint32_t, reader->names.strings.count);
	uint32_t *stacks = g_new0(uint32_t, reader->paths.count);
	for (size_t i = 1; i < reader->paths.count; i++) {
		struct stack path = reader->paths.items[i];
		if (!path.location || (has_threads && !path.parent))
			continue;
		if (!locations[path.location])
			locations[path.location] = intern_location(
				profile, string_table_get(&reader->names, path.location));
		stacks[i] = profile_intern_stack(profile, stacks[path.parent],
						 locations[path.location]);
	}
	return stacks;
}

static void emit_samples(const struct folded_reader *reader)
{
	struct profile *profile = reader->import->profile;
	bool has_threads = roots_are_threads(reader);
	g_autofree uint32_t *stacks = intern_stacks(reader, has_threads);
	g_autofree uint32_t *threads = g_new0(uint32_t, reader->names.strings.count);
	vec_for_each (line, &reader->lines) {
		uint32_t root = has_threads ? line->root : 0;
		if (!threads[root]) {
			uint32_t name = profile_intern_string(
				profile, string_table_get(&reader->names, root));
			uint32_t process = profile_add_process(
				profile, (struct process){.pid = -1, .name = name});
			threads[root] = profile_intern_thread(
				profile,
				(struct thread){.process = process, .tid = -1, .name = name});
		}
		uint64_t weight = line->whole;
		if (reader->has_fractions)
			weight = weight * 1000 + (line->billionths + THOUSANDTH / 2) / THOUSANDTH;
		if (weight)
			import_emit(reader->import, &(struct sample){.weight = weight,
								     .count = weight,
								     .thread = threads[root],
								     .stack = stacks[line->path],
								     .cpu = CPU_UNKNOWN});
	}
}

struct kiln_error *folded_read(struct import *import)
{
	CLEANUP(reader_deinit) struct folded_reader reader = {.import = import};
	string_table_init(&reader.names);
	vec_push(&reader.paths, (struct stack){ID_NONE, ID_NONE});
	TRY(read_lines(&reader));
	TRY(refuse_lookalikes(&reader));

	struct profile *profile = import->profile;
	profile->info.recorder = profile_intern_string(profile, "folded stacks");
	struct event_type type = {.name = profile_intern_string(profile, "samples")};
	type.unit = profile_intern_string(profile, "count");
	profile_add_event_type(profile, type);
	if (reader.has_fractions)
		import_note(profile, NULL,
			    "Some weights have fractions, so all were multiplied by 1000.");
	emit_samples(&reader);
	import->symbolized = true;
	return NULL;
}
