#include "views/text/info.h"

#include "analysis/symbol_status.h"
#include "analysis/units.h"
#include "base/cleanup.h"
#include "views/text/table.h"

struct census {
	uint64_t samples, truncated; /* sample records */
	size_t processes, threads;   /* that have samples */
	struct cost *events;
	VEC(uint32_t) modules; /* that are on a stack, the most sampled first */
	uint64_t *module_samples;
};

static int compare_modules(const void *left, const void *right, void *context)
{
	const uint64_t *samples = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return COMPARE(samples[b], samples[a]) ?: COMPARE(a, b);
}

static void count_stacks(struct census *census, const struct profile *profile,
			 const uint64_t *stack_samples)
{
	g_autofree bool *truncated = profile_truncated_stacks(profile);
	g_autofree bool *used = g_new0(bool, profile->stacks.count);
	g_autofree bool *listed = g_new0(bool, profile->modules.count);
	for (size_t i = profile->stacks.count - 1; i; i--) {
		const struct stack *stack = &profile->stacks.items[i];
		uint32_t module = profile->locations.items[stack->location].module;
		if (!used[i] && !stack_samples[i])
			continue;
		used[stack->parent] = true;
		census->truncated += truncated[i] ? stack_samples[i] : 0;
		census->module_samples[module] += stack_samples[i];
		if (module && !listed[module])
			vec_push(&census->modules, module);
		listed[module] = true;
	}
	if (census->modules.count)
		qsort_r(census->modules.items, census->modules.count, sizeof(uint32_t),
			compare_modules, census->module_samples);
}

static void count_threads(struct census *census, const struct profile *profile, const bool *sampled)
{
	CLEANUP(id_map_deinit) struct id_map processes = {0}, threads = {0};
	for (size_t i = 0; i < profile->threads.count; i++) {
		const struct thread *thread = &profile->threads.items[i];
		const struct process *process = &profile->processes.items[thread->process];
		uint64_t run = (uint64_t)process->labels << 32;
		if (sampled[i] && process->pid >= 0)
			id_map_at(&processes, run | (uint32_t)process->pid);
		if (sampled[i] && thread->tid >= 0)
			id_map_at(&threads, run | (uint32_t)thread->tid);
	}
	census->processes = processes.entries.count;
	census->threads = threads.entries.count;
}

static void census_init(struct census *census, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	const struct samples *samples = &profile->samples;
	*census = (struct census){.events = g_new0(struct cost, profile->events.count),
				  .module_samples = g_new0(uint64_t, profile->modules.count)};
	g_autofree uint64_t *stack_samples = g_new0(uint64_t, profile->stacks.count);
	g_autofree bool *sampled = g_new0(bool, profile->threads.count);
	for (size_t i = 0; i < samples->count; i++) {
		struct cost cost;
		if (!selection_get(selection, i, &cost))
			continue;
		cost_add(&census->events[samples->event[i]], cost);
		if (samples->flags[i] & SAMPLE_EXTRA && selection->all_events)
			continue;
		census->samples++;
		stack_samples[samples->stack[i]]++;
		sampled[samples->thread[i]] = true;
	}
	count_stacks(census, profile, stack_samples);
	count_threads(census, profile, sampled);
}

static void census_deinit(struct census *census)
{
	g_free(census->events);
	g_free(census->module_samples);
	vec_deinit(&census->modules);
}

/* ISO 8601, in UTC, or NULL. Free with g_free. */
static char *start_text(const struct profile_info *info)
{
	g_autoptr(GDateTime) time =
		g_date_time_new_from_unix_utc((gint64)(info->start_realtime / 1000000000));
	return info->start_realtime ? g_date_time_format_iso8601(time) : NULL;
}

static void add_fact(struct table *table, const char *name, const char *value)
{
	if (value && *value) {
		table_add(table, STYLE_BOLD, "%s", name);
		table_add(table, STYLE_PLAIN, "%s", value);
	}
}

static void print_facts(struct page *page, const struct profile *profile,
			const struct census *census)
{
	const struct profile_info *info = &profile->info;
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, "", COLUMN_TEXT);
	table_add_column(&table, "", COLUMN_TEXT);
	g_autofree char *start = start_text(info);
	add_fact(&table, "Command", profile_string(profile, info->command));
	add_fact(&table, "Started", start);
	if (info->end_time > info->start_time)
		add_fact(&table, "Duration",
			 format_duration((double)(info->end_time - info->start_time)).text);
	add_fact(&table, "Host", profile_string(profile, info->host));
	add_fact(&table, "Kernel", profile_string(profile, info->kernel_release));
	add_fact(&table, "Machine", profile_string(profile, info->machine));
	add_fact(&table, "CPUs", info->cpu_count ? format_count(info->cpu_count).text : NULL);
	add_fact(&table, "Recorder", profile_string(profile, info->recorder));
	add_fact(&table, "Stacks", profile_string(profile, info->capture));
	add_fact(&table, "Processes",
		 census->processes ? format_count(census->processes).text : NULL);
	add_fact(&table, "Threads", census->threads ? format_count(census->threads).text : NULL);
	add_fact(&table, profile->samples.counts ? "Records" : "Samples",
		 format_count(census->samples).text);
	add_fact(&table, "Lost", format_count(info->lost).text);
	add_fact(&table, "Truncated", format_count(census->truncated).text);
	table_print(&table, page);
}

