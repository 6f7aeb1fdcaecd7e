#include "analysis/quality.h"

#include "analysis/units.h"
#include "base/cleanup.h"

G_GNUC_PRINTF(5, 6)
static void add_note(struct quality *quality, enum quality_kind kind, double share,
		     const char *remedy, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct quality_note note = {kind, g_strdup_vprintf(format, arguments),
				    remedy && *remedy ? g_strdup(remedy) : NULL, share};
	va_end(arguments);
	vec_push(&quality->notes, note);
}

static void note_lost(struct quality *quality, const struct profile *profile)
{
	uint64_t lost = profile->info.lost, kept = 0;
	for (size_t i = 0; lost && i < profile->samples.count; i++)
		kept += samples_count_at(&profile->samples, i);
	double share = share_of(lost, lost + kept);
	if (lost)
		add_note(quality, QUALITY_LOST, share,
			 "Record at a lower rate (-F), or on a less busy machine.",
			 "%s %s lost (%s of all).", format_count(lost).text,
			 lost == 1 ? "sample was" : "samples were", format_share(share).text);
}

static const char *truncation_remedy(const struct profile *profile)
{
	if (!g_str_has_prefix(profile_string(profile, profile->info.recorder), "kiln"))
		return "`kiln record` takes deeper stacks, and unwinds while the binaries are at "
		       "hand.";
	if (!g_str_has_prefix(profile_string(profile, profile->info.capture), "BPF"))
		return "Deep stacks need BPF, and so root: see `kiln doctor`. `kiln report "
		       "--callers '[truncated]'` shows where unwinding stopped.";
	return "`kiln report --callers '[truncated]'` shows where unwinding stopped; build that "
	       "code with unwind tables or frame pointers.";
}

static void note_truncated(struct quality *quality, const struct selection *selection,
			   const struct cost *costs)
{
	const struct profile *profile = selection->profile;
	g_autofree bool *truncated = profile_truncated_stacks(profile);
	struct cost cost = {0};
	for (size_t i = 0; i < profile->stacks.count; i++)
		if (truncated[i])
			cost_add(&cost, costs[i]);
	quality->truncated = cost.samples;
	double share = share_of(cost.weight, selection->cost.weight);
	if (cost.samples)
		add_note(quality, QUALITY_TRUNCATED, share, truncation_remedy(profile),
			 "%s %s truncated (%s): the outer callers' totals are too low.",
			 format_count(cost.samples).text,
			 cost.samples == 1 ? "stack is" : "stacks are", format_share(share).text);
}

static void note_unsampled(struct quality *quality, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	uint64_t time = profile->info.unsampled_time;
	if (!time)
		return;
	const char *remedy = "Record as root, or after `sudo sysctl kernel.perf_event_paranoid=1`.";
	if (!event_is_time(profile, selection->event) ||
	    profile->events.items[selection->event].flags & EVENT_WALL) {
		add_note(quality, QUALITY_UNSAMPLED, 0, remedy,
			 "%s of CPU time, in the kernel, was not sampled.",
			 format_duration((double)time).text);
		return;
	}
	double share = share_of(time, time + selection->available.weight);
	add_note(quality, QUALITY_UNSAMPLED, share, remedy,
		 "%s of CPU time (%s of all), in the kernel, was not sampled.",
		 format_duration((double)time).text, format_share(share).text);
}

static void explain_module(const struct profile *profile, const struct module *module,
			   const char **cause, const char **remedy)
{
	*cause = "it has no symbols for them";
	*remedy = "Install its debug package or set DEBUGINFOD_URLS, then run `kiln symbolize "
		  "--update`.";
	if (module->kind == MODULE_NONE) {
		*cause = "no known binary holds their addresses";
		*remedy = "";
	} else if (module->kind == MODULE_JIT) {
		*cause = "it is generated code";
		*remedy = "Have the runtime write a perf map or a jitdump file.";
	} else if (module->symbol_status == SYMBOLS_RESTRICTED) {
		*cause = "there was no permission to read its symbols";
		*remedy = module_in_kernel(module) ? "Record as root, or after `sudo sysctl "
						     "kernel.kptr_restrict=0`."
						   : "Run Kiln as a user who can read the file.";
	} else if (module->symbol_status == SYMBOLS_WRONG_FILE) {
		*cause = "the file here is another build";
		*remedy = "Give the recorded build with --symfs or --debug-dir.";
	} else if (module->symbol_status == SYMBOLS_NO_FILE) {
		*cause = "its file was not found";
		*remedy = "Give the recorded files with --symfs or --debug-dir, or set "
			  "DEBUGINFOD_URLS.";
	} else if (module->symbol_status == SYMBOLS_STRIPPED) {
		*cause = "it is stripped";
	}
	if (module->symbol_remedy)
		*remedy = profile_string(profile, module->symbol_remedy);
}

