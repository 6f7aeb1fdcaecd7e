#include "base/cleanup.h"
#include "record/bpf/btf.h"
#include "record/bpf/capture.h"
#include "record/bpf/piece.h"
#include "record/queue.h"
#include "record/weights.h"
#include "test.h"

#include <linux/btf.h>
#include <sys/eventfd.h>

static struct event sample_at(uint64_t time, uint64_t weight)
{
	return (struct event){EVENT_SAMPLE, 1, 1, 0, time, .sample.weight = weight};
}

/* An event that occurs three times a nanosecond is throttled for three quarters of each tick. */
TEST(weights_make_up_for_throttling)
{
	for (int is_clock = 0; is_clock < 2; is_clock++) {
		CLEANUP(weights_deinit) struct weights weights;
		weights_init(&weights, 1, 4000);
		weights.events.items[0].is_clock = is_clock;
		uint64_t rate = is_clock ? 1 : 3, sum = 0;
		for (uint64_t tick = 4000; tick <= 4000000; tick += 4000) {
			struct event event = sample_at(tick, 0);
			weights_throttle(&weights, &event, false);
			for (uint64_t offset = 100; offset <= 1000; offset += 100) {
				event = sample_at(tick + offset, 100 * rate);
				if (offset == 1000)
					weights_throttle(&weights, &event, true);
				sum += weights_correct(&weights, &event);
			}
		}
		assert_in_range(sum, 3960000 * rate, 4000000 * rate);
	}
}

TEST(weights_follow_the_share_of_a_counter)
{
	CLEANUP(weights_deinit) struct weights weights;
	weights_init(&weights, 1, 4000);
	struct event sample = sample_at(1, 1000);
	weights_share_counter(&weights, 0, 999000000, 1000000000);
	assert_int_equal(weights_correct(&weights, &sample), 1000);
	weights_share_counter(&weights, 0, 1249000000, 2000000000);
	assert_int_equal(weights_correct(&weights, &sample), 4000);
	weights_share_counter(&weights, 0, 2249000000, 3000000000);
	assert_int_equal(weights_correct(&weights, &sample), 1000);
}

struct delivered {
	uint64_t count, last_time;
};

/* Each sample's stack is `weight` bytes of the low byte of its time. */
static void check_delivery(void *context, struct capture *capture)
{
	struct delivered *delivered = context;
	const struct event *event = &capture->event;
	assert_true(event->time >= delivered->last_time);
	delivered->last_time = event->time;
	delivered->count++;
	if (event->kind != EVENT_SAMPLE)
		return;
	struct bytes stack = event->sample.copies[0].bytes;
	assert_int_equal(stack.size, event->sample.weight);
	assert_int_equal(stack.data[0], (uint8_t)event->time);
	assert_int_equal(stack.data[stack.size - 1], (uint8_t)event->time);
}

static bool push_sample(struct queue_producer *producer, uint64_t time, size_t size)
{
	g_autofree uint8_t *stack = memset(g_malloc(size), (uint8_t)time, size);
	struct capture capture = {.event = sample_at(time, size)};
	capture.event.sample.copies = &(struct stack_copy){0, {stack, size}};
	capture.event.sample.copy_count = 1;
	return queue_push(producer, &capture);
}

TEST(queue_merges_producers_and_waits_for_the_slowest)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	AUTO_CLOSE int wake = eventfd(0, 0);
	struct queue *queue = queue_create(SIZE_MAX, wake);
	struct queue_producer *producers[] = {queue_add_producer(queue, true),
					      queue_add_producer(queue, true)};
	uint64_t times[2] = {0};
	struct delivered delivered = {0};
	for (int i = 0; i < 1000; i++) {
		int which = g_rand_boolean(random);
		times[which] += g_rand_int_range(random, 1, 100);
		size_t size = g_rand_int_range(random, 1, i % 100 ? 20000 : 2000000);
		assert_true(push_sample(producers[which], times[which], size));
		queue_publish(producers[which], times[which], false);
		assert_int_equal(queue_deliver(queue, UINT64_MAX, check_delivery, &delivered),
				 MIN(times[0], times[1]));
	}
	for (int which = 0; which < 2; which++)
		queue_publish(producers[which], UINT64_MAX, false);
	queue_deliver(queue, UINT64_MAX, check_delivery, &delivered);
	assert_int_equal(delivered.count, 1000);
	queue_destroy(queue);
}

