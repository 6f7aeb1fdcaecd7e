/* For test programs: CPU time that is spent in the function where it is written. */
#pragma once

#define NOINLINE __attribute__((noinline, used))
#define INLINE static inline __attribute__((always_inline))

/* After a call, keeps the caller's frame on the stack. */
#define BARRIER() __asm__ volatile("" ::: "memory")

/* Each round is one dependent multiplication: a million take about a millisecond. */
#define WORK(millions) \
	do { \
		unsigned long value_ = 3; \
		for (long left_ = (long)((millions) * 1000000L); left_ > 0; left_--) { \
			value_ *= value_ | 1; \
			__asm__ volatile("" : "+r"(value_)); \
		} \
	} while (0)
