#include "perf/order.h"

static bool comes_before(const struct perf_order *order, const struct perf_order_run *a,
			 const struct perf_order_run *b)
{
	uint64_t first = order->entries.items[a->next].time;
	uint64_t second = order->entries.items[b->next].time;
	return first < second || (first == second && a->next < b->next);
}

static void sift_down(struct perf_order *order, size_t at)
{
	struct perf_order_run *heap = order->heap.items, moving = heap[at];
	for (size_t child; (child = 2 * at + 1) < order->heap.count; at = child) {
		if (child + 1 < order->heap.count &&
		    comes_before(order, &heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(order, &heap[child], &moving))
			break;
		heap[at] = heap[child];
	}
	heap[at] = moving;
}

static int compare_positions(const void *a, const void *b)
{
	return COMPARE(((const struct perf_order_run *)a)->next,
		       ((const struct perf_order_run *)b)->next);
}

/* Closes the gaps that taken entries left. Every entry then counts as new. */
static void compact(struct perf_order *order)
{
	vec_push(&order->heap, (struct perf_order_run){order->merged, order->entries.count});
	vec_sort(&order->heap, compare_positions);
	order->entries.count = 0;
	vec_for_each (run, &order->heap) {
		memmove(order->entries.items + order->entries.count,
			order->entries.items + run->next,
			(run->end - run->next) * sizeof *order->entries.items);
		order->entries.count += run->end - run->next;
	}
	order->heap.count = order->merged = 0;
}

static void add_new_runs(struct perf_order *order)
{
	if (order->entries.count >= 2 * order->count)
		compact(order);
	const struct perf_order_entry *entries = order->entries.items;
	for (size_t end = order->merged + 1; end <= order->entries.count; end++) {
		if (end < order->entries.count && entries[end].time >= entries[end - 1].time)
			continue;
		struct perf_order_run run = {order->merged, end};
		size_t at = vec_push(&order->heap, run);
		for (; at && comes_before(order, &run, &order->heap.items[(at - 1) / 2]);
		     at = (at - 1) / 2)
			order->heap.items[at] = order->heap.items[(at - 1) / 2];
		order->heap.items[at] = run;
		order->merged = end;
	}
}

bool perf_order_pop(struct perf_order *order, uint64_t limit, struct perf_order_entry *entry)
{
	if (!order->count)
		return false;
	if (order->merged < order->entries.count)
		add_new_runs(order);
	struct perf_order_run *first = order->heap.items;
	if (order->entries.items[first->next].time > limit)
		return false;
	*entry = order->entries.items[first->next++];
	order->count--;
	if (first->next == first->end)
		*first = order->heap.items[--order->heap.count];
	/* A run mostly stays first for long. */
	size_t runs = order->heap.count;
	if ((runs > 1 && comes_before(order, first + 1, first)) ||
	    (runs > 2 && comes_before(order, first + 2, first)))
		sift_down(order, 0);
	return true;
}

void perf_order_deinit(struct perf_order *order)
{
	vec_deinit(&order->entries);
	vec_deinit(&order->heap);
	*order = (struct perf_order){0};
}
