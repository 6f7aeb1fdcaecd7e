#include "formats/script/script_write.h"

#include "base/bytes.h"
#include "base/escape.h"

#include <inttypes.h>

enum { MOST_REPEATS = 1000 * 1000 };

/* Each thread's and each location's text is made once. */
struct script_writer {
	const struct profile *profile;
	struct bytes *threads, *locations, *events;
	struct arena arena;
	GString *scratch;
};

static struct bytes keep_scratch(struct script_writer *writer)
{
	GString *text = writer->scratch;
	struct bytes kept = {arena_copy(&writer->arena, text->str, text->len), text->len};
	g_string_truncate(text, 0);
	return kept;
}

static struct bytes describe_thread(struct script_writer *writer, uint32_t id)
{
	const struct profile *profile = writer->profile;
	const struct thread *thread = &profile->threads.items[id];
	const char *name = thread_display_name(profile, thread);
	/* Such a line would pass for a comment or a frame. */
	if (*name == '#' || *name == ' ')
		g_string_append_printf(writer->scratch, "\\x%02x", *name++);
	/* And "1.5:" for a time. */
	bool may_hold_time =
		strchr(name, '.') && (strstr(name, ": ") || g_str_has_suffix(name, ":"));
	escape_field(writer->scratch, name, may_hold_time ? ":" : "");
	g_string_append_printf(writer->scratch, " %5d/%-5d ",
			       MAX(profile->processes.items[thread->process].pid, 0),
			       MAX(thread->tid, 0));
	return keep_scratch(writer);
}

static struct bytes describe_location(struct script_writer *writer, uint32_t id)
{
	const struct profile *profile = writer->profile;
	const struct location *location = &profile->locations.items[id];
	const struct location_symbol *symbol = &profile->symbols.items[id];
	const struct module *module = &profile->modules.items[location->module];
	GString *text = writer->scratch;
	for (uint32_t at = symbol->frame; at; at = profile->frames.items[at].caller) {
		const struct frame *frame = &profile->frames.items[at];
		const struct function *function = &profile->functions.items[frame->function];
		bool named = !(function->flags & FUNCTION_PLACEHOLDER);
		g_string_append_printf(text, "\t%16" PRIx64 " ", location->offset);
		escape_text(text, named ? profile_string(profile, function->name) : "[unknown]");
		if (named && id != LOCATION_TRUNCATED)
			append_hex(g_string_append(text, "+0x"), symbol->offset);
		g_string_append(text, " (");
		escape_text(text,
			    frame->caller ? "inlined" : profile_string(profile, module->path));
		g_string_append(text, ")\n");
	}
	return keep_scratch(writer);
}

static void append(GString *out, struct bytes text)
{
	g_string_append_len(out, (const char *)text.data, (gssize)text.size);
}

static void append_padded(GString *out, uint64_t value, int width, char pad)
{
	int digits = 1;
	for (uint64_t rest = value; rest >= 10; rest /= 10)
		digits++;
	for (; digits < width; digits++)
		g_string_append_c(out, pad);
	append_decimal(out, value);
}

static void write_sample(struct script_writer *writer, GString *out, size_t index, uint64_t period)
{
	const struct samples *samples = &writer->profile->samples;
	struct bytes *thread = &writer->threads[samples->thread[index]];
	if (!thread->data)
		*thread = describe_thread(writer, samples->thread[index]);
	append(out, *thread);
	if (samples->cpu[index] != CPU_UNKNOWN) {
		append_padded(g_string_append_c(out, '['), samples->cpu[index], 3, '0');
		g_string_append_len(out, "] ", 2);
	}
	append_padded(out, samples->time[index] / 1000000000, 5, ' ');
	append_padded(g_string_append_c(out, '.'), samples->time[index] / 1000 % 1000000, 6, '0');
	append_padded(g_string_append_len(out, ": ", 2), period, 10, ' ');
	append(out, writer->events[samples->event[index]]);
	if (samples->data && samples->flags[index] & SAMPLE_HAS_DATA)
		g_string_append_printf(out, "%16" PRIx64, samples->data[index].offset);
	g_string_append_c(out, '\n');
	uint32_t id = samples->stack[index];
	do {
		const struct stack *stack = &writer->profile->stacks.items[id];
		struct bytes *location = &writer->locations[stack->location];
		if (!location->data)
			*location = describe_location(writer, stack->location);
		append(out, *location);
		id = stack->parent;
	} while (id);
	g_string_append_c(out, '\n');
}

/* Many readers count records and ignore periods, so a summed row is repeated, within reason. */
static bool wants_repeats(const struct profile *profile)
{
	const struct samples *samples = &profile->samples;
	if (!samples->counts ||
	    tally_of_event(profile, profile->info.default_event) != TALLY_SAMPLES)
		return false;
	uint64_t repeats = 0;
	for (size_t i = 0; i < samples->count && repeats <= MOST_REPEATS; i++)
		repeats += CLAMP(samples->counts[i], 1, MOST_REPEATS + 2) - 1;
	return repeats <= MOST_REPEATS;
}

struct kiln_error *script_write(const struct profile *profile, struct output *output)
{
	g_autofree struct bytes *threads = g_new0(struct bytes, profile->threads.count);
	g_autofree struct bytes *locations = g_new0(struct bytes, profile->locations.count);
	g_autofree struct bytes *events = g_new0(struct bytes, profile->events.count);
	g_autoptr(GString) scratch = g_string_new(NULL);
	struct script_writer writer = {profile, threads, locations, events, .scratch = scratch};
	for (size_t i = 0; i < profile->events.count; i++) {
		escape_field(g_string_append_c(scratch, ' '),
			     profile_string(profile, profile->events.items[i].name), " ");
		g_string_append(scratch, ": ");
		events[i] = keep_scratch(&writer);
	}
	bool repeats = wants_repeats(profile);
	for (size_t i = 0; i < profile->samples.count && !output->errnum; i++) {
		struct cost cost = cost_of_sample(&profile->samples, i);
		for (uint64_t left = repeats ? MAX(cost.samples, 1) : 1; left; left--) {
			uint64_t period = cost.weight / left;
			write_sample(&writer, output->text, i, period);
			output_flush_if_full(output);
			cost.weight -= period;
		}
	}
	arena_deinit(&writer.arena);
	return NULL;
}
