/*
 * Carries events from the threads that capture them to the one that builds the profile, and puts
 * them in time order. Producers never wait for the consumer: past a limit on memory, they are
 * refused.
 */
#pragma once

#include "model/event.h"

enum capture_kind {
	CAPTURE_EVENT,
	CAPTURE_THROTTLE, /* `event` has the time, the CPU and sample.event */
	CAPTURE_UNTHROTTLE,
	CAPTURE_TRACKING_LOST, /* records about maps and processes did not fit their ring */
	CAPTURE_BLOCKED_STACK, /* a sample of a blocked thread, read from outside */
};

struct capture {
	enum capture_kind kind;
	union {
		uint64_t source; /* a sample's perf event id */
		uint64_t ticket; /* a map's, from mapped_files_request */
		uint64_t since;	 /* when a blocked stack's thread left the CPU */
	};
	struct event event;
};

struct queue;
struct queue_producer;

/* Adds 1 to the eventfd `wake_fd`, which it borrows, when the consumer should run. */
struct queue *queue_create(size_t memory_limit, int wake_fd);
void queue_destroy(struct queue *queue);

/*
 * The queue owns it, and one thread uses it. Nothing is delivered until every producer that is
 * `in_order` has published a later horizon.
 */
struct queue_producer *queue_add_producer(struct queue *queue, bool in_order);

/* Copies the capture and all that it points to. Only a sample is ever refused. */
bool queue_push(struct queue_producer *producer, const struct capture *capture);

/* Hands over what was pushed. Nothing older than `horizon` will follow. */
void queue_publish(struct queue_producer *producer, uint64_t horizon, bool wake);

/* Delivers what is ready, up to the time `limit`, and returns the time up to which it has. */
uint64_t queue_deliver(struct queue *queue, uint64_t limit,
		       void (*deliver)(void *context, struct capture *capture), void *context);
