#include "formats/speedscope/speedscope_write.h"

#include "analysis/units.h"
#include "base/cleanup.h"
#include "base/json.h"
#include "config.h"

struct speedscope_writer {
	const struct profile *profile;
	struct output *output;
	struct json json;
	const char *unit;
	uint32_t *numbers;	 /* by function: its place in `functions`, plus one */
	VEC(uint32_t) functions; /* speedscope's frames */
	VEC(uint32_t) stack;
	VEC(uint64_t) weights;
};

static void write_stack(struct speedscope_writer *writer, uint32_t stack)
{
	const struct profile *profile = writer->profile;
	for (struct stack_walk walk = stack_walk_start(profile, stack); walk.frame;
	     stack_walk_step(&walk)) {
		uint32_t function = profile->frames.items[walk.frame].function;
		if (!writer->numbers[function])
			writer->numbers[function] = 1 + vec_push(&writer->functions, function);
		vec_push(&writer->stack, writer->numbers[function] - 1);
	}
	json_begin_array(&writer->json, NULL);
	while (writer->stack.count)
		json_uint(&writer->json, NULL, writer->stack.items[--writer->stack.count]);
	json_end_array(&writer->json);
	output_flush_if_full(writer->output);
}

/* Returns the track's weight. Neighbours with one stack become one sample. */
static uint64_t write_track(struct speedscope_writer *writer, const struct track *track)
{
	const struct samples *samples = &writer->profile->samples;
	const struct thread *thread = &writer->profile->threads.items[track->thread];
	struct json *json = &writer->json;
	g_autoptr(GString) name = g_string_new(thread_display_name(writer->profile, thread));
	if (thread->tid >= 0)
		g_string_append_printf(name, " (%d)", thread->tid);
	json_begin_object(json, NULL);
	json_string(json, "type", "sampled");
	json_string(json, "name", name->str);
	json_string(json, "unit", writer->unit);
	json_begin_array(json, "samples");
	uint64_t total = 0;
	writer->weights.count = 0;
	for (size_t i = 0; i < track->count && !writer->output->errnum; i++) {
		uint32_t sample = track->samples[i];
		if (!i || samples->stack[sample] != samples->stack[track->samples[i - 1]]) {
			write_stack(writer, samples->stack[sample]);
			vec_push(&writer->weights, 0);
		}
		*vec_last(&writer->weights) += samples->weight[sample];
		total += samples->weight[sample];
	}
	json_end_array(json);
	json_begin_array(json, "weights");
	vec_for_each (weight, &writer->weights) {
		json_uint(json, NULL, *weight);
		output_flush_if_full(writer->output);
	}
	json_end_array(json);
	json_uint(json, "startValue", 0);
	json_uint(json, "endValue", total);
	json_end_object(json);
	return total;
}

static void write_frames(struct speedscope_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct json *json = &writer->json;
	json_begin_object(json, "shared");
	json_begin_array(json, "frames");
	vec_for_each (id, &writer->functions) {
		const struct function *function = &profile->functions.items[*id];
		uint32_t file = function->file ?: profile->modules.items[function->module].path;
		json_begin_object(json, NULL);
		json_string(json, "name", profile_string(profile, function->name));
		if (function->file || function->module)
			json_string(json, "file", profile_string(profile, file));
		if (function->line)
			json_uint(json, "line", function->line);
		json_end_object(json);
		output_flush_if_full(writer->output);
	}
	json_end_array(json);
	json_end_object(json);
}

struct kiln_error *speedscope_write(const struct profile *profile, struct output *output)
{
	uint32_t event = profile->info.default_event;
	g_autofree uint32_t *numbers = g_new0(uint32_t, profile->functions.count);
	struct speedscope_writer writer = {profile, output, {output->text}, "none", numbers};
	if (event_is_time(profile, event))
		writer.unit = "nanoseconds";
	else if (event_is_bytes(profile, event))
		writer.unit = "bytes";
	struct json *json = &writer.json;
	json_begin_object(json, NULL);
	json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
	json_string(json, "exporter", "kiln@" KILN_VERSION);
	json_string(json, "name", profile_title(profile));
	CLEANUP(tracks_deinit) struct tracks tracks;
	tracks_init(&tracks, profile, event);
	/* speedscope refuses a file without a profile. */
	if (!tracks.list.count)
		vec_push(&tracks.list, (struct track){0});
	json_begin_array(json, "profiles");
	uint64_t most = 0, heaviest = 0;
	for (size_t i = 0; i < tracks.list.count; i++) {
		uint64_t weight = write_track(&writer, &tracks.list.items[i]);
		heaviest = weight > most ? i : heaviest;
		most = MAX(most, weight);
	}
	json_end_array(json);
	json_uint(json, "activeProfileIndex", heaviest);
	write_frames(&writer);
	json_end_object(json);
	g_string_append_c(output->text, '\n');
	vec_deinit(&writer.functions);
	vec_deinit(&writer.stack);
	vec_deinit(&writer.weights);
	return NULL;
}
