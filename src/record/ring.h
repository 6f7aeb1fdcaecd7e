/* A perf ring buffer of one CPU. Events of any task on that CPU can be directed into it. */
#pragma once

#include "base/bytes.h"

#include <linux/perf_event.h>

enum { MAX_RECORD_SIZE = UINT16_MAX };

/* Zero is closed. */
struct ring {
	int fd;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	size_t size;
	uint64_t head, tail;
	bool was_full; /* so the kernel may have dropped records that it has not yet reported */
};

/* Returns a descriptor, or -1 and sets errno. */
int perf_event_open(const struct perf_event_attr *attr, int pid, int cpu, int group,
		    unsigned long flags);

/* An event that counts nothing, and that any user who may record at all can open. */
struct perf_event_attr perf_dummy_attr(void);

/* `size` is a power of two. It is readable after each `watermark` bytes. Returns 0 or an errno. */
int ring_open(struct ring *ring, int cpu, size_t size, size_t watermark);
void ring_close(struct ring *ring);

/* Takes note of the records written so far. */
void ring_refresh(struct ring *ring);

/*
 * Gives the last record's room back and returns the next of those records, or no bytes. One that
 * wraps around is put together in `spare`.
 */
struct bytes ring_next(struct ring *ring, uint8_t spare[MAX_RECORD_SIZE]);
