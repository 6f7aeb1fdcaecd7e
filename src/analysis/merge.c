#include "analysis/merge.h"

#include "analysis/tree.h"

#include <math.h>

struct built_module {
	struct build_id build_id;
	uint8_t kind;
	bool has_file_offsets;
	uint32_t id;
};

/* The mean weights of a sample in the inputs. Both are 0 while none has samples. */
struct period_range {
	double least, most;
};

/* Marks the variant of a location that is told apart by its frame. */
#define VARIANT_BY_FRAME 0x80000000U

/* For each table of `from`, the new id of each row, or 0 while it has none. */
struct copy {
	struct merger *merger;
	struct profile *to;
	const struct profile *from;
	uint32_t *modules, *functions, *frames, *locations, *stacks, *labels, *processes, *threads;
	uint32_t *events; /* all of them */
	VEC(uint32_t) pending;
	uint64_t time_shift;
};

static uint32_t copy_string(const struct copy *copy, uint32_t id)
{
	return profile_intern_string(copy->to, profile_string(copy->from, id));
}

static uint32_t copy_module(struct copy *copy, uint32_t id)
{
	if (!id || copy->modules[id])
		return copy->modules[id];
	struct merger *merger = copy->merger;
	struct module module = copy->from->modules.items[id];
	uint32_t *strings[] = {&module.path, &module.name, &module.symbol_source,
			       &module.symbol_remedy};
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		*strings[i] = copy_string(copy, *strings[i]);
	struct built_module build = {module.build_id, module.kind, module.has_file_offsets};
	/* perf pads short build IDs with zeros. */
	build.build_id.size = 0;
	size_t key_size = offsetof(struct built_module, id);
	uint32_t known = module.build_id.size
				 ? vec_find(&merger->builds, &merger->build_index, &build, key_size)
				 : ID_NONE;
	build.id = known != ID_NONE ? merger->builds.items[known].id
				    : profile_intern_module(copy->to, module);
	if (module.build_id.size && known == ID_NONE)
		vec_push(&merger->builds, build);
	struct module *merged = &copy->to->modules.items[build.id];
	if (module.symbol_status > merged->symbol_status) {
		merged->symbol_status = module.symbol_status;
		merged->symbol_source = module.symbol_source;
		merged->symbol_remedy = module.symbol_remedy;
	}
	return copy->modules[id] = build.id;
}

static uint32_t copy_function(struct copy *copy, uint32_t id)
{
	if (!id || copy->functions[id])
		return copy->functions[id];
	struct function function = copy->from->functions.items[id];
	function.module = copy_module(copy, function.module);
	uint32_t *strings[] = {&function.name, &function.scope, &function.linkage_name,
			       &function.file};
	for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
		*strings[i] = copy_string(copy, *strings[i]);
	return copy->functions[id] = profile_intern_function(copy->to, function);
}

/* 0 once only `base` are left. */
static uint32_t pop_pending(struct copy *copy, size_t base)
{
	return copy->pending.count > base ? copy->pending.items[--copy->pending.count] : 0;
}

/* Runs the statement after it for `id` and the rows that it leads to by `link`, last first. */
#define FOR_EACH_UNCOPIED(row, copy, table, link, id) \
	size_t base_ = (copy)->pending.count; \
	for (uint32_t at_ = (id); at_ && !(copy)->table[at_]; \
	     at_ = (copy)->from->table.items[at_].link) \
		vec_push(&(copy)->pending, at_); \
	for (uint32_t row; (row = pop_pending(copy, base_));)

static uint32_t copy_frame(struct copy *copy, uint32_t id)
{
	FOR_EACH_UNCOPIED (row, copy, frames, caller, id) {
		struct frame frame = copy->from->frames.items[row];
		frame.caller = copy->frames[frame.caller];
		frame.function = copy_function(copy, frame.function);
		frame.file = copy_string(copy, frame.file);
		copy->frames[row] = profile_intern_frame(copy->to, frame);
	}
	return copy->frames[id];
}

/* 0 for no name, 1 for a name, 2 for a line too. */
static int frame_detail(const struct profile *profile, uint32_t id)
{
	const struct frame *frame = &profile->frames.items[id];
	return profile->functions.items[frame->function].flags & FUNCTION_PLACEHOLDER
		       ? 0
		       : 1 + (frame->line != 0);
}

