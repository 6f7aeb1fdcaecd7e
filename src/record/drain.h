/* The threads that empty the rings into the queue. They decode and copy, and do nothing slow. */
#pragma once

#include "record/event_set.h"
#include "record/mapped_files.h"
#include "record/queue.h"
#include "record/wait_reader.h"

struct drain;

/* All are borrowed. */
struct drain_parts {
	struct event_set *events;
	struct queue *queue;
	struct mapped_files *files;
	struct wait_reader *waits; /* told of each context switch; or NULL */
};

MUST_USE struct kiln_error *drain_start(const struct drain_parts *parts, struct drain **drain);

/*
 * Empties the rings once more and frees `drain`, which may be NULL. Returns how many lost records
 * the kernel has reported in the rings of samples.
 */
uint64_t drain_stop(struct drain *drain);
