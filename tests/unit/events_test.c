#include "record/events/events.h"
#include "scratch_folder.h"

#include <linux/hw_breakpoint.h>

/* The PMUs of an Intel processor with two kinds of core, as sysfs shows them. */
static char *hybrid_machine(void)
{
	static const char *const files[][2] = {
		{"cpu_core/type", "4\n"},
		{"cpu_core/cpus", "0-3\n"},
		{"cpu_core/format/event", "config:0-7,32-35\n"},
		{"cpu_core/format/umask", "config:8-15\n"},
		{"cpu_core/format/inv", "config:23\n"},
		{"cpu_core/format/ldlat", "config1:0-15\n"},
		{"cpu_core/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n"},
		{"cpu_core/events/asks", "event=0x1,umask=?\n"},
		{"cpu_atom/type", "10\n"},
		{"cpu_atom/cpus", "4-7\n"},
		{"cpu_atom/format/event", "config:0-7\n"},
	};
	char *folder = scratch_create();
	for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
		scratch_write(folder, files[i][0], files[i][1]);
	return folder;
}

#define PARSE(list, text, folder) \
	CLEANUP(event_list_deinit) struct event_list list = {0}; \
	assert_ok(event_list_parse(&list, text, &(struct event_lookup){.pmu_folder = folder}))

