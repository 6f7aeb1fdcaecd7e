#include "analysis/call_tree.h"
#include "analysis/merge.h"
#include "analysis/quality.h"
#include "base/cleanup.h"
#include "test.h"

struct spot {
	const char *path, *build_id;
	const char *name; /* NULL for none */
	const char *cgroup;
	uint16_t cpu;
	uint64_t weight;
};

/* One sample at each spot, all at one offset of their module. */
static struct profile *profile_of(const struct spot *spots)
{
	struct profile *profile = profile_create();
	struct event_type type = {.name = profile_intern_string(profile, "cpu-clock")};
	type.unit = profile_intern_string(profile, "nanoseconds");
	profile_add_event_type(profile, type);
	for (const struct spot *spot = spots; spot->path; spot++) {
		uint32_t module = profile_intern_module(
			profile, (struct module){.path = profile_intern_string(profile, spot->path),
						 .kind = MODULE_FILE,
						 .build_id = build_id_from_text(spot->build_id),
						 .symbol_status = spot->name ? SYMBOLS_NAMES
									     : SYMBOLS_STRIPPED});
		uint32_t location =
			profile_intern_location(profile, (struct location){0x40, module});
		if (spot->name) {
			struct function function = {module,
						    profile_intern_string(profile, spot->name)};
			profile->symbols.items[location].frame = profile_intern_frame(
				profile, (struct frame){.function = profile_intern_function(
								profile, function)});
		}
		struct thread thread = {.cgroup = profile_intern_string(profile, spot->cgroup)};
		samples_add(&profile->samples,
			    &(struct sample){.weight = spot->weight,
					     .cpu = spot->cpu,
					     .thread = profile_intern_thread(profile, thread),
					     .stack = profile_intern_stack(profile, 0, location)});
	}
	profile_name_unresolved(profile);
	return profile;
}

static const struct spot services[] = {
	{"/bin/a", "", "f", "/system.slice/web.service", 0, 1},
	{"/bin/a", "", "f", "/system.slice/web.service/worker", 1, 10},
	{"/bin/a", "", "f", "/system.slice/web.service2", 2, 100},
	{"/lib/b.so", "", NULL, "/user.slice", 3, 1000},
	{0},
};

static uint64_t selected_weight(const struct profile *profile, struct query query)
{
	CLEANUP(selection_deinit) struct selection selection;
	assert_ok(selection_init(&selection, profile, &query));
	return selection.cost.weight;
}

TEST(query_takes_cgroups_by_whole_parts_and_cpus_by_range)
{
	g_autoptr(Profile) profile = profile_of(services);
	assert_int_equal(selected_weight(profile, (struct query){.cgroups = "web.service"}), 11);
	assert_int_equal(
		selected_weight(profile, (struct query){.cgroups = "/sys/fs/cgroup/system.slice/"}),
		111);
	assert_int_equal(selected_weight(profile, (struct query){.cgroups = "web*,user.slice"}),
			 1111);
	assert_int_equal(selected_weight(profile, (struct query){.cgroups = "/", .cpus = "0,2-3"}),
			 1101);
	assert_int_equal(selected_weight(profile, (struct query){.modules = "b.so"}), 1000);
	struct selection selection;
	assert_error(
		selection_init(&selection, profile, &(struct query){.cgroups = "/web.service"}),
		"no cgroup matches");
	assert_error(selection_init(&selection, profile, &(struct query){.cpus = "3-1"}),
		     "not a list of CPUs");
}

TEST(call_tree_groups_by_cgroup_and_cpu)
{
	g_autoptr(Profile) profile = profile_of(services);
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(call_tree_deinit) struct call_tree calls;
	call_tree_build(&calls, &selection, &(struct grouping){BY_CGROUP | BY_CPU});
	table_rows rows = call_tree_table(&calls, false);
	assert_int_equal(rows.count, 4);
	const struct group *second =
		&calls.groups.items[calls.items.items[rows.items[1].key].group];
	assert_string_equal(profile_string(profile, second->cgroup), "/system.slice/web.service2");
	assert_int_equal(second->cpu, 2);
	assert_int_equal(rows.items[1].self.weight, 100);
	vec_deinit(&rows);
}

TEST(quality_says_what_is_missing_with_a_remedy)
{
	g_autoptr(Profile) profile = profile_of(services);
	profile->info = (struct profile_info){.lost = 4, .unsampled_time = 1111, .cut_short = 1};
	CLEANUP(selection_deinit) struct selection selection;
	selection_init_default(&selection, profile);
	CLEANUP(quality_deinit) struct quality quality;
	quality_init(&quality, &selection);
	static const struct {
		enum quality_kind kind;
		const char *text;
	} expected[] = {{QUALITY_CUT_SHORT, "cut short"},
			{QUALITY_LOST, "4 samples were lost (50.0%"},
			{QUALITY_UNSAMPLED, "(50.0% of all)"},
			{QUALITY_NO_SYMBOLS,
			 "b.so have no names (90.0% self, 90.0% total): it is stripped"}};
	assert_int_equal(quality.notes.count, G_N_ELEMENTS(expected));
	for (size_t i = 0; i < G_N_ELEMENTS(expected); i++) {
		assert_int_equal(quality.notes.items[i].kind, expected[i].kind);
		assert_non_null(strstr(quality.notes.items[i].message, expected[i].text));
		assert_non_null(quality.notes.items[i].remedy);
	}
}

static const char *leaf_name(const struct profile *profile, size_t sample)
{
	uint32_t location = profile->stacks.items[profile->samples.stack[sample]].location;
	uint32_t function = profile->frames.items[profile->symbols.items[location].frame].function;
	return profile_string(profile, profile->functions.items[function].name);
}

TEST(merge_joins_by_build_id_and_nothing_else)
{
	static const struct spot runs[][2] = {
		{{"/opt/app", "aabb", NULL}},
		{{"/usr/bin/app", "aabb", "known"}},
		{{"/usr/bin/app", "ccdd", "rebuilt"}},
		{{"/plain", "", "first"}},
		{{"/plain", "", "second"}},
	};
	static const char *const expected[] = {"known", "known", "rebuilt", "first", "second"};
	g_autoptr(Profile) merged = profile_create();
	CLEANUP(merger_deinit) struct merger merger = {merged};
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++) {
		g_autoptr(Profile) run = profile_of(runs[i]);
		assert_ok(merger_add(&merger, run, NULL, 0));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(runs); i++)
		assert_string_equal(leaf_name(merged, i), expected[i]);
	assert_int_equal(merged->samples.stack[0], merged->samples.stack[1]);
	assert_int_equal(merged->modules.items[1].symbol_status, SYMBOLS_NAMES);
	assert_int_equal(merged->events.count, 1);
}
