/*
 * Reads the stacks of blocked threads from outside, on a thread of its own. It never stops or
 * signals them, so a thread may run meanwhile: the consumer checks that against switch records.
 */
#pragma once

#include "base/error.h"
#include "record/queue.h"

struct wait_reader;

/* Its results reach `queue` as CAPTURE_BLOCKED_STACK. `stack_size` may be 0. */
MUST_USE struct kiln_error *wait_reader_create(struct queue *queue, size_t stack_size,
					       struct wait_reader **reader);
void wait_reader_destroy(struct wait_reader *reader);

/* Takes an EVENT_SWITCH, from any thread and in any order. */
void wait_reader_note(struct wait_reader *reader, const struct event *event);

/* Has the threads read whose latest switch left them blocked. */
void wait_reader_wake(struct wait_reader *reader);

/* Whether a read was refused for lack of permission. */
bool wait_reader_was_refused(struct wait_reader *reader);
