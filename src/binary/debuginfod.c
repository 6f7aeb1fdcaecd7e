#include "binary/debuginfod.h"

#include "base/dynlib.h"
#include "config.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#if HAVE_DEBUGINFOD
#include <elfutils/debuginfod.h>

#define FUNCTIONS(X) \
	X(debuginfod_begin) \
	X(debuginfod_end) \
	X(debuginfod_find_debuginfo) \
	X(debuginfod_find_executable) \
	X(debuginfod_set_progressfn)
#endif

enum { DEFAULT_TIMEOUT_SECONDS = 10 };

struct debuginfod {
	struct reporter reporter;
	GMutex lock;
	bool given_up; /* servers that fail once are not waited for again */
#if HAVE_DEBUGINFOD
	struct {
		FUNCTIONS(DYNLIB_MEMBER)
	} library;
	debuginfod_client *client;
	const char *what;
	long received;
	gint64 last_received_at, timeout;
#endif
};

struct debuginfod *debuginfod_create(struct reporter reporter)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");
	if (!urls || !urls[strspn(urls, " ")])
		return NULL;
	struct debuginfod *servers = g_new0(struct debuginfod, 1);
	servers->reporter = reporter;
	return servers;
}

static void give_up(struct debuginfod *servers, const char *cause)
{
	reporter_warn(&servers->reporter, "going on without the servers in DEBUGINFOD_URLS: %s",
		      cause);
	servers->given_up = true;
}

#if HAVE_DEBUGINFOD

/* The client passes its callback nothing that can be read without the loaded library. */
static _Thread_local struct debuginfod *downloading;

static bool is_stalled(const struct debuginfod *servers)
{
	return servers->timeout > 0 &&
	       g_get_monotonic_time() - servers->last_received_at > servers->timeout;
}

static int on_progress(debuginfod_client *client G_GNUC_UNUSED, long done, long total)
{
	struct debuginfod *servers = downloading;
	/* While the size is unknown, `done` counts the client's loops, not bytes. */
	if (total > 0 && done != servers->received) {
		servers->received = done;
		servers->last_received_at = g_get_monotonic_time();
	}
	if (servers->reporter.progress)
		servers->reporter.progress(servers->reporter.context, servers->what,
					   (uint64_t)servers->received, (uint64_t)MAX(total, 0));
	return is_stalled(servers);
}

static bool start_client(struct debuginfod *servers)
{
	static const char *const names[] = {FUNCTIONS(DYNLIB_NAME) NULL};
	struct kiln_error *error = dynlib_load("libdebuginfod.so.1", names, &servers->library);
	if (error || !(servers->client = servers->library.debuginfod_begin())) {
		give_up(servers, error ? kiln_error_message(error) : "the client cannot start");
		kiln_error_free(error);
		return false;
	}
	servers->library.debuginfod_set_progressfn(servers->client, on_progress);
	const char *timeout = g_getenv("DEBUGINFOD_TIMEOUT");
	gint64 seconds = timeout ? g_ascii_strtoll(timeout, NULL, 10) : DEFAULT_TIMEOUT_SECONDS;
	servers->timeout = CLAMP(seconds, 0, G_MAXINT32) * G_USEC_PER_SEC;
	return true;
}

static char *download(struct debuginfod *servers, const struct build_id *id,
		      enum debuginfod_kind kind)
{
	if (!servers->client && !start_client(servers))
		return NULL;
	char text[BUILD_ID_TEXT_SIZE], *path = NULL;
	g_autofree char *what =
		g_strdup_printf("Downloading debug data for %.12s", build_id_to_text(id, text));
	servers->what = what;
	servers->received = 0;
	servers->last_received_at = g_get_monotonic_time();
	downloading = servers;
	int fd = (kind == DEBUGINFOD_EXECUTABLE ? servers->library.debuginfod_find_executable
						: servers->library.debuginfod_find_debuginfo)(
		servers->client, id->bytes, id->size, &path);
	if (servers->reporter.progress)
		servers->reporter.progress(servers->reporter.context, NULL, 0, 0);
	if (fd >= 0) {
		close(fd);
		return path;
	}
	if (is_stalled(servers) || fd == -ETIME)
		give_up(servers, "timed out; DEBUGINFOD_TIMEOUT sets the seconds to wait");
	else if (fd != -ENOENT && fd != -EFBIG)
		give_up(servers, g_strerror(-fd));
	return NULL;
}

#else

static char *download(struct debuginfod *servers, const struct build_id *id G_GNUC_UNUSED,
		      enum debuginfod_kind kind G_GNUC_UNUSED)
{
	give_up(servers, "this Kiln was built without debuginfod");
	return NULL;
}

#endif

char *debuginfod_fetch(struct debuginfod *servers, const struct build_id *id,
		       enum debuginfod_kind kind)
{
	if (!servers)
		return NULL;
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&servers->lock);
	return servers->given_up ? NULL : download(servers, id, kind);
}

void debuginfod_destroy(struct debuginfod *servers)
{
#if HAVE_DEBUGINFOD
	if (servers && servers->client)
		servers->library.debuginfod_end(servers->client);
#endif
	g_free(servers);
}