static void print_events(struct page *page, const struct profile *profile,
			 const struct census *census)
{
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, "Samples", COLUMN_NUMBER);
	table_add_column(&table, "Weight", COLUMN_NUMBER);
	table_add_column(&table, "Rate", COLUMN_NUMBER);
	table_add_column(&table, "Event", COLUMN_TEXT);
	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct event_type *event = &profile->events.items[i];
		table_add(&table, STYLE_PLAIN, "%s", format_count(census->events[i].samples).text);
		table_add(&table, STYLE_PLAIN, "%s",
			  format_weight(profile, i, (double)census->events[i].weight).text);
		if (event->frequency)
			table_add(&table, STYLE_PLAIN, "%u Hz", event->frequency);
		else if (event->flags & EVENT_MIXED_RATES)
			table_add(&table, STYLE_PLAIN, "mixed");
		else
			table_add(&table, STYLE_PLAIN, "%s%s", event->period ? "every " : "",
				  event->period
					  ? format_weight(profile, i, (double)event->period).text
					  : "");
		table_add(&table, STYLE_PLAIN, "%s", profile_string(profile, event->name))->after =
			event->flags & EVENT_USER_ONLY ? " (user space only)" : NULL;
	}
	if (table.cells.count)
		page_end_line(page);
	table_print(&table, page);
}

static void print_modules(struct page *page, const struct profile *profile,
			  const struct census *census)
{
	CLEANUP(table_deinit) struct table table = {0};
	table_add_column(&table, profile->samples.counts ? "Records" : "Samples", COLUMN_NUMBER);
	table_add_column(&table, "Symbols", COLUMN_TEXT);
	table_add_column(&table, "Build ID", COLUMN_TEXT);
	table_add_column(&table, "Module", COLUMN_PATH);
	vec_for_each (id, &census->modules) {
		const struct module *module = &profile->modules.items[*id];
		char build_id[BUILD_ID_TEXT_SIZE];
		table_add(&table, STYLE_PLAIN, "%s",
			  format_count(census->module_samples[*id]).text);
		table_add(&table,
			  module->symbol_status < SYMBOLS_NAMES ? STYLE_YELLOW : STYLE_PLAIN, "%s",
			  symbol_status_text(module->symbol_status));
		table_add(&table, STYLE_DIM, "%s", build_id_to_text(&module->build_id, build_id));
		table_add(&table, STYLE_PLAIN, "%s", profile_string(profile, module->path));
	}
	if (table.cells.count)
		page_end_line(page);
	table_print(&table, page);
}

void info_print(struct page *page, const struct selection *selection)
{
	CLEANUP(census_deinit) struct census census;
	census_init(&census, selection);
	print_facts(page, selection->profile, &census);
	print_events(page, selection->profile, &census);
	print_modules(page, selection->profile, &census);
	page_end_line(page);
	page_quality(page, selection);
}

static void write_events(struct json *json, const struct profile *profile,
			 const struct census *census)
{
	json_begin_array(json, "events");
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct event_type *event = &profile->events.items[i];
		json_begin_object(json, NULL);
		json_text(json, "name", profile, event->name);
		json_text(json, "unit", profile, event->unit);
		json_uint(json, "samples", census->events[i].samples);
		json_uint(json, "weight", census->events[i].weight);
		json_uint(json, "frequency", event->frequency);
		json_uint(json, "period", event->period);
		json_bool(json, "user_only", event->flags & EVENT_USER_ONLY);
		json_bool(json, "wall_clock", event->flags & EVENT_WALL);
		json_end_object(json);
	}
	json_end_array(json);
}

static void write_modules(struct json *json, const struct profile *profile,
			  const struct census *census)
{
	json_begin_array(json, "modules");
	vec_for_each (id, &census->modules) {
		const struct module *module = &profile->modules.items[*id];
		char build_id[BUILD_ID_TEXT_SIZE];
		json_begin_object(json, NULL);
		json_text(json, "name", profile, module->name);
		json_text(json, "path", profile, module->path);
		json_string(json, "build_id",
			    module->build_id.size ? build_id_to_text(&module->build_id, build_id)
						  : NULL);
		json_string(json, "symbols", symbol_status_text(module->symbol_status));
		json_text(json, "symbol_source", profile, module->symbol_source);
		json_uint(json, "samples", census->module_samples[*id]);
		json_end_object(json);
	}
	json_end_array(json);
}

void info_write_json(GString *out, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	const struct profile_info *info = &profile->info;
	CLEANUP(census_deinit) struct census census;
	census_init(&census, selection);
	g_autofree char *start = start_text(info);
	struct json json = {out};
	json_begin_object(&json, NULL);
	json_uint(&json, "samples", census.samples);
	json_uint(&json, "lost", info->lost);
	json_uint(&json, "truncated", census.truncated);
	json_uint(&json, "unsampled_ns", info->unsampled_time);
	json_uint(&json, "skipped_records", info->skipped_records);
	json_bool(&json, "cut_short", info->cut_short);
	json_text(&json, "command", profile, info->command);
	json_string(&json, "started", start);
	json_uint(&json, "duration_ns", MAX(info->end_time, info->start_time) - info->start_time);
	json_text(&json, "host", profile, info->host);
	json_text(&json, "kernel", profile, info->kernel_release);
	json_text(&json, "machine", profile, info->machine);
	json_uint(&json, "cpus", info->cpu_count);
	json_text(&json, "recorder", profile, info->recorder);
	json_text(&json, "capture", profile, info->capture);
	json_uint(&json, "processes", census.processes);
	json_uint(&json, "threads", census.threads);
	write_events(&json, profile, &census);
	write_modules(&json, profile, &census);
	json_quality(&json, selection);
	json_end_object(&json);
	g_string_append_c(out, '\n');
}
