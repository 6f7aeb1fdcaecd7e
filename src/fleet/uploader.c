#include "fleet/uploader.h"

#include <signal.h>

struct uploader {
	struct push_client *client;
	struct spool *spool;
	struct reporter reporter;
	GThread *thread;
	atomic_bool cancel;
	GMutex lock;
	GCond changed;
	bool stopping, stopped;
};

static struct push_result send_file(struct uploader *uploader, const char *path)
{
	g_autofree char *request = NULL;
	g_autoptr(GError) failure = NULL;
	size_t size;
	if (g_file_get_contents(path, &request, &size, &failure))
		return push_client_send(uploader->client, (struct bytes){(uint8_t *)request, size},
					&uploader->cancel);
	return (struct push_result){failure->code == G_FILE_ERROR_NOENT ? PUSH_REJECTED : PUSH_BUSY,
				    .error = error_new(KILN_ERROR_SYSTEM, "%s", failure->message)};
}

/* Returns false when there is nothing to send and never will be. */
static bool wait_for_work(struct uploader *uploader, int64_t not_before)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&uploader->lock);
	/* The call to stop cuts one wait short, for a last try. */
	if (not_before && uploader->stopping)
		return false;
	while (!uploader->stopping && g_get_monotonic_time() < not_before)
		g_cond_wait_until(&uploader->changed, &uploader->lock, not_before);
	while (!uploader->stopping && !spool_count(uploader->spool))
		g_cond_wait(&uploader->changed, &uploader->lock);
	return spool_count(uploader->spool) && !atomic_load(&uploader->cancel);
}

static void *upload(void *argument)
{
	struct uploader *uploader = argument;
	sigset_t all;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	unsigned failures = 0;
	for (int64_t not_before = 0; wait_for_work(uploader, not_before);) {
		g_autofree char *path = spool_oldest(uploader->spool);
		struct push_result result = send_file(uploader, path);
		if (result.outcome == PUSH_ACCEPTED || result.outcome == PUSH_REJECTED) {
			spool_remove(uploader->spool, path);
			if (result.error)
				reporter_warn(&uploader->reporter, "an upload is dropped: %s",
					      kiln_error_message(result.error));
			else if (failures)
				reporter_warn(&uploader->reporter, "uploads work again");
			failures = 0;
			not_before = 0;
		} else {
			if (!failures++)
				reporter_warn(&uploader->reporter,
					      "%s\nProfiles wait in the spool.",
					      kiln_error_message(result.error));
			not_before =
				g_get_monotonic_time() + push_backoff(failures, result.retry_after);
		}
		kiln_error_free(result.error);
	}
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&uploader->lock);
	uploader->stopped = true;
	g_cond_broadcast(&uploader->changed);
	return NULL;
}

struct uploader *uploader_start(struct push_client *client, struct spool *spool,
				struct reporter reporter)
{
	struct uploader *uploader = g_new(struct uploader, 1);
	*uploader = (struct uploader){client, spool, reporter};
	g_mutex_init(&uploader->lock);
	g_cond_init(&uploader->changed);
	uploader->thread = g_thread_new("kiln-upload", upload, uploader);
	return uploader;
}

void uploader_wake(struct uploader *uploader)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&uploader->lock);
	g_cond_broadcast(&uploader->changed);
}

void uploader_stop(struct uploader *uploader, unsigned grace)
{
	int64_t deadline = g_get_monotonic_time() + (int64_t)grace * G_USEC_PER_SEC;
	g_mutex_lock(&uploader->lock);
	uploader->stopping = true;
	g_cond_broadcast(&uploader->changed);
	while (!uploader->stopped &&
	       g_cond_wait_until(&uploader->changed, &uploader->lock, deadline))
		continue;
	atomic_store(&uploader->cancel, true);
	g_mutex_unlock(&uploader->lock);
	g_thread_join(uploader->thread);
	g_cond_clear(&uploader->changed);
	g_mutex_clear(&uploader->lock);
	g_free(uploader);
}
