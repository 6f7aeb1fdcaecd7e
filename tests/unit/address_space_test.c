#include "model/address_space.h"
#include "test.h"

enum { SPAN = 200 };

/* Random inserts and removals agree with one owner and offset kept for each address. */
TEST(address_space_matches_a_flat_model)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct address_space space = {0};
	uint32_t owners[SPAN] = {0};
	uint64_t offsets[SPAN] = {0};
	for (uint32_t step = 1; step < 2000; step++) {
		uint64_t start = g_rand_int_range(random, 0, SPAN);
		uint64_t end = start + g_rand_int_range(random, 0, 30);
		end = MIN(end, SPAN);
		struct mapping mapping = {start, end, .file_offset = step * 1000, .module = step};
		struct address_space before = address_space_clone(&space);
		bool removing = g_rand_int_range(random, 0, 4) == 0;
		if (removing)
			address_space_remove(&space, start, end);
		else
			address_space_insert(&space, &mapping);
		for (uint64_t address = 0; address < SPAN; address++) {
			const struct mapping *found = address_space_find(&before, address);
			assert_int_equal(found ? found->module : 0, owners[address]);
			if (address >= start && address < end) {
				owners[address] = removing ? 0 : step;
				offsets[address] = mapping.file_offset + address - start;
			}
			found = address_space_find(&space, address);
			assert_int_equal(found ? found->module : 0, owners[address]);
			if (found)
				assert_int_equal(found->file_offset + address - found->start,
						 offsets[address]);
		}
		address_space_deinit(&before);
	}
	address_space_deinit(&space);
}

TEST(address_space_of_a_child_stops_following_its_parent_at_the_fork)
{
	g_autoptr(Profile) profile = profile_create();
	uint32_t early = profile_intern_module(
		profile, (struct module){.path = profile_intern_string(profile, "/lib/early.so")});
	uint32_t late = profile_intern_module(
		profile, (struct module){.path = profile_intern_string(profile, "/lib/late.so")});
	uint32_t parent = profile_add_process(profile, (struct process){.pid = 1});
	uint32_t child = profile_add_process(
		profile, (struct process){.pid = 2, .forked_from = parent, .start_time = 20});
	profile_add_mapping(profile,
			    (struct mapping){1, 2, .time = 10, .process = parent, .module = early});
	profile_add_mapping(profile,
			    (struct mapping){3, 4, .time = 30, .process = parent, .module = late});
	struct address_space space = address_space_of(profile, child, UINT64_MAX);
	assert_int_equal(address_space_find_name(&space, profile, "early.so")->start, 1);
	assert_null(address_space_find_name(&space, profile, "/lib/late.so"));
	address_space_deinit(&space);
}
