#include "base/image.h"

#include "base/once.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LARGEST_ON_HEAP = 64 << 10, STREAM_PIECE = 1 << 20 };

/* The range of one mapped file. Guards are reused but never freed, as a handler may read them. */
struct guard {
	struct guard *next, *next_free;
	atomic_uintptr_t start, end;
	atomic_bool cut;
};

/* A signal handler belongs to the whole process, so what it reads has to as well. */
static struct {
	struct once installed;
	struct sigaction previous;
	uintptr_t page_size;
	_Atomic(struct guard *) all;
	GMutex lock;
	struct guard *free;
} guards;

static bool replace_with_zeros(uintptr_t address)
{
	for (struct guard *guard = guards.all; guard; guard = guard->next) {
		uintptr_t end = guard->end, page = address & -guards.page_size;
		if (address < guard->start || address >= end || end != guard->end)
			continue;
		guard->cut = true;
		return mmap((void *)page, end - page, PROT_READ,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
	}
	return false;
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	int errnum = errno;
	bool ours = info->si_code > 0 && replace_with_zeros((uintptr_t)info->si_addr);
	errno = errnum;
	if (ours)
		return;
	if (guards.previous.sa_handler == SIG_DFL || guards.previous.sa_handler == SIG_IGN) {
		sigaction(number, &guards.previous, NULL);
		raise(number);
	} else if (guards.previous.sa_flags & SA_SIGINFO) {
		guards.previous.sa_sigaction(number, info, context);
	} else {
		guards.previous.sa_handler(number);
	}
}

static struct guard *guard_range(const void *start, size_t size)
{
	if (once_enter(&guards.installed)) {
		guards.page_size = (uintptr_t)getpagesize();
		struct sigaction action = {.sa_sigaction = on_bus_error,
					   .sa_flags = SA_SIGINFO | SA_ONSTACK};
		sigaction(SIGBUS, &action, &guards.previous);
		once_leave(&guards.installed);
	}
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guards.lock);
	struct guard *guard = guards.free;
	if (guard) {
		guards.free = guard->next_free;
	} else {
		guard = g_new0(struct guard, 1);
		guard->next = guards.all;
		guards.all = guard;
	}
	guard->cut = false;
	guard->start = (uintptr_t)start;
	guard->end = (uintptr_t)start + size;
	return guard;
}

static void release_guard(struct guard *guard)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guards.lock);
	guard->end = 0;
	guard->next_free = guards.free;
	guards.free = guard;
}

int open_regular_file(const char *path, struct stat *status)
{
	/* Opening a device can have effects, so look first; then look at what was opened. */
	if (stat(path, status) < 0)
		return -1;
	if (S_ISREG(status->st_mode)) {
		int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0 || (fstat(fd, status) == 0 && S_ISREG(status->st_mode)))
			return fd;
		close(fd);
	}
	errno = S_ISDIR(status->st_mode) ? EISDIR : ENODEV;
	return -1;
}

static uint8_t *reserve(size_t size, int protection)
{
	void *start = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return start == MAP_FAILED ? NULL : start;
}

bool image_map(struct image *image, int fd, size_t size)
{
	size_t reserved = size + (size_t)getpagesize();
	uint8_t *start = reserve(reserved, PROT_READ);
	if (!start)
		return false;
	if (size && mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
		int errnum = errno;
		munmap(start, reserved);
		errno = errnum;
		return false;
	}
	*image = (struct image){{start, size}, reserved, guard_range(start, size)};
	return true;
}

uint8_t *image_allocate(struct image *image, size_t size)
{
	size_t reserved = 0;
	uint8_t *start;
	if (size <= LARGEST_ON_HEAP) {
		start = g_malloc0(size + 1);
	} else {
		reserved = size + 1;
		if (!reserved || !(start = reserve(reserved, PROT_READ | PROT_WRITE)))
			return NULL;
	}
	*image = (struct image){{start, size}, reserved, NULL};
	return start;
}

void image_populate(const struct image *image, size_t size)
{
	/* MADV_POPULATE_WRITE, which kernels before 5.14 refuse without harm. */
	enum { POPULATE_WRITE = 23 };
	if (image->reserved)
		madvise((void *)image->bytes.data, MIN(size, image->bytes.size), POPULATE_WRITE);
}

bool image_copy(struct image *image, struct bytes bytes)
{
	uint8_t *copy = image_allocate(image, bytes.size);
	if (copy && bytes.size) {
		image_populate(image, bytes.size);
		memcpy(copy, bytes.data, bytes.size);
	}
	return copy;
}

bool image_was_cut(const struct image *image)
{
	return image->guard && image->guard->cut;
}

void image_release(const struct image *image, struct bytes part)
{
	if (image->guard && part.size >= LARGEST_ON_HEAP) {
		size_t before = (uintptr_t)part.data % guards.page_size;
		madvise((void *)(part.data - before), part.size + before, MADV_DONTNEED);
	}
}

void image_stream(const struct image *image, size_t size,
		  void (*visit)(void *context, struct bytes piece), void *context)
{
	size = MIN(size, image->bytes.size);
	for (size_t at = 0; at < size; at += STREAM_PIECE) {
		struct bytes piece = bytes_slice(image->bytes, at, MIN(size - at, STREAM_PIECE));
		visit(context, piece);
		image_release(image, piece);
	}
}

void image_deinit(struct image *image)
{
	if (image->guard)
		release_guard(image->guard);
	if (image->reserved)
		munmap((void *)image->bytes.data, image->reserved);
	else
		g_free((void *)image->bytes.data);
	*image = (struct image){0};
}
