/* The recorder's own threads. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* Starts a thread that takes no signals, so that they reach the caller's threads. */
MUST_USE struct kiln_error *thread_start(pthread_t *thread, const char *name,
					 void *(*run)(void *context), void *context);

/* Asks that the calling thread run as soon as it wakes, as far as this user may. */
void thread_make_prompt(void);
