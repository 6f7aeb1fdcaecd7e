#include "ingest/builder.h"
#include "model/address_space.h"
#include "test.h"

#include <malloc.h>
#include <sys/mman.h>

#define KERNEL_TEXT UINT64_C(0xffffffff9a000000)
#define CHAIN(...) \
	((struct address_list){(const uint64_t[]){__VA_ARGS__}, \
			       G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__}))})

struct fixture {
	struct profile *profile;
	struct binary_store *store;
	struct builder *builder;
	uint64_t time;
	GString *text;
};

static struct fixture start(bool live)
{
	struct fixture f = {profile_create(), binary_store_create(NULL),
			    .text = g_string_new(NULL)};
	f.builder = builder_create(f.profile, f.store, live);
	return f;
}

static void finish(struct fixture *f)
{
	builder_destroy(f->builder);
	binary_store_destroy(f->store);
	profile_destroy(f->profile);
	g_string_free(f->text, true);
}

static void emit(struct fixture *f, struct event event)
{
	event.time = f->time += 1000000;
	builder_sink(f->builder)->emit(builder_sink(f->builder), &event);
}

static void map(struct fixture *f, int32_t pid, uint64_t start, uint64_t size, const char *path)
{
	emit(f, (struct event){EVENT_MAP, pid, pid,
			       .map = {start, size, .path = path, .protection = PROT_EXEC}});
}

static void fork_task(struct fixture *f, int32_t parent, int32_t pid, int32_t tid)
{
	emit(f, (struct event){EVENT_FORK, pid, tid, .fork = {parent, parent}});
}

/* "thread module+offset ...", innermost first. */
static const char *describe(struct fixture *f, size_t index)
{
	const struct profile *p = f->profile;
	g_string_assign(f->text,
			profile_string(p, p->threads.items[p->samples.thread[index]].name));
	for (uint32_t id = p->samples.stack[index]; id; id = p->stacks.items[id].parent) {
		const struct location *location = &p->locations.items[p->stacks.items[id].location];
		g_string_append_printf(f->text, " %s+%" G_GINT64_MODIFIER "x",
				       profile_string(p, p->modules.items[location->module].name),
				       location->offset);
	}
	return f->text->str;
}

static const char *sample_both(struct fixture *f, int32_t pid, int32_t tid,
			       struct address_list kernel, struct address_list user)
{
	emit(f, (struct event){EVENT_SAMPLE, pid, tid, .sample = {.kernel = kernel, .user = user}});
	return describe(f, f->profile->samples.count - 1);
}

static const char *sample(struct fixture *f, int32_t pid, int32_t tid, struct address_list user)
{
	return sample_both(f, pid, tid, (struct address_list){0}, user);
}

TEST(builder_follows_fork_exec_and_the_reuse_of_addresses_and_pids)
{
	struct fixture f = start(false);
	emit(&f, (struct event){EVENT_EXEC, 10, 10, .name = "one"});
	assert_string_equal(sample(&f, 10, 10, CHAIN(0x1010)), "one [unknown]+1010");
	map(&f, 10, 0x1000, 0x3000, "/a");
	assert_string_equal(sample(&f, 10, 10, CHAIN(0x1010, 0x2021, 0x3001)),
			    "one a+10 a+1020 a+2000");
	fork_task(&f, 10, 11, 11);
	map(&f, 10, 0x2000, 0x1000, "/b");
	assert_string_equal(sample(&f, 10, 10, CHAIN(0x1010, 0x2021, 0x3001)),
			    "one a+10 b+20 a+2000");
	assert_string_equal(sample(&f, 11, 11, CHAIN(0x2020)), "one a+1020");
	struct address_space child = address_space_of(f.profile, 2, UINT64_MAX);
	assert_int_equal(address_space_find(&child, 0x2020)->end, 0x4000);
	address_space_deinit(&child);

	emit(&f, (struct event){EVENT_EXEC, 11, 11, .name = "two"});
	assert_string_equal(sample(&f, 11, 11, CHAIN(0x2020)), "two [unknown]+2020");
	emit(&f, (struct event){EVENT_EXIT, 11, 11});
	assert_string_equal(sample(&f, 11, 11, CHAIN(0x2020)), "two [unknown]+2020");
	fork_task(&f, 10, 11, 11);
	f.time += 5000000000;
	emit(&f, (struct event){EVENT_EXIT, 99, 99});
	assert_string_equal(sample(&f, 11, 11, CHAIN(0x2020)), "one b+20");
	assert_int_equal(f.profile->processes.count, 1 + 4);
	finish(&f);
}