TEST(queue_when_full_refuses_only_samples)
{
	AUTO_CLOSE int wake = eventfd(0, 0);
	struct queue *queue = queue_create(4 << 20, wake);
	struct queue_producer *producer = queue_add_producer(queue, true);
	uint64_t accepted = 0;
	while (accepted < 1000 && push_sample(producer, accepted, 65536))
		accepted++;
	assert_in_range(accepted, 48, 64);
	struct capture name = {.event = {EVENT_NAME, .time = accepted, .name = "name"}};
	for (int i = 0; i < 10000; i++)
		assert_true(queue_push(producer, &name));
	queue_publish(producer, UINT64_MAX, false);
	struct delivered delivered = {0};
	queue_deliver(queue, UINT64_MAX, check_delivery, &delivered);
	assert_int_equal(delivered.count, accepted + 10000);
	assert_true(push_sample(producer, accepted, 65536));
	queue_destroy(queue);
}

struct test_piece {
	struct piece_header header;
	char text[8];
};

static bool add_piece(struct bpf_assembly *assembly, struct perf_record *record,
		      const struct test_piece *piece)
{
	uint64_t source;
	*record = (struct perf_record){.raw = {(const uint8_t *)piece, sizeof *piece}};
	return bpf_assembly_add(assembly, record, &source);
}

TEST(bpf_assembly_never_mixes_the_pieces_of_two_samples)
{
	static const struct test_piece given_up = {{.address = 0x100, .size = 3}, "old"};
	static const struct test_piece first = {{.address = 0x200, .size = 3}, "new"};
	static const struct test_piece last = {
		{.period = 9, .address = 0x900, .size = 4, .index = 1, .flags = PIECE_LAST},
		"last"};
	CLEANUP(bpf_assembly_deinit) struct bpf_assembly assembly = {0};
	struct perf_record record;
	assert_false(add_piece(&assembly, &record, &last));
	assert_false(add_piece(&assembly, &record, &given_up));
	assert_false(add_piece(&assembly, &record, &first));
	assert_true(add_piece(&assembly, &record, &last));
	const struct sample_event *sample = &record.event.sample;
	assert_int_equal(sample->weight, 9);
	assert_int_equal(sample->copy_count, 2);
	assert_int_equal(sample->copies[0].address, 0x200);
	assert_memory_equal(sample->copies[0].bytes.data, "new", 3);
	assert_int_equal(sample->copies[1].address, 0x900);
	assert_memory_equal(sample->copies[1].bytes.data, "last", 4);
	assert_false(add_piece(&assembly, &record, &last));
}

TEST(btf_members_are_found_through_unnamed_and_named_structs)
{
	enum { STRUCT = BTF_KIND_STRUCT << 24, UNION = BTF_KIND_UNION << 24 };
	enum { OUTER = 1, INNER = 7, LEAF = 13 };
	struct {
		struct btf_header header;
		uint32_t types[25];
		char strings[20];
	} btf = {
		{BTF_MAGIC, 1, 0, sizeof btf.header, 0, sizeof btf.types, sizeof btf.types, 18},
		{0,	BTF_KIND_INT << 24, 4,	32,	      /* 1 */
		 INNER, STRUCT | 1,	    8,	LEAF,  1, 32, /* 2: leaf at 4 */
		 0,	UNION | 1,	    8,	INNER, 2, 0,  /* 3 */
		 OUTER, STRUCT | 2,	    24, 0,     3, 128, 0, 4,
		 0}, /* 4: 3 at 16, and itself */
		"\0outer\0inner\0leaf",
	};
	struct bytes bytes = {(const uint8_t *)&btf, sizeof btf};
	uint32_t offset = 0;
	assert_error(btf_find_members(bytes, &(struct member_query){"outer", "leaf", &offset}, 1),
		     "no member leaf");
	btf.types[G_N_ELEMENTS(btf.types) - 2] = 1;
	struct member_query query = {"outer", "inner.leaf", &offset};
	assert_ok(btf_find_members(bytes, &query, 1));
	assert_int_equal(offset, 20);
	for (bytes.size = 0; bytes.size < sizeof btf - 2; bytes.size++)
		assert_error(btf_find_members(bytes, &query, 1), "");
}
