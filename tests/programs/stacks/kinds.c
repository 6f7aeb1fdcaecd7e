/* One kind of awkward stack for each argument. All time is spent in `leaf` or below `ticker`. */
#define _GNU_SOURCE
#include "work.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

NOINLINE void leaf(void)
{
	WORK(15);
}

NOINLINE void plain(void)
{
	leaf();
	BARRIER();
}

NOINLINE void realigned(int size)
{
	_Alignas(64) char fixed[64];
	char sized[size];
	__asm__ volatile("" ::"r"(fixed), "r"(sized) : "memory");
	leaf();
	BARRIER();
}

NOINLINE void handler(int number)
{
	(void)number;
	leaf();
	BARRIER();
}

NOINLINE void sender(int flags)
{
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
	raise(SIGUSR1);
	BARRIER();
}

NOINLINE void alternate(void)
{
	sigaltstack(&(stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16}, NULL);
	sender(SA_ONSTACK);
	BARRIER();
}

NOINLINE void *worker(void *unused)
{
	pthread_setname_np(pthread_self(), "io worker");
	leaf();
	return unused;
}

NOINLINE void ticker(void)
{
	struct timespec now;
	for (int i = 0; i < 500000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

NOINLINE __attribute__((noreturn)) void quit(void)
{
	leaf();
	_exit(0);
}

/* Its return address is the first byte of whatever follows it. */
NOINLINE void child(void)
{
	quit();
}

#ifdef __GLIBC__
NOINLINE void coroutine(void)
{
	leaf();
	BARRIER();
}

NOINLINE void run_coroutine(void)
{
	static ucontext_t caller, callee;
	getcontext(&callee);
	callee.uc_stack = (stack_t){.ss_sp = malloc(1 << 16), .ss_size = 1 << 16};
	callee.uc_link = &caller;
	makecontext(&callee, coroutine, 0);
	swapcontext(&caller, &callee);
}
#endif

NOINLINE void down(int depth)
{
	volatile char pad[1024];
	pad[0] = (char)depth;
	if (depth)
		down(depth - 1);
	else
		leaf();
	pad[1] = pad[0];
}

NOINLINE void hollow(void)
{
	volatile char untouched[400000];
	untouched[0] = 1;
	leaf();
	untouched[1] = untouched[0];
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		pthread_t thread;
		if (strcmp(argv[i], "plain") == 0)
			plain();
		else if (strcmp(argv[i], "realigned") == 0)
			realigned(argc * 100);
		else if (strcmp(argv[i], "signal") == 0)
			sender(0);
		else if (strcmp(argv[i], "alternate") == 0)
			alternate();
		else if (strcmp(argv[i], "vdso") == 0)
			ticker();
		else if (strcmp(argv[i], "deep") == 0)
			down(899);
		else if (strcmp(argv[i], "hollow") == 0)
			hollow();
#ifdef __GLIBC__
		else if (strcmp(argv[i], "coroutine") == 0)
			run_coroutine();
#endif
		else if (strcmp(argv[i], "thread") == 0 &&
			 !pthread_create(&thread, NULL, worker, NULL))
			pthread_join(thread, NULL);
		else if (strcmp(argv[i], "noreturn") == 0 && fork() == 0)
			child();
		wait(NULL);
	}
	return 0;
}