TEST(builder_names_threads_as_of_each_sample)
{
	struct fixture f = start(false);
	map(&f, 10, 0x1000, 0x1000, "/a");
	assert_string_equal(sample(&f, 10, 10, CHAIN(0x1001)), ":10 a+1");
	emit(&f, (struct event){EVENT_NAME, 10, 10, .name = "late"});
	assert_string_equal(describe(&f, 0), "late a+1");
	fork_task(&f, 10, 10, 12);
	assert_string_equal(sample(&f, 10, 12, CHAIN(0x1001)), "late a+1");
	emit(&f, (struct event){EVENT_NAME, 10, 12, .name = "worker"});
	emit(&f, (struct event){EVENT_EXIT, 10, 10});
	f.time += 5000000000;
	emit(&f, (struct event){EVENT_EXIT, 99, 99});
	assert_string_equal(sample(&f, 10, 12, CHAIN(0x1001)), "worker a+1");
	assert_string_equal(describe(&f, 1), "late a+1");
	emit(&f, (struct event){EVENT_EXEC, 10, 10, .name = "next"});
	assert_string_equal(sample(&f, 10, 10, CHAIN(0x1001)), "next [unknown]+1001");
	assert_string_equal(sample(&f, 0, 0, CHAIN(1)), "swapper [unknown]+1");
	finish(&f);
}

TEST(builder_stores_no_kernel_address)
{
	struct fixture f = start(true);
	struct address_list kernel = CHAIN(KERNEL_TEXT + 0x10, KERNEL_TEXT + 0x2000021), none = {0};
	const char *hidden =
		":1 [kernel.kallsyms]+ffffffffffffffff [kernel.kallsyms]+ffffffffffffffff";
	assert_string_equal(sample_both(&f, 1, 1, kernel, none), hidden);
	map(&f, PID_KERNEL, 0, UINT64_MAX, "[kernel.kallsyms]_text");
	assert_string_equal(sample_both(&f, 1, 1, kernel, none), hidden);
	map(&f, PID_KERNEL, KERNEL_TEXT, 0x1000000, "[kernel.kallsyms]");
	map(&f, PID_KERNEL, KERNEL_TEXT + 0x2000000, 0x1000, "/lib/modules/snd-hda.ko.xz");
	assert_string_equal(sample_both(&f, 1, 1, kernel, none),
			    ":1 [kernel.kallsyms]+10 [snd_hda]+20");
	assert_string_equal(sample(&f, 1, 1, kernel), ":1 [unknown]+0 [unknown]+0");
	emit(&f, (struct event){
			 EVENT_SAMPLE, 1, 1,
			 .sample = {.flags = SAMPLE_HAS_DATA, .data_address = 0xffff888012345678}});
	assert_int_equal(samples_get(&f.profile->samples, 4).data.offset, 0x678);
	assert_int_equal(f.profile->mappings.count, 0);
	finish(&f);
}

