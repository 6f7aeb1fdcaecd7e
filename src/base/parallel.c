#include "base/parallel.h"

#include <glib.h>
#include <stdatomic.h>

enum { MAX_HELPERS = 15 };

struct jobs {
	void (*job)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
};

static void *work(void *argument)
{
	struct jobs *jobs = argument;
	for (size_t index; (index = atomic_fetch_add(&jobs->next, 1)) < jobs->count;)
		jobs->job(jobs->context, index);
	return NULL;
}

void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context)
{
	struct jobs jobs = {job, context, count, 0};
	GThread *helpers[MAX_HELPERS];
	size_t wanted = count < 2 ? 0 : MIN(count, g_get_num_processors()) - 1, started = 0;
	while (started < MIN(wanted, MAX_HELPERS) &&
	       (helpers[started] = g_thread_try_new("kiln-worker", work, &jobs, NULL)))
		started++;
	work(&jobs);
	while (started)
		g_thread_join(helpers[--started]);
}
