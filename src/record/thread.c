#include "record/thread.h"

#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

struct kiln_error *thread_start(pthread_t *thread, const char *name, void *(*run)(void *context),
				void *context)
{
	sigset_t blocked, before;
	sigfillset(&blocked);
	/* A fault in a mapped file must still reach its handler. */
	sigdelset(&blocked, SIGBUS);
	sigdelset(&blocked, SIGSEGV);
	pthread_sigmask(SIG_SETMASK, &blocked, &before);
	int errnum = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (errnum)
		return error_errno(errnum, "cannot start a thread");
	pthread_setname_np(*thread, name);
	return NULL;
}

/* The first version of the kernel's struct sched_attr, which older C libraries do not declare. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

void thread_make_prompt(void)
{
	/* Since Linux 6.12 any user may ask for a short time slice, which preempts longer ones. */
	struct scheduling wish = {
		.size = sizeof wish, .policy = SCHED_OTHER, .nice = -20, .runtime = 500000};
	if (syscall(SYS_sched_setattr, 0, &wish, 0) == 0)
		return;
	wish.nice = getpriority(PRIO_PROCESS, 0);
	syscall(SYS_sched_setattr, 0, &wish, 0);
}
