/* The JSON document of a page: names, source text and what is known about the recording. */
#include "analysis/symbol_status.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "base/escape.h"
#include "views/html/html.h"
#include "views/html/page_data.h"
#include "views/text/page.h"

void page_write_text(struct json *json, const char *key, const char *text)
{
	g_autoptr(GString) safe = g_string_new(NULL);
	escape_text(safe, text);
	json_string(json, key, safe->str);
}

static void write_string(const struct page_data *data, struct json *json, const char *key,
			 uint32_t string)
{
	page_write_text(json, key, profile_string(data->profile, string));
}

static void write_fact(struct json *json, const char *label, const char *value)
{
	if (!value || !*value)
		return;
	json_begin_array(json, NULL);
	json_string(json, NULL, label);
	page_write_text(json, NULL, value);
	json_end_array(json);
}

static void write_facts(const struct page_data *data, struct json *json)
{
	const struct profile *profile = data->profile;
	const struct profile_info *info = &profile->info;
	g_autoptr(GDateTime) start =
		g_date_time_new_from_unix_utc((int64_t)(info->start_realtime / 1000000000));
	g_autofree char *date = g_date_time_format(start, "%F %T UTC");
	json_begin_array(json, "facts");
	write_fact(json, "Command", profile_string(profile, info->command));
	write_fact(json, "Started", info->start_realtime ? date : NULL);
	write_fact(json, "Duration",
		   data->duration ? format_duration((double)data->duration).text : NULL);
	write_fact(json, "Host", profile_string(profile, info->host));
	write_fact(json, "Kernel", profile_string(profile, info->kernel_release));
	write_fact(json, "Machine", profile_string(profile, info->machine));
	write_fact(json, "CPUs", info->cpu_count ? format_count(info->cpu_count).text : NULL);
	write_fact(json, "Recorder", profile_string(profile, info->recorder));
	write_fact(json, "Stacks", profile_string(profile, info->capture));
	json_end_array(json);
}

static void write_event(struct page_data *data, struct selection *selection, uint32_t event,
			struct json *json)
{
	struct event_type type = {0};
	if (event != ID_NONE)
		type = data->profile->events.items[event];
	selection_set_event(selection, event);
	json_begin_object(json, NULL);
	write_string(data, json, "name", type.name);
	write_string(data, json, "unit", type.unit);
	json_bool(json, "wall", type.flags & EVENT_WALL);
	json_quality(json, selection);
	if (data->lookups->types && selection->cost.samples)
		page_write_types(data, selection, json);
	json_end_object(json);
}

/* There is one even without samples. */
static void write_events(struct page_data *data, struct json *json)
{
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, data->profile);
	bool any = data->events.rows.count;
	json_uint(json, "defaultEvent", any ? subset_add(&data->events, selection.event) : 0);
	json_begin_array(json, "events");
	if (!any)
		write_event(data, &selection, selection.event, json);
	vec_for_each (event, &data->events.rows)
		write_event(data, &selection, *event, json);
	json_end_array(json);
}

