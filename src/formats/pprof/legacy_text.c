#include "base/cleanup.h"
#include "formats/pprof/legacy.h"
#include "formats/pprof/legacy_profile.h"

#include <math.h>

enum text_kind { NOT_LEGACY, HEAP, JEMALLOC_HEAP, JAVA_HEAP, LOCKS, COUNTS, THREADS };

enum { JAVA_SAMPLING_RATE = 512 * 1024 };

struct legacy_text {
	struct legacy_profile profile;
	enum text_kind kind;
	uint64_t rate; /* bytes between sampled allocations, or locks between sampled ones */
	uint64_t cycles_per_second;
	bool has_totals; /* a heap profile has what was ever allocated, beside what is in use */
	bool in_trailer;
};

static enum text_kind kind_of(struct text line)
{
	if (text_starts_with(line, "heap profile:"))
		return HEAP;
	if (text_starts_with(line, "heap_v2/"))
		return JEMALLOC_HEAP;
	if (text_starts_with(line, "--- heapz "))
		return JAVA_HEAP;
	if (text_starts_with(line, "--- contention") || text_starts_with(line, "--- mutex:"))
		return LOCKS;
	if (text_starts_with(line, "--- threadz ") || text_starts_with(line, "--- Thread "))
		return THREADS;
	text_take_word(&line);
	return text_starts_with(line, " profile: total ") ? COUNTS : NOT_LEGACY;
}

bool pprof_legacy_line_matches(struct text line)
{
	return kind_of(line) != NOT_LEGACY;
}

/* Reads exactly `count` decimal numbers, with blanks, colons and brackets around them. */
static bool read_numbers(struct text text, uint64_t *numbers, size_t count)
{
	for (size_t found = 0;;) {
		while (text.at < text.end && (is_blank(*text.at) || strchr(":[]", *text.at)))
			text.at++;
		if (!text_size(text))
			return found == count;
		/* A count of objects in use can dip below zero when frees race with the dump. */
		bool is_negative = text_take(&text, "-");
		if (found == count || !text_take_number(&text, 10, &numbers[found]))
			return false;
		numbers[found++] *= !is_negative;
	}
}

static void add_heap_types(struct legacy_text *state, bool plain_names)
{
	struct pprof_values *values = &state->profile.values;
	if (state->has_totals) {
		pprof_values_add_type(values, "alloc_objects", "count");
		pprof_values_add_type(values, "alloc_space", "bytes");
	}
	pprof_values_add_type(values, plain_names ? "objects" : "inuse_objects", "count");
	pprof_values_add_type(values, plain_names ? "space" : "inuse_space", "bytes");
}

/* "heap profile: 13: 1595680 [47130736: 2584596557304] @ heap/1048576" */
static bool read_heap_header(struct legacy_text *state, struct text line)
{
	uint64_t totals[4];
	const char *at = text_find(line, "@");
	if (!at || !read_numbers((struct text){line.at + strlen("heap profile:"), at}, totals, 4))
		return false;
	struct text sampling = text_trim((struct text){at + 1, line.end});
	/* Go writes twice its rate. */
	bool is_go = text_take(&sampling, "heap/");
	if (is_go || text_take(&sampling, "heap_v2/") || text_take(&sampling, "heapz_v2/"))
		text_take_number(&sampling, 10, &state->rate);
	state->rate /= is_go ? 2 : 1;
	bool is_growth = text_starts_with(sampling, "growth") || text_starts_with(sampling, "frag");
	state->has_totals = !is_growth && ((totals[2] && totals[2] != totals[0]) ||
					   (totals[3] && totals[3] != totals[1]));
	add_heap_types(state, !state->has_totals);
	return true;
}