static int compare_modules(const void *a, const void *b, void *context)
{
	const struct tree_key *keys = context;
	uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
	return cost_compare(keys[left].self, keys[right].self)
		       ?: cost_compare(keys[left].total, keys[right].total) ?: COMPARE(left, right);
}

/* Stacks of just the nameless frames, by module. A named leaf is the key past the modules. */
static void build_nameless_tree(struct tree *tree, const struct profile *profile,
				const struct cost *costs)
{
	CLEANUP(tree_builder_deinit) struct tree_builder builder = {0};
	g_autofree uint32_t *branches = g_new0(uint32_t, profile->stacks.count);
	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint32_t frame = profile->symbols.items[stack->location].frame;
		const struct function *function =
			&profile->functions.items[profile->frames.items[frame].function];
		bool nameless = function->flags & FUNCTION_PLACEHOLDER;
		uint32_t branch = branches[stack->parent];
		if (nameless && (!branch || builder.branches.items[branch].key != function->module))
			branch = tree_builder_child(&builder, branch, function->module, 0);
		branches[i] = branch;
		if (!branch || !costs[i].samples)
			continue;
		if (!nameless)
			branch = tree_builder_child(&builder, branch, profile->modules.count, 0);
		tree_builder_add(&builder, branch, costs[i]);
	}
	tree_build(tree, &builder);
}

static void note_modules(struct quality *quality, const struct selection *selection,
			 const struct cost *costs)
{
	const struct profile *profile = selection->profile;
	CLEANUP(tree_deinit) struct tree tree;
	build_nameless_tree(&tree, profile, costs);
	g_autofree uint32_t *modules = g_new(uint32_t, profile->modules.count);
	size_t count = 0;
	for (uint32_t i = 0; i < MIN(tree.key_count, profile->modules.count); i++)
		if (tree.keys[i].total.samples)
			modules[count++] = i;
	qsort_r(modules, count, sizeof *modules, compare_modules, tree.keys);
	for (size_t i = 0; i < count; i++) {
		const struct module *module = &profile->modules.items[modules[i]];
		const struct tree_key *key = &tree.keys[modules[i]];
		const char *cause, *remedy;
		explain_module(profile, module, &cause, &remedy);
		double share = share_of(key->self.weight, selection->cost.weight);
		add_note(quality, QUALITY_NO_SYMBOLS, share, remedy,
			 "Frames in %s have no names (%s self, %s total): %s.",
			 profile_string(profile, module->name), format_share(share).text,
			 format_share(share_of(key->total.weight, selection->cost.weight)).text,
			 cause);
	}
}

void quality_init(struct quality *quality, const struct selection *selection)
{
	const struct profile *profile = selection->profile;
	g_autofree struct cost *costs = selection_stack_costs(selection);
	*quality = (struct quality){0};
	if (profile->info.cut_short)
		add_note(quality, QUALITY_CUT_SHORT, 0,
			 "Stop a recording with Ctrl-C or SIGTERM, and check for a full disk.",
			 "The recording was cut short, so its end is missing.");
	note_lost(quality, profile);
	note_truncated(quality, selection, costs);
	note_unsampled(quality, selection);
	note_modules(quality, selection, costs);
	if (profile->info.skipped_records)
		add_note(quality, QUALITY_SKIPPED, 0, NULL,
			 "Records of kinds that Kiln does not use were skipped: %s.",
			 format_count(profile->info.skipped_records).text);
	vec_for_each (note, &profile->notes)
		add_note(quality, QUALITY_NOTE, 0, profile_string(profile, note->remedy), "%s",
			 profile_string(profile, note->message));
}

void quality_deinit(struct quality *quality)
{
	vec_for_each (note, &quality->notes) {
		g_free(note->message);
		g_free(note->remedy);
	}
	vec_deinit(&quality->notes);
}

const char *quality_kind_name(enum quality_kind kind)
{
	static const char *const names[] = {"cut_short",  "lost",    "truncated", "unsampled",
					    "no_symbols", "skipped", "note"};
	return names[kind];
}
