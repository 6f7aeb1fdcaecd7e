#include "base/build_id_note.h"
#include "base/cleanup.h"
#include "system/cgroup.h"
#include "system/cpus.h"
#include "system/kallsyms.h"
#include "system/kernel.h"
#include "system/permissions.h"
#include "system/process.h"
#include "system/process_maps.h"
#include "test.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sysmacros.h>

static struct bytes text_bytes(const char *text)
{
	return (struct bytes){(const uint8_t *)text, strlen(text)};
}

TEST(cpu_lists_survive_a_round_trip)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	CLEANUP(cpu_list_deinit) struct cpu_list made = {0}, read = {0};
	for (int round = 0; round < 200; round++) {
		bool chosen[70];
		made.cpus.count = 0;
		for (int cpu = 0; cpu < 70; cpu++)
			if ((chosen[cpu] = g_rand_int_range(random, 0, 10) < round % 11))
				vec_push(&made.cpus, cpu);
		g_autoptr(GString) text = g_string_new(NULL);
		cpu_list_format(&made, text);
		assert_ok(cpu_list_parse(text->str, &read));
		for (int cpu = 0; cpu < 70; cpu++)
			assert_int_equal(cpu_list_contains(&read, cpu), chosen[cpu]);
	}
}

TEST(cpu_lists_are_ordered_and_checked)
{
	CLEANUP(cpu_list_deinit) struct cpu_list list = {0};
	assert_ok(cpu_list_parse("8, 2-4,0,3\r\n", &list));
	g_autoptr(GString) text = g_string_new(NULL);
	cpu_list_format(&list, text);
	assert_string_equal(text->str, "0,2-4,8");
	const char *const bad[] = {"3-1", "-1", "1-", "1,,2", "a", "1-2-3", "0-99999999999"};
	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_error(cpu_list_parse(bad[i], &list), "not a list of CPUs");
}

TEST(maps_keep_odd_paths_and_drop_repeats)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = {0};
	process_maps_parse(
		text_bytes("1000-2000 r-xp 0000a000 fd:101 77    /a b\\012c\\040 (deleted)\n"
			   "nonsense\n"
			   "3000-4000 rw-s 00000000 00:00 0 \n"
			   "3000-5000 rw-s 00000000 00:00 0\n"
			   "7000-6000 r--p 00000000 00:00 0 \n"
			   "8000-9000 r-"),
		&maps);
	assert_int_equal(maps.maps.count, 2);
	const struct process_map *map = maps.maps.items;
	assert_string_equal(map->path, "/a b\nc\\040 (deleted)");
	assert_int_equal(map->protection, PROT_READ | PROT_EXEC);
	assert_int_equal(map->file_offset, 0xa000);
	assert_int_equal(map->device, makedev(0xfd, 0x101));
	assert_int_equal(map->inode, 77);
	assert_true(map[1].shared && map[1].end == 0x5000 && !*map[1].path);
}

TEST(this_process_is_in_the_snapshot)
{
	char before[THREAD_NAME_SIZE], name[THREAD_NAME_SIZE];
	assert_true(thread_name(getpid(), getpid(), before));
	prctl(PR_SET_NAME, "a\nTgid:\t1");
	assert_true(thread_name(getpid(), getpid(), name));
	struct process_status status;
	assert_ok(process_status(getpid(), &status));
	prctl(PR_SET_NAME, before);
	assert_string_equal(name, "a\nTgid:\t1");
	assert_int_equal(status.pid, getpid());
	assert_int_equal(status.namespace_pid, getpid());
	assert_int_equal(status.parent, getppid());
	assert_int_equal(status.user, geteuid());
	CLEANUP(pid_list_deinit) struct pid_list threads = {0};
	assert_ok(process_threads(getpid(), &threads));
	assert_error(process_threads(INT_MAX, &threads), "No such process");
	assert_false(thread_name(INT_MAX, INT_MAX, name));
}

TEST(cgroup_ids_and_paths_agree)
{
	g_autofree char *own = cgroup_of_thread(getpid(), getpid());
	if (!own || !cgroup_id(own))
		skip();
	g_autofree char *path = cgroup_path(cgroup_id(own));
	assert_string_equal(path, own);
	int fd;
	assert_error(cgroup_open("no such service", &fd, NULL), "no cgroup");
}

