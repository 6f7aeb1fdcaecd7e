#include "perf/order.h"
#include "test.h"

/* Each entry's tag is its number in order of arrival. */
TEST(perf_order_is_a_stable_sort_under_any_mix_of_pushes_and_pops)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	struct perf_order order = {0};
	VEC(struct perf_order_entry) waiting = {0};
	uint32_t arrivals = 0;
	for (uint64_t round = 0; round < 500; round++) {
		for (int run = g_rand_int_range(random, 0, 5); run > 0; run--) {
			uint64_t time = round * 10;
			for (int left = g_rand_int_range(random, 0, 9); left > 0; left--) {
				time += (uint64_t)g_rand_int_range(random, 0, 9);
				vec_push(&waiting,
					 (struct perf_order_entry){time, .tag = arrivals++});
				perf_order_push(&order, *vec_last(&waiting));
			}
		}
		uint64_t limit = round == 499 ? UINT64_MAX : round * 10 + g_rand_int(random) % 20;
		for (struct perf_order_entry entry; perf_order_pop(&order, limit, &entry);) {
			struct perf_order_entry *first = waiting.items;
			vec_for_each (other, &waiting)
				if (other->time < first->time ||
				    (other->time == first->time && other->tag < first->tag))
					first = other;
			assert_int_equal(entry.tag, first->tag);
			assert_true(entry.time <= limit);
			*first = waiting.items[--waiting.count];
		}
		vec_for_each (other, &waiting)
			assert_true(other->time > limit);
		assert_int_equal(order.count, waiting.count);
	}
	assert_int_equal(waiting.count, 0);
	vec_deinit(&waiting);
	perf_order_deinit(&order);
}
