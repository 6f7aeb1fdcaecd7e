/* Lazy initialization that several threads may race for. Zero is "not yet". */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>

struct once {
	GMutex lock;
	atomic_bool done;
};

static inline bool once_done(const struct once *once)
{
	return atomic_load_explicit(&once->done, memory_order_acquire);
}

/* True for one caller, who then calls once_leave. The others wait for that. */
static inline bool once_enter(struct once *once)
{
	if (G_LIKELY(once_done(once)))
		return false;
	g_mutex_lock(&once->lock);
	if (!once_done(once))
		return true;
	g_mutex_unlock(&once->lock);
	return false;
}

static inline void once_leave(struct once *once)
{
	atomic_store_explicit(&once->done, true, memory_order_release);
	g_mutex_unlock(&once->lock);
}
