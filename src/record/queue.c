#include "record/queue.h"

#include "perf/order.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

enum { BLOCK_SIZE = 512 * 1024, SPARE_MEMORY = 16 << 20, WAKE_BYTES = 1 << 20 };

/* Blocks are reused, as the page faults of fresh memory would cost more than the copying. */
struct block {
	struct block *next, *previous; /* in the queue's list of busy or of spare blocks */
	atomic_size_t users;	       /* its items, and its producer while it is being filled */
	size_t size, used;
	uint64_t memory[];
};

struct item {
	struct block *block;
	struct capture capture;
};

typedef VEC(struct item *) item_list;

struct queue_producer {
	struct queue *queue;
	struct block *block;
	item_list items;
	size_t unannounced; /* bytes since the consumer was last woken */
	uint64_t horizon;
};

struct queue {
	size_t memory_limit;
	int wake_fd;

	pthread_mutex_t lock;
	VEC(struct queue_producer *) producers;
	item_list published;
	struct block *busy, *spare;
	size_t busy_memory, spare_memory;

	item_list taken;
	struct perf_order order;
	uint64_t delivered;
};

struct queue *queue_create(size_t memory_limit, int wake_fd)
{
	struct queue *queue = g_new(struct queue, 1);
	*queue = (struct queue){.memory_limit = memory_limit, .wake_fd = wake_fd};
	/* A drain thread must not wait long for a consumer that was preempted with the lock. */
	pthread_mutexattr_t attributes;
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&queue->lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
	return queue;
}

static void free_blocks(struct block *block)
{
	for (struct block *next; block; block = next) {
		next = block->next;
		g_free(block);
	}
}

void queue_destroy(struct queue *queue)
{
	if (!queue)
		return;
	vec_for_each (producer, &queue->producers) {
		vec_deinit(&(*producer)->items);
		g_free(*producer);
	}
	free_blocks(queue->busy);
	free_blocks(queue->spare);
	vec_deinit(&queue->producers);
	vec_deinit(&queue->published);
	vec_deinit(&queue->taken);
	perf_order_deinit(&queue->order);
	pthread_mutex_destroy(&queue->lock);
	g_free(queue);
}

struct queue_producer *queue_add_producer(struct queue *queue, bool in_order)
{
	struct queue_producer *producer = g_new(struct queue_producer, 1);
	*producer = (struct queue_producer){.queue = queue, .horizon = in_order ? 0 : UINT64_MAX};
	pthread_mutex_lock(&queue->lock);
	vec_push(&queue->producers, producer);
	pthread_mutex_unlock(&queue->lock);
	return producer;
}

static struct block *take_block(struct queue *queue, size_t wanted, bool refusable)
{
	pthread_mutex_lock(&queue->lock);
	struct block *block = NULL;
	if (!refusable || queue->busy_memory < queue->memory_limit) {
		struct block **link = &queue->spare;
		while (*link && (*link)->size < wanted)
			link = &(*link)->next;
		block = *link;
		if (block) {
			*link = block->next;
			queue->spare_memory -= block->size;
		} else {
			size_t size = (wanted / BLOCK_SIZE + 1) * BLOCK_SIZE;
			block = g_malloc(sizeof *block + size);
			block->size = size;
		}
		block->used = 0;
		atomic_init(&block->users, 1);
		block->previous = NULL;
		block->next = queue->busy;
		if (block->next)
			block->next->previous = block;
		queue->busy = block;
		queue->busy_memory += block->size;
	}
	pthread_mutex_unlock(&queue->lock);
	return block;
}

static void release_block(struct queue *queue, struct block *block)
{
	if (!block || atomic_fetch_sub(&block->users, 1) > 1)
		return;
	pthread_mutex_lock(&queue->lock);
	*(block->previous ? &block->previous->next : &queue->busy) = block->next;
	if (block->next)
		block->next->previous = block->previous;
	queue->busy_memory -= block->size;
	if (queue->spare_memory < SPARE_MEMORY) {
		queue->spare_memory += block->size;
		block->next = queue->spare;
		queue->spare = g_steal_pointer(&block);
	}
	pthread_mutex_unlock(&queue->lock);
	g_free(block);
}

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static size_t register_bytes(const struct sample_event *sample)
{
	return __builtin_popcountll(sample->registers.mask) * sizeof(uint64_t);
}