static bool read_header(struct legacy_text *state, struct text line)
{
	struct pprof_values *values = &state->profile.values;
	state->profile.leaf_is_call = state->kind != THREADS;
	switch (state->kind) {
	case HEAP:
		return read_heap_header(state, line);
	case JEMALLOC_HEAP:
		state->has_totals = true;
		add_heap_types(state, false);
		return text_take(&line, "heap_v2/") && text_take_number(&line, 10, &state->rate);
	case JAVA_HEAP:
		state->rate = JAVA_SAMPLING_RATE;
		add_heap_types(state, false);
		return true;
	case LOCKS:
		state->rate = 1;
		pprof_values_add_type(values, "contentions", "count");
		pprof_values_add_type(values, "delay", "nanoseconds");
		return true;
	default: {
		struct text word = text_take_word(&line);
		g_autofree char *name = g_strndup(word.at, text_size(word));
		pprof_values_add_type(values, state->kind == THREADS ? "thread" : name, "count");
		return true;
	}
	}
}

static bool read_setting(struct legacy_text *state, struct text line)
{
	const char *equals = text_find(line, "=");
	if (!equals)
		return false;
	struct text key = text_trim((struct text){line.at, equals});
	struct text value = text_trim((struct text){equals + 1, line.end});
	if (text_is(key, "cycles/second"))
		text_take_number(&value, 10, &state->cycles_per_second);
	else if (text_is(key, "sampling period") && state->kind == LOCKS)
		text_take_number(&value, 10, &state->rate);
	else if (text_is(key, "format"))
		state->profile.is_java = text_is(value, "java");
	else if (text_is(key, "resolution"))
		vec_last(&state->profile.values.types)->unit =
			text_intern(&state->profile.import->profile->strings, value);
	return true;
}

static uint64_t scaled(uint64_t value, double factor)
{
	return (uint64_t)fmin((double)value * factor, 0x1p62);
}

/* An allocation of S bytes was sampled with the probability 1 - exp(-S / rate). */
static void set_heap_pair(const struct legacy_text *state, struct legacy_record *record,
			  size_t index, uint64_t count, uint64_t size)
{
	record->values[index] = count;
	record->values[index + 1] = size;
	if (count && size)
		record->block_size = size / count;
	if (!count || !size || state->rate <= 1)
		return;
	double factor = 1 / (1 - exp(-((double)size / (double)count) / (double)state->rate));
	record->values[index] = scaled(count, factor);
	record->values[index + 1] = scaled(size, factor);
}

static bool read_values(const struct legacy_text *state, struct text text,
			struct legacy_record *record)
{
	uint64_t numbers[4];
	if (state->kind == COUNTS)
		return read_numbers(text, record->values, 1);
	if (!read_numbers(text, numbers, state->kind == JAVA_HEAP || state->kind == LOCKS ? 2 : 4))
		return false;
	if (state->kind == JAVA_HEAP) {
		set_heap_pair(state, record, 0, numbers[1], numbers[0]);
	} else if (state->kind == LOCKS) {
		uint64_t rate = MAX(state->rate, 1);
		double gigahertz = (double)state->cycles_per_second / 1e9;
		record->values[0] = numbers[1] * rate;
		record->values[1] = state->cycles_per_second
					    ? scaled(numbers[0] * rate, 1 / gigahertz)
					    : numbers[0] * (state->profile.is_java ? rate : 1);
	} else {
		if (state->has_totals)
			set_heap_pair(state, record, 0, numbers[2], numbers[3]);
		set_heap_pair(state, record, state->has_totals ? 2 : 0, numbers[0], numbers[1]);
	}
	return true;
}

static struct kiln_error *read_addresses(struct legacy_profile *profile, struct text text)
{
	for (struct text word; text_size(word = text_take_word(&text));) {
		uint64_t address;
		if (text_take(&word, "0x") && text_take_number(&word, 16, &address))
			TRY(legacy_profile_add_address(profile, address));
	}
	return NULL;
}