static uint32_t copy_location(struct copy *copy, uint32_t id)
{
	if (id <= LOCATION_TRUNCATED || copy->locations[id])
		return id <= LOCATION_TRUNCATED ? id : copy->locations[id];
	struct profile *to = copy->to;
	struct location location = copy->from->locations.items[id];
	struct location_symbol symbol = copy->from->symbols.items[id];
	location.module = copy_module(copy, location.module);
	symbol.frame = copy_frame(copy, symbol.frame);
	/* In one build an offset means one thing, and the profile that knows it best names it. */
	bool is_certain = to->modules.items[location.module].build_id.size && !location.variant;
	if (location.variant)
		location.variant = VARIANT_BY_FRAME | symbol.frame;
	for (;; location.variant = MAX(location.variant + 1, VARIANT_BY_FRAME | symbol.frame)) {
		uint32_t merged = profile_intern_location(to, location);
		struct location_symbol *known = &to->symbols.items[merged];
		if (!known->frame ||
		    (is_certain && frame_detail(to, symbol.frame) > frame_detail(to, known->frame)))
			*known = symbol;
		if (is_certain || known->frame == symbol.frame)
			return copy->locations[id] = merged;
	}
}

static uint32_t copy_stack(struct copy *copy, uint32_t id)
{
	FOR_EACH_UNCOPIED (row, copy, stacks, parent, id) {
		struct stack stack = copy->from->stacks.items[row];
		copy->stacks[row] = profile_intern_stack(copy->to, copy->stacks[stack.parent],
							 copy_location(copy, stack.location));
	}
	return copy->stacks[id];
}

static struct label translate_label(const struct copy *copy, uint32_t id, uint32_t next)
{
	const struct label *label = &copy->from->labels.items[id];
	struct label result = {.next = next, .key = copy_string(copy, label->key)};
	result.value = copy_string(copy, label->value);
	result.unit = copy_string(copy, label->unit);
	return result;
}

static uint32_t copy_labels(struct copy *copy, uint32_t id)
{
	FOR_EACH_UNCOPIED (row, copy, labels, next, id)
		copy->labels[row] = profile_intern_label(
			copy->to,
			translate_label(copy, row,
					copy->labels[copy->from->labels.items[row].next]));
	return copy->labels[id];
}

static uint32_t relabel(const struct copy *copy, uint32_t old, const struct merge_label *labels,
			size_t count)
{
	const struct profile *from = copy->from;
	g_autofree bool *is_kept = g_new0(bool, count);
	uint32_t list = 0;
	for (; old; old = from->labels.items[old].next) {
		size_t i = 0;
		while (i < count && strcmp(labels[i].key,
					   profile_string(from, from->labels.items[old].key)) != 0)
			i++;
		if (i < count && labels[i].replaces)
			continue;
		if (i < count)
			is_kept[i] = true;
		list = profile_intern_label(copy->to, translate_label(copy, old, list));
	}
	for (size_t i = 0; i < count; i++) {
		if (is_kept[i])
			continue;
		struct label label = {list, profile_intern_string(copy->to, labels[i].key)};
		label.value = profile_intern_string(copy->to, labels[i].value);
		list = profile_intern_label(copy->to, label);
	}
	return list;
}

/* What happened before the start, or has no time, is put at the start. */
static uint64_t shift_time(const struct copy *copy, uint64_t time)
{
	return MAX(time, copy->from->info.start_time) + copy->time_shift;
}

/* Process 0 and thread 0 get rows of their own too, to carry the labels. */
static void copy_tasks(struct copy *copy, const struct merge_label *labels, size_t label_count)
{
	const struct profile *from = copy->from;
	for (size_t i = 0; i < from->samples.count; i++)
		copy->threads[from->samples.thread[i]] = true;
	for (size_t i = 0; i < from->threads.count; i++)
		copy->processes[from->threads.items[i].process] |= copy->threads[i];
	for (size_t i = from->processes.count - 1; i; i--)
		if (from->processes.items[i].forked_from)
			copy->processes[from->processes.items[i].forked_from] |= copy->processes[i];
	for (size_t i = 0; i < from->processes.count; i++) {
		struct process process = from->processes.items[i];
		if (!copy->processes[i])
			continue;
		process.name = copy_string(copy, process.name);
		process.forked_from =
			process.forked_from ? copy->processes[process.forked_from] : 0;
		struct pieces *pieces = &copy->merger->pieces;
		vec_last(&pieces->inputs)->has_chosen_labels |= process.labels != 0;
		vec_resize(&pieces->process_starts, copy->to->processes.count);
		vec_push(&pieces->process_starts, process.start_time);
		process.labels = relabel(copy, process.labels, labels, label_count);
		process.start_time = shift_time(copy, process.start_time);
		copy->processes[i] = profile_add_process(copy->to, process);
	}
	for (size_t i = 0; i < from->threads.count; i++) {
		struct thread thread = from->threads.items[i];
		if (!copy->threads[i])
			continue;
		thread.process = copy->processes[thread.process];
		thread.name = copy_string(copy, thread.name);
		thread.cgroup = copy_string(copy, thread.cgroup);
		thread.labels = copy_labels(copy, thread.labels);
		copy->threads[i] = profile_intern_thread(copy->to, thread);
	}
	vec_for_each (old, &from->mappings) {
		struct mapping mapping = *old;
		if (!(mapping.process = copy->processes[old->process]))
			continue;
		mapping.module = copy_module(copy, old->module);
		mapping.time = shift_time(copy, old->time);
		profile_add_mapping(copy->to, mapping);
	}
}