static void write_threads(const struct page_data *data, struct json *json)
{
	json_begin_array(json, "threads");
	vec_for_each (row, &data->tracks) {
		const struct thread *thread = &data->profile->threads.items[*row];
		const struct process *process = &data->profile->processes.items[thread->process];
		json_begin_object(json, NULL);
		write_string(data, json, "name", thread->name);
		write_string(data, json, "process", process->name);
		json_int(json, "pid", process->pid);
		json_int(json, "tid", thread->tid);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_modules(const struct page_data *data, struct json *json)
{
	json_begin_array(json, "modules");
	vec_for_each (row, &data->modules.rows) {
		const struct module *module = &data->profile->modules.items[*row];
		char build_id[BUILD_ID_TEXT_SIZE];
		json_begin_object(json, NULL);
		write_string(data, json, "name", *row ? module->name : 0);
		write_string(data, json, "path", *row ? module->path : 0);
		json_string(json, "buildId", build_id_to_text(&module->build_id, build_id));
		json_string(json, "symbols", symbol_status_text(module->symbol_status));
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_functions(struct page_data *data, struct json *json)
{
	json_begin_array(json, "functions");
	vec_for_each (row, &data->functions.rows) {
		const struct function *function = &data->profile->functions.items[*row];
		json_begin_object(json, NULL);
		write_string(data, json, "name", function->name);
		write_string(data, json, "scope", function->scope);
		json_uint(json, "module", subset_add(&data->modules, function->module));
		json_uint(json, "file", subset_add(&data->files, function->file));
		json_uint(json, "line", function->line);
		json_uint(json, "flags", function->flags);
		json_end_object(json);
	}
	json_end_array(json);
}

struct file_heat {
	uint32_t file; /* string */
	uint64_t samples;
};

static int compare_heat(const void *left, const void *right)
{
	const struct file_heat *a = left, *b = right;
	return COMPARE(b->samples, a->samples) ?: COMPARE(a->file, b->file);
}

/* One for each of the page's files, by the samples that pass through it. Free with g_free. */
static struct file_heat *files_by_heat(struct page_data *data)
{
	const struct profile *profile = data->profile;
	g_autofree uint64_t *stacks = g_new0(uint64_t, profile->stacks.count);
	g_autofree uint64_t *frames = g_new0(uint64_t, profile->frames.count);
	struct file_heat *files = g_new0(struct file_heat, data->files.rows.count);
	for (size_t i = 0; i < profile->samples.count; i++)
		stacks[profile->samples.stack[i]]++;
	for (size_t i = profile->stacks.count - 1; i > 0; i--) {
		const struct stack *stack = &profile->stacks.items[i];
		stacks[stack->parent] += stacks[i];
		frames[profile->symbols.items[stack->location].frame] += stacks[i];
	}
	for (size_t i = data->frames.rows.count - 1; i > 0; i--) {
		uint32_t id = data->frames.rows.items[i];
		const struct frame *frame = &profile->frames.items[id];
		frames[frame->caller] += frames[id];
		files[subset_add(&data->files, frame->file)].samples += frames[id];
	}
	for (size_t i = 0; i < data->files.rows.count; i++)
		files[i].file = data->files.rows.items[i];
	qsort(files, data->files.rows.count, sizeof *files, compare_heat);
	return files;
}

static void write_source(const struct source_file *file, size_t *room, struct json *json)
{
	g_autoptr(GString) text = g_string_new(NULL);
	for (size_t i = 0; i < file->line_count && text->len <= *room; i++)
		g_string_append(g_string_append(text, i ? "\n" : ""), file->lines[i]);
	if (file->problem) {
		page_write_text(json, "problem", file->problem);
	} else if (text->len > *room) {
		json_string(json, "problem", "The page has no room left for this file.");
	} else {
		*room -= text->len;
		json_string(json, "text", text->str);
		json_bool(json, "newer", file->is_newer);
	}
}

static void write_files(struct page_data *data, struct json *json)
{
	json_begin_array(json, "files");
	vec_for_each (file, &data->files.rows)
		write_string(data, json, NULL, *file);
	json_end_array(json);

	json_begin_array(json, "sources");
	g_autofree struct file_heat *files = data->lookups->sources ? files_by_heat(data) : NULL;
	int64_t recorded = (int64_t)(data->profile->info.start_realtime / 1000000000);
	size_t room = MAX_PAGE_SOURCE;
	for (size_t i = 0; files && i < data->files.rows.count; i++) {
		if (!files[i].file)
			continue;
		const char *path = profile_string(data->profile, files[i].file);
		json_begin_object(json, NULL);
		json_uint(json, "file", subset_add(&data->files, files[i].file));
		write_source(source_files_get(data->lookups->sources, path, recorded), &room, json);
		json_end_object(json);
	}
	json_end_array(json);
}

void page_write_header(struct page_data *data, const char *name, struct json *json)
{
	const char *command = profile_string(data->profile, data->profile->info.command);
	json_begin_object(json, NULL);
	page_write_text(json, "title", *command ? command : name);
	json_uint(json, "duration", data->duration);
	write_facts(data, json);
	write_events(data, json);
	write_threads(data, json);
	write_modules(data, json);
	write_functions(data, json);
	write_files(data, json);
	json_end_object(json);
}
