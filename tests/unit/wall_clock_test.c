#include "model/wall_clock.h"
#include "test.h"

enum { PERIOD = 1000000, TID = 7 };

/* Stands in for the builder: a sample's stack is the one location in its `stack` member. */
struct bench {
	struct event_sink sink;
	struct profile *profile;
	struct wall_clock *clock;
};

static void collect(struct event_sink *sink, const struct event *event)
{
	if (event->kind == EVENT_SAMPLE)
		samples_add(&((struct bench *)sink)->profile->samples,
			    &(struct sample){event->time, event->sample.weight,
					     .thread = event->tid, .stack = event->sample.stack,
					     .flags = event->sample.flags});
}

static uint32_t intern_stack(struct event_sink *sink, const struct event *sample)
{
	struct profile *profile = ((struct bench *)sink)->profile;
	struct location location = {.offset = sample->sample.stack};
	return profile_intern_stack(profile, 0, profile_intern_location(profile, location));
}

static void bench_init(struct bench *bench)
{
	*bench = (struct bench){{collect, intern_stack}, profile_create()};
	bench->clock = wall_clock_create(bench->profile, &bench->sink, 0);
}

static void bench_deinit(struct bench *bench)
{
	wall_clock_destroy(bench->clock);
	profile_destroy(bench->profile);
}

static void send(struct bench *bench, struct event event)
{
	struct event_sink *sink = wall_clock_sink(bench->clock);
	sink->emit(sink, &event);
}

static struct event at(enum event_kind kind, uint64_t time)
{
	return (struct event){kind, TID, TID, 0, time};
}

static struct event sample_at(uint64_t time, uint32_t address)
{
	return (struct event){
		EVENT_SAMPLE, TID, TID, 0, time, .sample = {PERIOD, .stack = address}};
}

static struct event switch_at(uint64_t time, bool out, bool preempted)
{
	return (struct event){EVENT_SWITCH, TID, TID, 0, time, .context_switch = {out, preempted}};
}

/* The weight in a state at an address or, with `name`, in that stand-in frame. */
static uint64_t weight_of(const struct profile *profile, enum thread_state state, uint64_t address,
			  const char *name)
{
	uint64_t sum = 0;
	for (size_t i = 0; i < profile->samples.count; i++) {
		struct sample sample = samples_get(&profile->samples, i);
		uint32_t location = profile->stacks.items[sample.stack].location;
		struct frame frame = profile->frames.items[profile->symbols.items[location].frame];
		const char *function =
			profile_string(profile, profile->functions.items[frame.function].name);
		if (sample.flags == state && profile->locations.items[location].offset == address &&
		    g_str_equal(function, name ?: ""))
			sum += sample.weight;
	}
	return sum;
}

TEST(wall_clock_keeps_a_read_stack_only_if_the_thread_did_not_run)
{
	struct bench bench;
	bench_init(&bench);
	struct event early = sample_at(0, 0x10), current = sample_at(0, 0x20);
	send(&bench, switch_at(100, true, false));
	send(&bench, switch_at(150, false, false));
	send(&bench, switch_at(160, true, false));
	wall_clock_waiting(bench.clock, &early, 100);
	send(&bench, switch_at(200, false, false));
	send(&bench, switch_at(210, true, false));
	wall_clock_waiting(bench.clock, &current, 210);
	wall_clock_settle(bench.clock, 1210);
	assert_int_equal(weight_of(bench.profile, STATE_BLOCKED, 0x10, NULL), 0);
	assert_int_equal(weight_of(bench.profile, STATE_BLOCKED, 0, "[short waits]"), 90);
	assert_int_equal(weight_of(bench.profile, STATE_BLOCKED, 0x20, NULL), 1000);
	bench_deinit(&bench);
}

TEST(wall_clock_does_not_blame_a_sample_for_unsampled_time)
{
	struct bench bench;
	bench_init(&bench);
	send(&bench, switch_at(0, false, false));
	send(&bench, sample_at(50 * (uint64_t)PERIOD, 0x10));
	assert_int_equal(weight_of(bench.profile, STATE_RUNNING, 0x10, NULL), PERIOD);
	assert_int_equal(weight_of(bench.profile, STATE_RUNNING, 0, "[not sampled]"), 49 * PERIOD);
	bench_deinit(&bench);
}

TEST(wall_clock_carries_a_wait_into_the_next_profile)
{
	struct bench bench;
	bench_init(&bench);
	struct event leaving = sample_at(100, 0x30);
	wall_clock_leaving(bench.clock, &leaving);
	send(&bench, switch_at(100, true, false));
	wall_clock_settle(bench.clock, 300);
	g_autoptr(Profile) first = bench.profile;
	bench.profile = profile_create();
	intern_stack(&bench.sink, &(struct event){.sample.stack = 0x99});
	wall_clock_switch_profile(bench.clock, bench.profile);
	wall_clock_settle(bench.clock, 1000);
	assert_int_equal(weight_of(first, STATE_BLOCKED, 0x30, NULL), 200);
	assert_int_equal(weight_of(bench.profile, STATE_BLOCKED, 0x30, NULL), 700);
	bench_deinit(&bench);
}

/* The events need not make sense, as any of them can be lost. */
TEST(wall_clock_samples_tile_a_lifetime_whatever_the_events)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(5);
	for (int round = 0; round < 200; round++) {
		struct bench bench;
		bench_init(&bench);
		uint64_t time = 1000;
		send(&bench, at(EVENT_FORK, time));
		for (int step = 0; step < 60; step++) {
			time += g_rand_int_range(random, 0, 1 << g_rand_int_range(random, 1, 29));
			struct event sample = sample_at(time, 0x10 + step % 3);
			int choice = g_rand_int_range(random, 0, 8);
			if (choice < 4)
				send(&bench, switch_at(time, choice & 1, choice & 2));
			else if (choice == 4)
				wall_clock_leaving(bench.clock, &sample);
			else if (choice == 5)
				wall_clock_advance(bench.clock, time);
			else
				send(&bench, choice == 6 ? sample : at(EVENT_EXEC, time));
		}
		send(&bench, at(EVENT_EXIT, time));
		send(&bench, sample_at(time + 5, 0x10));
		send(&bench, switch_at(time + 9, true, false));
		wall_clock_settle(bench.clock, time + PERIOD);
		uint64_t covered = 1000;
		for (size_t i = 0; i < bench.profile->samples.count; i++) {
			assert_int_equal(bench.profile->samples.time[i], covered);
			covered += bench.profile->samples.weight[i];
		}
		assert_int_equal(covered, time);
		bench_deinit(&bench);
	}
}