/* The member of an event that points to text, if it has one. */
static const char **text_of(struct event *event)
{
	switch (event->kind) {
	case EVENT_MAP:
	case EVENT_UNMAP:
		return &event->map.path;
	case EVENT_EXEC:
	case EVENT_NAME:
		return &event->name;
	case EVENT_CGROUP:
		return &event->cgroup.path;
	default:
		return NULL;
	}
}

static size_t sample_bytes(const struct sample_event *sample)
{
	size_t size = (sample->kernel.count + sample->user.count) * sizeof(uint64_t) +
		      register_bytes(sample) + sample->copy_count * sizeof(struct stack_copy);
	for (size_t i = 0; i < sample->copy_count; i++)
		size += padded(sample->copies[i].bytes.size);
	return size;
}

static void *keep(struct block *block, const void *data, size_t size)
{
	void *copy = (uint8_t *)block->memory + block->used;
	if (size)
		memcpy(copy, data, size);
	block->used += padded(size);
	return copy;
}

static void keep_sample(struct block *block, struct sample_event *sample)
{
	sample->kernel.items =
		keep(block, sample->kernel.items, sample->kernel.count * sizeof(uint64_t));
	sample->user.items = keep(block, sample->user.items, sample->user.count * sizeof(uint64_t));
	sample->registers.values = keep(block, sample->registers.values, register_bytes(sample));
	struct stack_copy *copies =
		keep(block, sample->copies, sample->copy_count * sizeof *copies);
	for (size_t i = 0; i < sample->copy_count; i++)
		copies[i].bytes.data = keep(block, copies[i].bytes.data, copies[i].bytes.size);
	sample->copies = copies;
}

bool queue_push(struct queue_producer *producer, const struct capture *capture)
{
	struct item head = {.capture = *capture};
	struct event *event = &head.capture.event;
	bool is_sample = event->kind == EVENT_SAMPLE;
	const char **text = text_of(event);
	size_t text_size = text ? strlen(*text) + 1 : 0;
	size_t size =
		sizeof head + padded(text_size) + (is_sample ? sample_bytes(&event->sample) : 0);

	struct block *block = producer->block;
	if (!block || block->size - block->used < size) {
		block = take_block(producer->queue, size, is_sample);
		if (!block)
			return false;
		release_block(producer->queue, producer->block);
		producer->block = block;
	}
	if (text)
		*text = keep(block, *text, text_size);
	if (is_sample)
		keep_sample(block, &event->sample);
	head.block = block;
	atomic_fetch_add(&block->users, 1);
	vec_push(&producer->items, keep(block, &head, sizeof head));
	producer->unannounced += size;
	return true;
}

void queue_publish(struct queue_producer *producer, uint64_t horizon, bool wake)
{
	struct queue *queue = producer->queue;
	pthread_mutex_lock(&queue->lock);
	vec_for_each (item, &producer->items)
		vec_push(&queue->published, *item);
	producer->horizon = MAX(producer->horizon, horizon);
	pthread_mutex_unlock(&queue->lock);
	producer->items.count = 0;
	if (wake || producer->unannounced >= WAKE_BYTES) {
		producer->unannounced = 0;
		eventfd_write(queue->wake_fd, 1);
	}
}

uint64_t queue_deliver(struct queue *queue, uint64_t limit,
		       void (*deliver)(void *context, struct capture *capture), void *context)
{
	pthread_mutex_lock(&queue->lock);
	item_list items = queue->published;
	queue->published = queue->taken;
	vec_for_each (producer, &queue->producers)
		limit = MIN(limit, (*producer)->horizon);
	pthread_mutex_unlock(&queue->lock);

	vec_for_each (item, &items)
		perf_order_push(&queue->order,
				(struct perf_order_entry){.time = (*item)->capture.event.time,
							  .data = (const uint8_t *)*item});
	items.count = 0;
	queue->taken = items;

	for (struct perf_order_entry entry; perf_order_pop(&queue->order, limit, &entry);) {
		struct item *item = (struct item *)entry.data;
		/* A record can be late if a hypervisor paused its CPU halfway through. */
		queue->delivered = MAX(queue->delivered, entry.time);
		item->capture.event.time = queue->delivered;
		deliver(context, &item->capture);
		release_block(queue, item->block);
	}
	return limit;
}
