/* The public library, used as another program would use it. */
#include "test.h"

#include <dlfcn.h>
#include <kiln/kiln.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static enum kiln_walk print_node(void *context, const struct kiln_node *node)
{
	g_string_append_printf(context, "%u:%d=%d/%d%s ", node->depth, (int)node->address,
			       (int)node->self, (int)node->total, node->recursive ? "r" : "");
	return node->address == 9 ? KILN_WALK_SKIP_CHILDREN : KILN_WALK_ON;
}

TEST(api_tree_walks_and_counts_recursion_once)
{
	struct kiln_tree *tree = kiln_tree_create();
	kiln_tree_add(tree, (uint64_t[]){2, 2, 1}, 3, 5);
	kiln_tree_add(tree, (uint64_t[]){2, 9, 1}, 3, 7);
	assert_int_equal(kiln_tree_total(tree, 2), 12);
	kiln_tree_add(tree, (uint64_t[]){1}, 1, 1);
	g_autoptr(GString) text = g_string_new(NULL);
	kiln_tree_walk(tree, print_node, text);
	assert_string_equal(text->str, "1:1=1/13 2:9=0/7 2:2=0/5 3:2=5/5r ");
	kiln_tree_visit_address(tree, 2, print_node, g_string_truncate(text, 0));
	assert_string_equal(text->str, "3:2=7/7 2:2=0/5 3:2=5/5r ");
	assert_int_equal(kiln_tree_total(tree, 4), 0);
	kiln_tree_destroy(tree);
}

TEST(api_tree_totals_match_random_traces)
{
	enum { ADDRESSES = 12 };
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	struct kiln_tree *tree = kiln_tree_create();
	uint64_t totals[ADDRESSES] = {0};
	for (uint64_t weight = 1; weight < 3000; weight++) {
		uint64_t trace[6];
		bool seen[ADDRESSES] = {0};
		size_t length = g_rand_int_range(random, 0, G_N_ELEMENTS(trace) + 1);
		for (size_t i = 0; i < length; i++) {
			uint64_t which = g_rand_int_range(random, 0, ADDRESSES);
			totals[which] += seen[which] ? 0 : weight;
			seen[which] = true;
			trace[i] = which << 40;
		}
		kiln_tree_add(tree, trace, length, weight);
	}
	for (uint64_t which = 0; which < ADDRESSES; which++)
		assert_int_equal(kiln_tree_total(tree, which << 40), totals[which]);
	kiln_tree_destroy(tree);
}

TEST(api_maps_split_and_clone)
{
	struct kiln_maps *maps = kiln_maps_create();
	kiln_maps_insert(maps, &(struct kiln_map){0x1000, 0x5000, 0, "/lib/a.so", "ab12"});
	struct kiln_maps *clone = kiln_maps_clone(maps);
	kiln_maps_remove(maps, 0x1000, 0x3000);
	struct kiln_map map;
	assert_false(kiln_maps_find(maps, 0x2000, &map));
	assert_true(kiln_maps_find_name(maps, "a.so", &map));
	assert_int_equal(map.file_offset, 0x2000);
	kiln_maps_destroy(maps);
	assert_true(kiln_maps_next(clone, 0, &map));
	assert_int_equal(map.start, 0x1000);
	assert_string_equal(map.build_id, "ab12");
	assert_false(kiln_maps_next(clone, map.end, &map));
	kiln_maps_destroy(clone);
}

struct api_point {
	long x, y;
};
static volatile struct api_point api_points[4096];

__attribute__((noinline)) static long api_touch(void)
{
	return api_points[1].y++;
}

static void find_points(void *found, const struct kiln_variable *variable)
{
	if (strcmp(variable->name, "api_points") == 0)
		g_string_append_printf(found, "%s %d", variable->type, (int)variable->size);
}

static void keep_name(void *names, size_t index, const struct kiln_frame *frames, size_t count)
{
	((const char **)names)[index] = count ? frames[count - 1].function : "none";
}

TEST(api_names_this_process)
{
	api_touch();
	struct kiln_symbolizer *symbolizer = kiln_symbolizer_create(NULL);
	struct kiln_maps *maps;
	assert_ok(kiln_process_maps(getpid(), symbolizer, &maps));
	struct kiln_symbol symbol;
	assert_true(kiln_maps_find_symbol(maps, symbolizer, "getppid", &symbol));
	assert_ptr_equal(symbol.address, dlsym(RTLD_DEFAULT, "getppid"));
	assert_true(kiln_maps_symbol_at(maps, symbolizer, (uintptr_t)&api_points[4000], &symbol));
	assert_string_equal(symbol.name, "api_points");
	assert_ptr_equal(symbol.address, api_points);

	uint64_t address;
	struct kiln_binary *binary =
		kiln_maps_binary_at(maps, symbolizer, (uintptr_t)api_touch, &address);
	struct kiln_frame frame;
	assert_int_equal(kiln_binary_frames(binary, address, &frame, 1), 1);
	assert_string_equal(frame.function, "api_touch");
	assert_true(g_str_has_suffix(frame.file, "api_test.c"));
	uint64_t many[1000];
	const char *names[G_N_ELEMENTS(many)];
	for (size_t i = 0; i < G_N_ELEMENTS(many); i++)
		many[i] = i % 3 ? address : UINT32_MAX;
	kiln_binary_visit_frames(binary, many, G_N_ELEMENTS(many), keep_name, (void *)names);
	for (size_t i = 0; i < G_N_ELEMENTS(many); i++)
		assert_string_equal(names[i], i % 3 ? "api_touch" : "none");
	g_autoptr(GString) found = g_string_new(NULL);
	kiln_binary_for_each_variable(binary, find_points, found);
	assert_non_null(strstr(found->str, "api_point[4096] 65536"));
	assert_error(kiln_symbolizer_open(symbolizer, "missing", &binary), "missing");
	kiln_maps_destroy(maps);
	kiln_symbolizer_destroy(symbolizer);
}