/* Go explains a stack in comments: "#\t0x4a8e5c\tmain.work+0x3c\t/src/main.go:12". */
static void read_go_frame(struct legacy_profile *profile, struct text line)
{
	uint64_t address;
	if (!profile->records.count || !text_take(&line, "#\t0x") ||
	    !text_take_number(&line, 16, &address))
		return;
	line = text_trim(line);
	const char *offset = text_find(line, "+0x");
	struct legacy_record *record = vec_last(&profile->records);
	if (!offset || record->named_count >= IMPORT_MAX_DEPTH)
		return;
	struct text place = {offset, line.end};
	text_take_word(&place);
	vec_push(&profile->named,
		 legacy_profile_intern_frame(profile, (struct text){line.at, offset},
					     text_trim(place), address));
	record->named_count++;
}

/* "--- Thread 7f794ab90940 (name: main/14748) stack: ---", then addresses on any lines. */
static struct kiln_error *read_thread_line(struct legacy_profile *profile, struct text line)
{
	const char *name = text_find(line, "(name: ");
	if (text_starts_with(line, "--- Thread ") && name) {
		name += strlen("(name: ");
		const char *end = memrchr(name, '/', (size_t)(line.end - name)) ?: name;
		struct legacy_record record = {.values = {1}};
		record.name =
			text_intern(&profile->import->profile->strings, (struct text){name, end});
		return legacy_profile_add_record(profile, record);
	}
	if (profile->records.count > 1 && text_find(line, "same as previous thread")) {
		profile->records.count--;
		vec_last(&profile->records)->values[0]++;
		return NULL;
	}
	return profile->records.count ? read_addresses(profile, line) : NULL;
}

/* A line of addresses, then one of values for all threads, then one for each thread. */
static struct kiln_error *read_jemalloc_line(struct legacy_text *state, struct text line)
{
	struct legacy_profile *profile = &state->profile;
	if (text_take(&line, "@")) {
		TRY(legacy_profile_add_record(profile, (struct legacy_record){0}));
		return read_addresses(profile, line);
	}
	if (profile->records.count && text_take(&line, "t*:"))
		read_values(state, line, vec_last(&profile->records));
	return NULL;
}

static struct kiln_error *read_line(struct legacy_text *state, const struct lines *lines,
				    struct text line)
{
	struct legacy_profile *profile = &state->profile;
	state->in_trailer |= text_starts_with(line, "MAPPED_LIBRARIES:") ||
			     (text_starts_with(line, "---") &&
			      (state->kind != THREADS || text_find(line, "Memory map"))) ||
			     (profile->is_java && text_starts_with(line, "0x"));
	if (state->in_trailer) {
		legacy_profile_read_trailer(profile, line);
		return NULL;
	}
	if (!text_size(line) || *line.at == '#') {
		read_go_frame(profile, line);
		return NULL;
	}
	if (state->kind == THREADS)
		return read_thread_line(profile, line);
	if (state->kind == JEMALLOC_HEAP)
		return read_jemalloc_line(state, line);
	const char *at = text_find(line, "@");
	struct legacy_record record = {0};
	if (!at && read_setting(state, line))
		return NULL;
	if (!at || !read_values(state, (struct text){line.at, at}, &record))
		return lines_error(lines, line, "is not a sample of a legacy pprof profile");
	TRY(legacy_profile_add_record(profile, record));
	return read_addresses(profile, (struct text){at + 1, line.end});
}

static void text_deinit(struct legacy_text *state)
{
	legacy_profile_deinit(&state->profile);
}

struct kiln_error *pprof_legacy_text_read(struct import *import)
{
	CLEANUP(text_deinit) struct legacy_text state = {0};
	legacy_profile_init(&state.profile, import);
	struct lines lines = lines_over(import->stream);
	for (struct text line; lines_next(&lines, &line);) {
		if (state.kind) {
			TRY(read_line(&state, &lines, text_trim(line)));
			continue;
		}
		state.kind = kind_of(line);
		if (state.kind && !read_header(&state, line))
			return lines_error(&lines, line, "is not the header of a heap profile");
		if (state.kind == THREADS)
			TRY(read_thread_line(&state.profile, line));
	}
	TRY(lines.error);
	return legacy_profile_emit(&state.profile);
}