TEST(generic_names_give_the_kernels_numbers)
{
	static const struct {
		const char *name;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
		{"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
		{"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
		{"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
		{"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
		{"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
		{"LLC-stores", PERF_TYPE_HW_CACHE, 0x102},
		{"dTLB-prefetch-misses", PERF_TYPE_HW_CACHE, 0x10203},
		{"l1i-misses", PERF_TYPE_HW_CACHE, 0x10001},
		{"branch-loads", PERF_TYPE_HW_CACHE, 0x5},
		{"r01c2", PERF_TYPE_RAW, 0x1c2},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		PARSE(list, cases[i].name, "/nonexistent");
		assert_int_equal(list.specs.count, 1);
		assert_int_equal(list.specs.items->attr.type, cases[i].type);
		assert_int_equal(list.specs.items->attr.config, cases[i].config);
	}
}

TEST(modifiers_terms_and_groups)
{
	PARSE(list, "cycles:upp, {cpu-clock/period=500,name=tick/,faults:k}:Su,r1:P",
	      "/nonexistent");
	const struct event_spec *spec = list.specs.items;
	assert_int_equal(list.type_count, 4);
	assert_string_equal(spec[0].name, "cycles:upp");
	assert_true(spec[0].attr.exclude_kernel && !spec[0].attr.exclude_user);
	assert_int_equal(spec[0].attr.precise_ip, 2);
	assert_int_equal(spec[0].flags, EVENT_PRECISE | EVENT_USER_ONLY);
	assert_string_equal(spec[1].name, "tick");
	assert_string_equal(spec[1].unit, "nanoseconds");
	assert_true(spec[1].attr.sample_period == 500 && !spec[1].attr.freq);
	assert_true(spec[1].leader == 1 && spec[2].leader == 1);
	assert_true(!spec[2].attr.exclude_kernel && !spec[2].attr.exclude_user);
	assert_true(spec[2].attr.sample_type & PERF_SAMPLE_ADDR);
	assert_true(spec[3].leader == 3 && spec[3].most_precise && !spec[3].explicit_levels);
}

TEST(watchpoints)
{
	PARSE(list, "mem:0x1000/8:w:u,mem:0x1002,mem:4096:x", "/nonexistent");
	const struct event_spec *spec = list.specs.items;
	assert_true(spec[0].attr.bp_addr == 0x1000 && spec[0].attr.bp_len == 8);
	assert_true(spec[0].attr.bp_type == HW_BREAKPOINT_W && spec[0].attr.exclude_kernel);
	assert_true(spec[1].attr.bp_type == HW_BREAKPOINT_RW && spec[1].attr.bp_len == 2);
	assert_true(spec[2].attr.bp_type == HW_BREAKPOINT_X && spec[2].every_event);
}

TEST(pmu_terms_fill_their_bits)
{
	CLEANUP(scratch_remove) char *folder = hybrid_machine();
	PARSE(list, "cpu_core/event=0x1c2,umask=3,inv/k,cpu_core/ldlat=30,mem-loads/,asks/umask=2/",
	      folder);
	const struct event_spec *spec = list.specs.items;
	assert_int_equal(list.specs.count, 3);
	assert_int_equal(spec[0].attr.config, 0x1008003c2);
	assert_true(spec[0].attr.type == 4 && spec[0].attr.exclude_user);
	assert_true(spec[1].attr.config == 0x1cd && spec[1].attr.config1 == 30);
	assert_true(spec[1].most_precise && spec[1].attr.sample_type & PERF_SAMPLE_ADDR);
	assert_int_equal(spec[2].attr.config, 0x201);
}

TEST(each_kind_of_core_gets_its_own_group)
{
	CLEANUP(scratch_remove) char *folder = hybrid_machine();
	PARSE(list, "{instructions,faults},r3c", folder);
	const struct event_spec *spec = list.specs.items;
	assert_int_equal(list.specs.count, 6);
	assert_int_equal(list.type_count, 3);
	for (uint32_t i = 0; i < 4; i++) {
		assert_int_equal(spec[i].leader, i / 2 * 2);
		assert_int_equal(spec[i].type_index, i % 2);
		assert_int_equal(spec[i].cpus.cpus.items[0], i < 2 ? 4 : 0);
	}
	assert_int_equal(spec[0].attr.config, 10ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_int_equal(spec[2].attr.config, 4ULL << 32 | PERF_COUNT_HW_INSTRUCTIONS);
	assert_true(spec[4].attr.type == 10 && spec[5].attr.type == 4 && spec[5].leader == 5);
}

TEST(bad_events_say_what_is_wrong)
{
	static const char *const cases[][2] = {
		{"", "missing"},
		{"cycles,", "missing"},
		{"cylces", "no such event"},
		{"cycles:z", "no modifier 'z'"},
		{"cycles:pppp", ":ppp"},
		{"{cycles", "end in '}'"},
		{"cycles}", "stray"},
		{"cpu_core/event=1", "end in '/'"},
		{"cpu_core/evnt=1/", "there are event, inv, ldlat, umask, period"},
		{"cpu_core/umask=256/", "8 bits"},
		{"cpu_core/asks/", "needs the term umask="},
		{"cycles/period=0/", "positive"},
		{"mem:counter", "not an address"},
		{"mem:0x10:wx", "access"},
		{"uprobe:main", "name the file"},
		{"kprobe:a b", "not the name"},
	};
	CLEANUP(scratch_remove) char *folder = hybrid_machine();
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		CLEANUP(event_list_deinit) struct event_list list = {0};
		assert_error(event_list_parse(&list, cases[i][0],
					      &(struct event_lookup){.pmu_folder = folder}),
			     cases[i][1]);
	}
}

/* Whatever is accepted has sound leaders and types. */
TEST(random_event_lists_are_parsed_or_refused)
{
	static const char *const pieces[] = {"cycles",	 "cs",	  ",",	   ",", "{",
					     "}",	 ":u",	  "/",	   "=", "r1f",
					     "cpu_core", "event", "mem:8", " "};
	CLEANUP(scratch_remove) char *folder = hybrid_machine();
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	int accepted = 0;
	for (int round = 0; round < 1500; round++) {
		g_autoptr(GString) text = g_string_new(NULL);
		for (int left = g_rand_int_range(random, 1, 7); left; left--)
			g_string_append(text,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		CLEANUP(event_list_deinit) struct event_list list = {0};
		struct kiln_error *error = event_list_parse(
			&list, text->str, &(struct event_lookup){.pmu_folder = folder});
		accepted += !error;
		for (size_t i = 0; !error && i < list.specs.count; i++) {
			const struct event_spec *spec = &list.specs.items[i];
			assert_true(spec->leader <= i && spec->type_index < list.type_count);
			assert_int_equal(list.specs.items[spec->leader].leader, spec->leader);
		}
		kiln_error_free(error);
	}
	assert_true(accepted > 50);
}
