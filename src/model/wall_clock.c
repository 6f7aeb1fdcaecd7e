#include "model/wall_clock.h"

/* Nanoseconds. */
enum { SHORT_WAIT = 10 * 1000 * 1000, LONG_WAIT = 250 * 1000 * 1000 };

/* How long a thread may still be seen on a CPU after its exit, freeing its memory. */
#define AFTERLIFE UINT64_C(30000000000)

struct timeline {
	int32_t pid, tid;
	uint16_t cpu;
	enum thread_state state;
	uint64_t since;	  /* when the state began */
	uint64_t counted; /* time before this is stored or owed */
	uint64_t stored;  /* where the next sample starts */
	uint64_t owed_running, owed_runnable;
	uint32_t wait_stack, timer_stack; /* or 0 */
	bool exited;
};

struct wall_clock {
	struct event_sink sink;
	struct event_sink *next;
	struct profile *profile;
	GHashTable *threads; /* tid to struct timeline */
	uint64_t period;
	uint16_t event;
};

#define for_each_timeline(thread, clock) \
	GHashTableIter threads_; \
	g_hash_table_iter_init(&threads_, (clock)->threads); \
	for (struct timeline * thread; g_hash_table_iter_next(&threads_, NULL, (void **)&(thread));)

static uint32_t named_stack(struct profile *profile, const char *name)
{
	struct function function = {.name = profile_intern_string(profile, name)};
	struct frame frame = {.function = profile_intern_function(profile, function)};
	uint32_t location =
		profile_intern_named_location(profile, 0, 0, profile_intern_frame(profile, frame));
	return profile_intern_stack(profile, 0, location);
}

static void store(struct wall_clock *clock, struct timeline *thread, enum thread_state state,
		  uint32_t stack, uint64_t weight)
{
	if (!weight)
		return;
	struct event event = {
		.kind = EVENT_SAMPLE,
		.pid = thread->pid,
		.tid = thread->tid,
		.cpu = thread->cpu,
		.time = thread->stored,
		.sample = {.weight = weight,
			   .event = clock->event,
			   .flags = state,
			   .interned = true,
			   .stack = stack},
	};
	clock->next->emit(clock->next, &event);
	thread->stored += weight;
}

/* Accounts for the thread's state up to `time`. */
static void count_until(struct wall_clock *clock, struct timeline *thread, uint64_t time)
{
	if (time <= thread->counted || thread->exited)
		return;
	uint64_t span = time - thread->counted;
	thread->counted = time;
	if (thread->state == STATE_RUNNING) {
		thread->owed_running += span;
	} else if (thread->wait_stack) {
		store(clock, thread, thread->state, thread->wait_stack, span);
	} else if (thread->state == STATE_RUNNABLE) {
		thread->owed_runnable += span;
	} else {
		bool is_short = time - thread->since < SHORT_WAIT;
		const char *name = is_short ? "[short waits]" : "[wait not seen]";
		store(clock, thread, STATE_BLOCKED, named_stack(clock->profile, name), span);
	}
}

/*
 * A timer sample vouches for about one period on the CPU. Much more than that is time in which the
 * timer could not fire, such as kernel time for an ordinary user.
 */
static void pay_owed(struct wall_clock *clock, struct timeline *thread, uint32_t stack,
		     uint64_t vouched)
{
	uint64_t running = thread->owed_running, runnable = thread->owed_runnable;
	thread->owed_running = thread->owed_runnable = 0;
	if (stack && running <= vouched + clock->period / 2)
		vouched = running;
	else if (!stack)
		vouched = 0;
	uint64_t vouched_runnable = stack ? runnable : 0;
	if (vouched < running)
		vouched_runnable = (uint64_t)((double)runnable * (double)vouched / (double)running);
	if (vouched < running || vouched_runnable < runnable) {
		uint32_t unknown = named_stack(clock->profile, "[not sampled]");
		store(clock, thread, STATE_RUNNABLE, unknown, runnable - vouched_runnable);
		store(clock, thread, STATE_RUNNING, unknown, running - vouched);
	}
	store(clock, thread, STATE_RUNNABLE, stack, vouched_runnable);
	store(clock, thread, STATE_RUNNING, stack, vouched);
}

static void settle(struct wall_clock *clock, struct timeline *thread, uint64_t time)
{
	count_until(clock, thread, time);
	pay_owed(clock, thread, thread->timer_stack, clock->period / 2);
}

static void enter(struct wall_clock *clock, struct timeline *thread, enum thread_state state,
		  uint64_t time)
{
	count_until(clock, thread, time);
	thread->state = state;
	thread->since = time;
	if (state == STATE_RUNNING)
		thread->wait_stack = 0;
}

static struct timeline *find(struct wall_clock *clock, int32_t tid)
{
	return g_hash_table_lookup(clock->threads, GINT_TO_POINTER(tid));
}

static struct timeline *begin(struct wall_clock *clock, const struct event *event,
			      enum thread_state state)
{
	struct timeline *thread = g_new(struct timeline, 1);
	*thread = (struct timeline){event->pid,	 event->tid,  event->cpu, state,
				    event->time, event->time, event->time};
	g_hash_table_insert(clock->threads, GINT_TO_POINTER(event->tid), thread);
	return thread;
}

/* The thread of an event that shows it on a CPU. If its switch was missed, it has been all along.
 */
static struct timeline *running(struct wall_clock *clock, const struct event *event)
{
	struct timeline *thread = find(clock, event->tid);
	if (!thread)
		return begin(clock, event, STATE_RUNNING);
	if (thread->state != STATE_RUNNING)
		enter(clock, thread, STATE_RUNNING, thread->counted);
	thread->cpu = event->cpu;
	return thread;
}

