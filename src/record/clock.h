/* The clock of every live event. JIT runtimes stamp their code with the same one. */
#pragma once

#include <stdint.h>
#include <time.h>

#define RECORD_CLOCK CLOCK_MONOTONIC

#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline uint64_t nanoseconds_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	struct timespec now;
	clock_gettime(RECORD_CLOCK, &now);
	return nanoseconds_of(now);
}