/* "cycles:u" for "cycles:pppuH": perf adds those letters unasked. Free with g_free. */
static char *plain_name(const struct profile *profile, const struct event_type *event)
{
	char *name = g_strdup(profile_string(profile, event->name)), *colon = strrchr(name, ':');
	if (!colon || colon[1 + strspn(colon + 1, "ukhpPHG")])
		return name;
	char *end = colon + 1;
	for (const char *at = end; *at; at++)
		if (!strchr("pPH", *at))
			*end++ = *at;
	*(end == colon + 1 ? colon : end) = '\0';
	return name;
}

static bool is_same_event(const struct profile *profile, const struct event_type *a,
			  const struct event_type *b)
{
	uint32_t unlike = a->flags ^ b->flags;
	if (a->unit != b->unit || unlike & EVENT_WALL)
		return false;
	if (a->name == b->name)
		return true;
	const char *name = profile_string(profile, a->name);
	if (strncmp(name, profile_string(profile, b->name), strcspn(name, ":")) != 0)
		return false;
	g_autofree char *first = plain_name(profile, a);
	g_autofree char *second = plain_name(profile, b);
	return !(unlike & EVENT_PRECISE) && strcmp(first, second) == 0;
}

static void copy_events(struct copy *copy)
{
	struct profile *to = copy->to;
	size_t earlier = to->events.count;
	for (size_t i = 0; i < copy->from->events.count; i++) {
		struct event_type event = copy->from->events.items[i];
		event.name = copy_string(copy, event.name);
		event.unit = copy_string(copy, event.unit);
		struct event_type *same = NULL;
		for (size_t j = 0; j < earlier && !(same && same->name == event.name); j++)
			if (is_same_event(to, &to->events.items[j], &event))
				same = &to->events.items[j];
		copy->events[i] = same ? (uint32_t)(same - to->events.items)
				       : profile_add_event_type(to, event);
		if (!same)
			continue;
		bool is_mixed = (same->flags | event.flags) & EVENT_MIXED_RATES;
		same->flags &= event.flags & ~EVENT_MIXED_RATES;
		if (same->frequency != event.frequency || same->period != event.period || is_mixed)
			same->frequency = same->period = 0;
	}
}

/* Rates such as 997 and 1000 Hz pass for one. */
static void note_rates(struct copy *copy)
{
	const struct profile *from = copy->from;
	g_autofree struct cost *costs = g_new0(struct cost, from->events.count);
	for (size_t i = 0; i < from->samples.count; i++)
		cost_add(&costs[from->samples.event[i]],
			 (struct cost){from->samples.weight[i],
				       samples_count_at(&from->samples, i)});
	vec_resize(&copy->merger->periods, copy->to->events.count);
	for (size_t i = 0; i < from->events.count; i++) {
		struct period_range *range = &copy->merger->periods.items[copy->events[i]];
		struct event_type *merged = &copy->to->events.items[copy->events[i]];
		bool was_mixed = from->events.items[i].flags & EVENT_MIXED_RATES;
		if (costs[i].weight && costs[i].samples) {
			double mean = was_mixed
					      ? (double)from->events.items[i].period
					      : (double)costs[i].weight / (double)costs[i].samples;
			range->least = range->least ? MIN(range->least, mean) : mean;
			range->most = was_mixed ? INFINITY : MAX(range->most, mean);
		}
		bool has_one_rate = merged->frequency ||
				    (merged->period && !(merged->flags & EVENT_MIXED_RATES));
		if (has_one_rate || range->most <= range->least * 1.05)
			continue;
		merged->flags |= EVENT_MIXED_RATES;
		merged->period = (uint64_t)CLAMP(range->least + 0.5, 1, 1e18);
	}
}