static void on_timer(struct wall_clock *clock, const struct event *event)
{
	clock->period = event->sample.weight;
	struct timeline *thread = running(clock, event);
	count_until(clock, thread, event->time);
	thread->timer_stack = clock->next->intern_stack(clock->next, event);
	pay_owed(clock, thread, thread->timer_stack, clock->period);
}

static void on_switch(struct wall_clock *clock, const struct event *event)
{
	if (event->context_switch.out) {
		enter(clock, running(clock, event),
		      event->context_switch.preempted ? STATE_RUNNABLE : STATE_BLOCKED,
		      event->time);
		return;
	}
	struct timeline *thread = find(clock, event->tid);
	if (thread)
		enter(clock, thread, STATE_RUNNING, event->time);
	running(clock, event);
}

static void end(struct wall_clock *clock, struct timeline *thread, uint64_t time)
{
	settle(clock, thread, time);
	thread->exited = true;
	thread->wait_stack = 0;
}

/* The other threads have exited, and the one that called exec has taken the process's id. */
static void on_exec(struct wall_clock *clock, const struct event *event)
{
	struct timeline *thread = find(clock, event->tid);
	if (thread && !thread->exited) {
		end(clock, thread, event->time);
	} else {
		for_each_timeline (other, clock)
			if (other->pid == event->pid)
				end(clock, other, event->time);
	}
	begin(clock, event, STATE_RUNNING);
}

static void emit(struct event_sink *sink, const struct event *event)
{
	struct wall_clock *clock = (struct wall_clock *)sink;
	bool is_timer = event->kind == EVENT_SAMPLE && event->sample.event == clock->event;
	/* Thread 0 is every idle CPU, and a thread that has exited has no id. */
	if (event->tid <= 0) {
		if (!is_timer)
			clock->next->emit(clock->next, event);
		return;
	}
	if (is_timer) {
		on_timer(clock, event);
		return;
	}
	struct timeline *thread = find(clock, event->tid);
	if (event->kind == EVENT_SWITCH)
		on_switch(clock, event);
	else if (event->kind == EVENT_EXEC)
		on_exec(clock, event);
	else if (event->kind == EVENT_EXIT && thread)
		end(clock, running(clock, event), event->time);
	else if (event->kind == EVENT_FORK)
		begin(clock, event, STATE_RUNNABLE);
	clock->next->emit(clock->next, event);
}

static uint32_t intern_stack(struct event_sink *sink, const struct event *sample)
{
	struct event_sink *next = ((struct wall_clock *)sink)->next;
	return next->intern_stack(next, sample);
}

struct wall_clock *wall_clock_create(struct profile *profile, struct event_sink *next,
				     uint16_t event)
{
	struct wall_clock *clock = g_new(struct wall_clock, 1);
	*clock = (struct wall_clock){
		.sink = {emit, intern_stack},
		.next = next,
		.profile = profile,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.event = event,
	};
	return clock;
}

void wall_clock_destroy(struct wall_clock *clock)
{
	if (!clock)
		return;
	g_hash_table_destroy(clock->threads);
	g_free(clock);
}

struct event_sink *wall_clock_sink(struct wall_clock *clock)
{
	return &clock->sink;
}

void wall_clock_leaving(struct wall_clock *clock, const struct event *sample)
{
	if (sample->tid > 0)
		running(clock, sample)->wait_stack = clock->next->intern_stack(clock->next, sample);
}

void wall_clock_waiting(struct wall_clock *clock, const struct event *sample, uint64_t since)
{
	struct timeline *thread = find(clock, sample->tid);
	if (thread && thread->state == STATE_BLOCKED && thread->since == since)
		thread->wait_stack = clock->next->intern_stack(clock->next, sample);
}

void wall_clock_advance(struct wall_clock *clock, uint64_t time)
{
	for_each_timeline (thread, clock) {
		if (thread->exited && thread->counted + AFTERLIFE < time)
			g_hash_table_iter_remove(&threads_);
		else if (thread->state == STATE_BLOCKED && thread->counted + LONG_WAIT < time)
			count_until(clock, thread, time);
	}
}

void wall_clock_settle(struct wall_clock *clock, uint64_t time)
{
	for_each_timeline (thread, clock)
		settle(clock, thread, time);
}

static uint32_t copy_string(struct profile *to, const struct profile *from, uint32_t id)
{
	return profile_intern_string(to, profile_string(from, id));
}

static uint32_t copy_location(struct profile *to, const struct profile *from, uint32_t id)
{
	if (id == LOCATION_TRUNCATED)
		return id;
	struct location location = from->locations.items[id];
	if (location.module) {
		struct module module = from->modules.items[location.module];
		module.path = copy_string(to, from, module.path);
		module.name = copy_string(to, from, module.name);
		module.symbol_status = module.symbol_source = module.symbol_remedy = 0;
		location.module = profile_intern_module(to, module);
	}
	return profile_intern_location(to, location);
}

void wall_clock_switch_profile(struct wall_clock *clock, struct profile *profile)
{
	const struct profile *old = clock->profile;
	VEC(uint32_t) locations = {0};
	for_each_timeline (thread, clock) {
		for (uint32_t at = thread->wait_stack; at; at = old->stacks.items[at].parent)
			vec_push(&locations, old->stacks.items[at].location);
		thread->wait_stack = thread->timer_stack = 0;
		while (locations.count)
			thread->wait_stack = profile_intern_stack(
				profile, thread->wait_stack,
				copy_location(profile, old, locations.items[--locations.count]));
	}
	vec_deinit(&locations);
	clock->profile = profile;
}
