#include "record/wait_reader.h"

#include "base/cleanup.h"
#include "base/intern.h"
#include "record/bpf/piece.h"
#include "record/clock.h"
#include "record/plan.h"
#include "record/thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/uio.h>

enum { DEFAULT_STACK_SIZE = 256 * 1024 };

/* Interned by `tid`. */
struct last_switch {
	int32_t tid, pid;
	uint64_t time;
	bool blocked;
};

struct switches {
	VEC(struct last_switch) threads;
	struct intern_index index;
};

struct wait_reader {
	pthread_t thread;
	struct queue_producer *producer;
	size_t stack_size;
	uint8_t *stack;
	atomic_bool refused, stopping;

	pthread_mutex_t lock;
	pthread_cond_t woken;
	struct switches noted;
	bool any_blocked, due;
};

static void switches_deinit(struct switches *switches)
{
	vec_deinit(&switches->threads);
	intern_index_deinit(&switches->index);
}

/* The file is "running", or ends with the stack pointer and the program counter. */
static bool read_registers(struct wait_reader *reader, const struct last_switch *thread,
			   uint64_t *sp, uint64_t *pc)
{
	char text[256];
	snprintf(text, sizeof text, "/proc/%d/task/%d/syscall", thread->pid, thread->tid);
	AUTO_CLOSE int fd = open(text, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
	if (size < 0 && errno == EPERM)
		reader->refused = true;
	text[MAX(size, 0)] = '\0';
	uint64_t *fields[] = {pc, sp};
	for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
		char *space = strrchr(text, ' ');
		if (!space)
			return false;
		*fields[i] = g_ascii_strtoull(space + 1, NULL, 16);
		*space = '\0';
	}
	return *sp && *pc;
}

static void read_thread(struct wait_reader *reader, const struct last_switch *thread)
{
	uint64_t registers[2];
	if (!read_registers(reader, thread, &registers[0], &registers[1]))
		return;
	/* The read ends early at the first page that is not mapped. */
	struct iovec local = {reader->stack, reader->stack_size};
	struct iovec remote = {GSIZE_TO_POINTER(registers[0]), reader->stack_size};
	ssize_t size = process_vm_readv(thread->tid, &local, 1, &remote, 1, 0);
	struct stack_copy copy = {registers[0], {reader->stack, MAX(size, 0)}};
	struct capture capture = {
		.kind = CAPTURE_BLOCKED_STACK,
		.since = thread->time,
		.event = {EVENT_SAMPLE, thread->pid, thread->tid, CPU_UNKNOWN, clock_now()},
	};
	capture.event.sample = (struct sample_event){
		.registers = {1ULL << PERF_REGISTER_SP | 1ULL << PERF_REGISTER_PC, registers,
			      .is_32_bit = (registers[0] | registers[1]) <= UINT32_MAX},
		.copies = &copy,
		.copy_count = 1,
	};
	queue_push(reader->producer, &capture);
	queue_publish(reader->producer, 0, false);
}

static void *run(void *context)
{
	struct wait_reader *reader = context;
	thread_make_prompt();
	while (!reader->stopping) {
		pthread_mutex_lock(&reader->lock);
		while (!reader->due && !reader->stopping)
			pthread_cond_wait(&reader->woken, &reader->lock);
		struct switches switches = reader->noted;
		reader->noted = (struct switches){0};
		reader->due = reader->any_blocked = false;
		pthread_mutex_unlock(&reader->lock);
		vec_for_each (thread, &switches.threads)
			if (thread->blocked && !reader->stopping)
				read_thread(reader, thread);
		switches_deinit(&switches);
	}
	return NULL;
}

struct kiln_error *wait_reader_create(struct queue *queue, size_t stack_size,
				      struct wait_reader **created)
{
	struct wait_reader *reader = g_new(struct wait_reader, 1);
	stack_size = MIN(stack_size ?: DEFAULT_STACK_SIZE, LARGEST_STACK_LIMIT);
	*reader = (struct wait_reader){
		.producer = queue_add_producer(queue, false),
		.stack_size = stack_size,
		.stack = g_malloc(stack_size),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.woken = PTHREAD_COND_INITIALIZER,
	};
	struct kiln_error *error = thread_start(&reader->thread, "kiln-waits", run, reader);
	if (error) {
		g_free(reader->stack);
		g_free(reader);
		return error;
	}
	*created = reader;
	return NULL;
}

void wait_reader_destroy(struct wait_reader *reader)
{
	if (!reader)
		return;
	pthread_mutex_lock(&reader->lock);
	reader->stopping = true;
	pthread_cond_signal(&reader->woken);
	pthread_mutex_unlock(&reader->lock);
	pthread_join(reader->thread, NULL);
	switches_deinit(&reader->noted);
	g_free(reader->stack);
	g_free(reader);
}

void wait_reader_note(struct wait_reader *reader, const struct event *event)
{
	if (event->tid <= 0)
		return;
	struct last_switch now = {event->tid, event->pid, event->time,
				  event->context_switch.out && !event->context_switch.preempted};
	pthread_mutex_lock(&reader->lock);
	struct switches *noted = &reader->noted;
	uint32_t id = vec_intern(&noted->threads, &noted->index, &now, sizeof now.tid);
	if (noted->threads.items[id].time < now.time)
		noted->threads.items[id] = now;
	reader->any_blocked |= now.blocked;
	pthread_mutex_unlock(&reader->lock);
}

void wait_reader_wake(struct wait_reader *reader)
{
	pthread_mutex_lock(&reader->lock);
	bool due = reader->due = reader->any_blocked;
	pthread_mutex_unlock(&reader->lock);
	if (due)
		pthread_cond_signal(&reader->woken);
}

bool wait_reader_was_refused(struct wait_reader *reader)
{
	return reader->refused;
}