static void copy_info(struct copy *copy)
{
	struct profile_info *to = &copy->to->info, from = copy->from->info;
	bool is_first = !copy->merger->count;
	uint32_t *merged[] = {&to->command, &to->host,	   &to->kernel_release,
			      &to->machine, &to->recorder, &to->capture};
	uint32_t own[] = {from.command, from.host,     from.kernel_release,
			  from.machine, from.recorder, from.capture};
	for (size_t i = 0; i < G_N_ELEMENTS(own); i++) {
		uint32_t text = copy_string(copy, own[i]);
		*merged[i] = is_first || *merged[i] == text ? text : 0;
	}
	if (is_first && from.default_event < copy->from->events.count)
		to->default_event = copy->events[from.default_event];
	if (!to->end_time)
		to->start_time = from.start_time;
	copy->time_shift = to->start_time - from.start_time;
	if (from.end_time)
		to->end_time = MAX(to->end_time, shift_time(copy, from.end_time));
	if (!to->start_realtime)
		to->start_realtime = from.start_realtime;
	to->cpu_count = MAX(to->cpu_count, from.cpu_count);
	to->lost += from.lost;
	to->unsampled_time += from.unsampled_time;
	to->skipped_records += from.skipped_records;
	to->cut_short |= from.cut_short;
	vec_for_each (note, &copy->from->notes)
		profile_add_note(copy->to, profile_string(copy->from, note->message),
				 profile_string(copy->from, note->remedy));
}

static struct piece *begin_piece(const struct copy *copy)
{
	const struct profile_info *info = &copy->from->info;
	struct piece piece = {.host = info->start_realtime ? copy_string(copy, info->host) : 0,
			      .start_time = info->start_time,
			      .end_time = info->end_time,
			      .samples.first = copy->to->samples.count,
			      .processes.first = copy->to->processes.count,
			      .threads.first = copy->to->threads.count,
			      .mappings.first = copy->to->mappings.count};
	vec_push(&copy->merger->pieces.inputs, piece);
	return vec_last(&copy->merger->pieces.inputs);
}

static void end_piece(struct piece *piece, const struct profile *to)
{
	piece->samples.end = to->samples.count;
	piece->processes.end = to->processes.count;
	piece->threads.end = to->threads.count;
	piece->mappings.end = to->mappings.count;
}

struct kiln_error *merger_add(struct merger *merger, const struct profile *from,
			      const struct merge_label *labels, size_t label_count)
{
	struct profile *to = merger->profile;
	if (to->events.count + from->events.count > MAX_EVENT_TYPES ||
	    to->samples.count + from->samples.count >= ID_NONE)
		return error_new(KILN_ERROR_LIMIT,
				 "a profile holds at most %d events and %u samples",
				 MAX_EVENT_TYPES, ID_NONE - 1);
	struct copy copy = {merger, to, from};
	struct arena arena = {0};
#define NEW_IDS(table) (copy.table = arena_new(&arena, uint32_t, from->table.count))
	NEW_IDS(modules), NEW_IDS(functions), NEW_IDS(frames), NEW_IDS(locations), NEW_IDS(stacks);
	NEW_IDS(labels), NEW_IDS(processes), NEW_IDS(threads), NEW_IDS(events);
	struct piece *piece = begin_piece(&copy);
	array_for_each (label, labels, label_count)
		piece->has_chosen_labels |= label->replaces;
	copy_events(&copy);
	note_rates(&copy);
	copy_info(&copy);
	copy_tasks(&copy, labels, label_count);
	samples_reserve(&to->samples, from->samples.count);
	for (size_t i = 0; i < from->samples.count; i++) {
		struct sample sample = samples_get(&from->samples, i);
		sample.time = shift_time(&copy, sample.time);
		sample.thread = copy.threads[sample.thread];
		sample.stack = copy_stack(&copy, sample.stack);
		sample.event = copy.events[sample.event];
		sample.data.module = copy_module(&copy, sample.data.module);
		samples_add(&to->samples, &sample);
	}
	end_piece(piece, to);
	vec_deinit(&copy.pending);
	arena_deinit(&arena);
	merger->count++;
	return NULL;
}

void merger_finish(struct merger *merger)
{
	pieces_join(&merger->pieces, merger->profile);
}

void merger_deinit(struct merger *merger)
{
	pieces_deinit(&merger->pieces);
	vec_deinit(&merger->builds);
	vec_deinit(&merger->periods);
	intern_index_deinit(&merger->build_index);
}
