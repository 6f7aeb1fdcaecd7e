#include "binary/range_map.h"
#include "test.h"

static uint32_t search_all(const struct range *ranges, size_t count, uint64_t address,
			   enum range_winner winner)
{
	uint32_t found = ID_NONE;
	for (size_t i = 0; i < count; i++)
		if (ranges[i].low <= address && address < ranges[i].high &&
		    (found == ID_NONE || winner == HIGHEST_VALUE_WINS))
			found = ranges[i].value;
	return found;
}

TEST(range_map_agrees_with_a_linear_search)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	for (int round = 0; round < 200; round++) {
		enum range_winner winner = round % 2;
		uint64_t base = round % 3 ? UINT64_MAX - 2000 : 0;
		struct range ranges[150];
		struct range_map map = {0};
		size_t count = (size_t)g_rand_int_range(random, 0, G_N_ELEMENTS(ranges));
		for (uint32_t i = 0; i < count; i++) {
			uint64_t low = base + g_rand_int(random) % 1000;
			ranges[i] = (struct range){low, low + g_rand_int(random) % (round + 2), i};
			range_map_add(&map, low, ranges[i].high, i);
		}
		range_map_finish(&map, winner);
		for (uint64_t address = base; address < base + 1250; address++)
			assert_int_equal(range_map_find(&map, address),
					 search_all(ranges, count, address, winner));
		range_map_deinit(&map);
	}
}