TEST(kallsyms_orders_modules_and_prefers_first_aliases)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
	kallsyms_parse(text_bytes("0000000000000000 A per_cpu_start\n"
				  "ffff800008000000 t first\n"
				  "ffff800008000000 T _stext\n"
				  "ffff800008000100 T memcpy\n"
				  "ffff800008000100 T __memcpy\n"
				  "ffff800008000100 W weak_copy\n"
				  "broken\n"
				  "ffff800001000040 t second\t[mod]\n"
				  "ffff800001000010 t $x\t[mod]\n"
				  "ffff800001000000 t opening\t[mod]\n"),
		       &table);
	assert_null(kallsyms_find(&table, 0xffff800000000000));
	assert_string_equal(kallsyms_find(&table, 0xffff80000100003f)->name, "opening");
	assert_string_equal(kallsyms_find(&table, 0xffff800001000040)->module, "[mod]");
	assert_string_equal(kallsyms_find(&table, 0xffff800008000000)->name, "first");
	assert_string_equal(kallsyms_find(&table, 0xffff800008000104)->name, "memcpy");
	assert_int_equal(kallsyms_find_name(&table, "weak_copy", NULL)->address,
			 0xffff800008000100);
}

TEST(kallsyms_matches_a_linear_search)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	for (int round = 0; round < 50; round++) {
		g_autoptr(GString) text = g_string_new(NULL);
		bool present[400] = {0};
		for (int i = 0; i < 80; i++) {
			int address = i < round ? 100 + 3 * i : g_rand_int_range(random, 1, 400);
			present[address] = true;
			g_string_append_printf(text, "%016x t f%d\n", address, i);
		}
		CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
		kallsyms_parse(text_bytes(text->str), &table);
		for (unsigned address = 0, last = 0; address < 400; address++) {
			last = present[address] ? address : last;
			const struct kernel_symbol *symbol = kallsyms_find(&table, address);
			assert_int_equal(symbol ? symbol->address : 0, last);
		}
	}
}

TEST(a_module_ends_where_the_next_starts)
{
	CLEANUP(kernel_layout_deinit) struct kernel_layout layout = {0};
	kernel_layout_parse_modules(text_bytes("late 8192 0 - Loading 0xffffffffc0002000 (OE+)\n"
					       "early 65536 1 late, Live 0xffffffffc0000000\n"
					       "hidden 4096 0 - Live 0x0000000000000000\n"),
				    &layout);
	assert_int_equal(layout.ranges.count, 2);
	assert_string_equal(kernel_layout_find(&layout, 0xffffffffc0001fff)->name, "[early]");
	assert_string_equal(kernel_layout_find(&layout, 0xffffffffc0002000)->name, "[late]");
	assert_null(kernel_layout_find(&layout, 0xffffffffc0004000));
}

TEST(build_id_follows_other_notes)
{
	uint32_t notes[] = {6, 1, 3, 0, 0, 7, 4, 4, 3, 0, 0xabababab};
	memcpy(&notes[3], "Linux", 6);
	memcpy(&notes[9], "GNU", 4);
	char text[BUILD_ID_TEXT_SIZE];
	for (size_t size = 0; size <= sizeof notes; size++) {
		struct build_id id =
			build_id_from_notes((struct bytes){(uint8_t *)notes, size}, 4, false);
		assert_string_equal(build_id_to_text(&id, text),
				    size == sizeof notes ? "abababab" : "");
	}
}

TEST(advice_names_the_setting_that_refuses)
{
	static const struct {
		struct permissions facts;
		enum access access;
		const char *remedy;
	} cases[] = {
		{{true, 4}, ACCESS_OWN_PROCESSES, "sudo sysctl kernel.perf_event_paranoid=2"},
		{{true, 2}, ACCESS_KERNEL, "sudo sysctl kernel.perf_event_paranoid=1"},
		{{true, 1}, ACCESS_MACHINE, "sudo sysctl kernel.perf_event_paranoid=0"},
		{{true, 2, .seccomp = true}, ACCESS_OWN_PROCESSES, "--cap-add"},
		{{true, 2, .cap_sys_admin = true, .lockdown = true}, ACCESS_KERNEL, "lockdown="},
		{{false}, ACCESS_OWN_PROCESSES, "CONFIG_PERF_EVENTS"},
		{{true, 2, 1},
		 ACCESS_KERNEL_SYMBOLS,
		 "kptr_restrict=0 kernel.perf_event_paranoid=1"},
		{{true, 2, 2, .cap_syslog = true}, ACCESS_KERNEL_SYMBOLS, "kptr_restrict=1"},
		{{true, 2}, ACCESS_OTHER_USERS, "sudo kiln"},
		{{true, 2, .root = true}, ACCESS_OTHER_USERS, "--cap-add SYS_PTRACE"},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *remedy = permission_remedy(&cases[i].facts, cases[i].access);
		if (!strstr(remedy, cases[i].remedy))
			fail_msg("case %zu: %s", i, remedy);
	}
}