TEST(api_snapshot_has_this_thread_and_its_cpus)
{
	struct kiln_snapshot *snapshot;
	assert_ok(kiln_snapshot_take((int32_t[]){getpid()}, 1, &snapshot));
	size_t count;
	const struct kiln_thread *threads = kiln_snapshot_threads(snapshot, &count);
	assert_int_equal(threads[0].tid, getpid());
	assert_string_equal(threads[0].name, "unit-tests");
	kiln_snapshot_cpus(snapshot, &count);
	assert_int_equal(count, sysconf(_SC_NPROCESSORS_ONLN));
	kiln_snapshot_destroy(snapshot);
}

static void find_schedule(void *address, const struct kiln_symbol *symbol, const char *module)
{
	if (!module && strcmp(symbol->name, "schedule") == 0)
		*(uint64_t *)address = symbol->address;
}

TEST(api_names_the_kernel)
{
	struct kiln_maps *maps;
	struct kiln_error *error = kiln_kernel_maps(&maps);
	if (error) {
		assert_int_equal(kiln_error_code(error), KILN_ERROR_PERMISSION);
		print_message("the kernel's addresses are hidden from this user\n");
		kiln_error_free(error);
		skip();
	}
	struct kiln_symbolizer *symbolizer = kiln_symbolizer_create(NULL);
	uint64_t address = 0;
	assert_ok(kiln_kernel_for_each_symbol(symbolizer, find_schedule, &address));
	struct kiln_symbol symbol;
	assert_true(kiln_maps_symbol_at(maps, symbolizer, address + 1, &symbol));
	assert_string_equal(symbol.name, "schedule");
	assert_true(kiln_maps_find_symbol(maps, symbolizer, "schedule", &symbol));
	assert_int_equal(symbol.address, address);
	kiln_symbolizer_destroy(symbolizer);
	kiln_maps_destroy(maps);
}

TEST(api_reads_walks_and_writes_a_profile)
{
	assert_true(g_file_set_contents("in.folded", "main;a;b 3\nmain;a 1\n", -1, NULL));
	struct kiln_profile *folded, *profile;
	assert_ok(kiln_profile_read("in.folded", NULL, &folded));
	assert_ok(kiln_profile_write(folded, "kiln", "out.kiln"));
	assert_error(kiln_profile_write(folded, "bmp", "out.bmp"), "no format 'bmp'");
	kiln_profile_destroy(folded);
	assert_ok(kiln_profile_read("out.kiln", NULL, &profile));
	struct kiln_sample sample;
	assert_true(kiln_profile_sample(profile, 0, &sample));
	assert_int_equal(sample.weight, 3);
	struct kiln_profile_frame frames[2];
	assert_true(kiln_profile_frames(profile, sample.stack, frames, 2) >= 2);
	assert_string_equal(frames[0].source.function, "b");
	assert_string_equal(frames[1].source.function, "a");
	assert_false(kiln_profile_sample(profile, 2, &sample));

	struct kiln_tree *tree = kiln_profile_tree(profile, 0);
	kiln_tree_add(tree, (uint64_t[]){1000}, 1, 2);
	struct kiln_node node;
	assert_true(kiln_tree_node(tree, 0, &node));
	assert_int_equal(node.total, 6);
	assert_true(kiln_tree_node(tree, 1, &node));
	assert_int_equal(node.total, 4);
	kiln_tree_destroy(tree);
	kiln_profile_destroy(profile);
}

TEST(api_records_a_command_for_a_duration)
{
	struct kiln_recording_options options = {
		sizeof options, (const char *const[]){"sh", "-c", "while :; do :; done", NULL},
		.duration = 400000000};
	struct kiln_recording *recording;
	struct kiln_profile *profile;
	assert_ok(kiln_recording_start(&options, &recording));
	assert_ok(kiln_recording_run(recording, &profile));
	assert_int_equal(WTERMSIG(kiln_recording_wait(recording, SIGKILL)), SIGKILL);
	kiln_recording_destroy(recording);
	struct kiln_sample sample;
	assert_true(kiln_profile_sample(profile, kiln_profile_get_info(profile).sample_count - 1,
					&sample));
	assert_string_equal(sample.thread_name, "sh");
	kiln_profile_destroy(profile);
	assert_error(kiln_recording_start(NULL, &recording), "no target");
}
