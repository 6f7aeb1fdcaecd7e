#include "record/ring.h"

#include "record/clock.h"

#include <errno.h>
#include <glib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int perf_event_open(const struct perf_event_attr *attr, int pid, int cpu, int group,
		    unsigned long flags)
{
	/* The kernel writes to the attributes when it refuses their size. */
	struct perf_event_attr copy = *attr;
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.exclude_hv = true,
		.use_clockid = true,
		.clockid = RECORD_CLOCK,
	};
}

/* The ring belongs to an idle event of this process, so it outlives every target. */
int ring_open(struct ring *ring, int cpu, size_t size, size_t watermark)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.disabled = attr.watermark = true;
	attr.wakeup_watermark = watermark;
	int fd = perf_event_open(&attr, getpid(), cpu, -1, 0);
	if (fd < 0)
		return errno;
	size_t page = getpagesize();
	void *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED) {
		int errnum = errno;
		close(fd);
		return errnum;
	}
	*ring = (struct ring){
		.fd = fd, .control = memory, .data = (uint8_t *)memory + page, .size = size};
	return 0;
}

void ring_close(struct ring *ring)
{
	if (!ring->control)
		return;
	munmap(ring->control, getpagesize() + ring->size);
	close(ring->fd);
	*ring = (struct ring){0};
}

void ring_refresh(struct ring *ring)
{
	ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
	if (ring->head - ring->tail + 2 * (uint64_t)MAX_RECORD_SIZE > ring->size)
		ring->was_full = true;
}

struct bytes ring_next(struct ring *ring, uint8_t spare[MAX_RECORD_SIZE])
{
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
	if (ring->tail == ring->head)
		return (struct bytes){0};
	size_t offset = ring->tail & (ring->size - 1);
	/* Records are 8-byte aligned, so a header never wraps. */
	struct perf_event_header header;
	memcpy(&header, ring->data + offset, sizeof header);
	if (header.size < sizeof header || header.size > ring->head - ring->tail) {
		ring->tail = ring->head;
		return (struct bytes){0};
	}
	ring->tail += header.size;
	size_t first = ring->size - offset;
	if (header.size <= first)
		return (struct bytes){ring->data + offset, header.size};
	memcpy(spare, ring->data + offset, first);
	memcpy(spare + first, ring->data, header.size - first);
	return (struct bytes){spare, header.size};
}