TEST(builder_goes_on_in_another_profile)
{
	struct fixture f = start(false);
	emit(&f, (struct event){EVENT_EXEC, 10, 10, .name = "one"});
	emit(&f, (struct event){EVENT_CGROUP, .cgroup = {7, "/service"}});
	map(&f, 10, 0x1000, 0x1000, "/a");
	map(&f, 10, 0x2000, 0x1000, "/b");
	map(&f, PID_KERNEL, KERNEL_TEXT, 0x1000, "[kernel.kallsyms]");
	sample(&f, 10, 10, CHAIN(0x1005, 0x1009, 0x2005));
	sample_both(&f, 10, 10, CHAIN(KERNEL_TEXT), CHAIN(0x2001));
	struct profile *old = f.profile;
	builder_switch_profile(f.builder, f.profile = profile_create());
	profile_destroy(old);
	assert_string_equal(sample_both(&f, 10, 10, CHAIN(KERNEL_TEXT), CHAIN(0x2001)),
			    "one [kernel.kallsyms]+0 b+1");
	assert_int_equal(f.profile->mappings.count, 2);
	emit(&f, (struct event){EVENT_SAMPLE, 10, 10, .sample = {.cgroup = 7}});
	const struct thread *thread = &f.profile->threads.items[f.profile->samples.thread[1]];
	assert_string_equal(profile_string(f.profile, thread->cgroup), "/service");
	finish(&f);
}

TEST(builder_forgets_processes_that_have_exited)
{
	struct fixture f = start(false);
	size_t settled = 0;
	for (int32_t pid = 2; pid < 20000; pid++) {
		fork_task(&f, 1, pid, pid);
		emit(&f, (struct event){EVENT_EXEC, pid, pid, .name = "short"});
		map(&f, pid, 0x1000, 0x1000, "/a");
		map(&f, pid, 0x2000, 0x1000, "//anon");
		emit(&f, (struct event){EVENT_EXIT, pid, pid});
		if (pid == 2000)
			settled = mallinfo2().uordblks;
	}
	assert_true(mallinfo2().uordblks <= settled + 65536);
	assert_int_equal(f.profile->processes.count, 1);
	finish(&f);
}

/* The caches must never show: each stack is what a plain lookup of each address gives. */
TEST(builder_stacks_match_a_plain_model)
{
	enum { PAGES = 6, PROCESSES = 3 };
	struct fixture f = start(false);
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	g_autoptr(GString) expected = g_string_new(NULL);
	char owner[PROCESSES][PAGES] = {0};
	map(&f, PID_KERNEL, 0x1000, 0x1000 * PAGES, "[k]");
	for (int round = 0; round < 20000; round++) {
		int32_t index = g_rand_int_range(random, 0, PROCESSES), pid = index + 1;
		int action = g_rand_int_range(random, 0, 40),
		    page = g_rand_int_range(random, 0, PAGES);
		if (action == 0) {
			char path[] = {owner[index][page] = (char)('a' + round % 26), 0};
			map(&f, pid, 0x1000 * (page + 1), 0x1000, path);
			continue;
		}
		if (action == 1 && index) {
			fork_task(&f, 1, pid, pid);
			memcpy(owner[index], owner[0], PAGES);
			continue;
		}
		uint64_t addresses[4];
		size_t count = g_rand_int(random) % 5,
		       kernel_count = g_rand_int(random) % (count + 1);
		g_string_printf(expected, ":%d", pid);
		for (size_t i = 0; i < count; i++) {
			page = g_rand_int_range(random, 0, i ? 2 : PAGES);
			addresses[i] = 0x1000 * (page + 1) + (i && i != kernel_count);
			if (i < kernel_count)
				g_string_append_printf(expected, " [k]+%x", 0x1000 * page);
			else if (owner[index][page])
				g_string_append_printf(expected, " %c+0", owner[index][page]);
			else
				g_string_append_printf(expected, " [unknown]+%x",
						       0x1000 * (page + 1));
		}
		assert_string_equal(sample_both(&f, pid, pid,
						(struct address_list){addresses, kernel_count},
						(struct address_list){addresses + kernel_count,
								      count - kernel_count}),
				    expected->str);
	}
	finish(&f);
}
