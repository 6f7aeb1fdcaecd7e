/* Things that a profiled program may do. usage: targets MODE [NUMBER] */
#define _GNU_SOURCE
#include "work.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long number;
static char **arguments;

static double milliseconds(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

NOINLINE void spin(double cpu_milliseconds)
{
	for (double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + cpu_milliseconds;
	     milliseconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		WORK(0.3);
}

static void say(const char *line)
{
	puts(line);
	fflush(stdout);
}

static pthread_t start(void *(*run)(void *), const char *name)
{
	pthread_t thread;
	if (pthread_create(&thread, NULL, run, (void *)name))
		exit(9);
	return thread;
}

NOINLINE void *worker(void *name)
{
	pthread_setname_np(pthread_self(), name);
	spin(number);
	return NULL;
}

NOINLINE void mode_spin(void)
{
	say("ready");
	spin(number);
	say("done");
}

NOINLINE void mode_family(void)
{
	pthread_t thread = start(worker, "thread");
	if (!fork())
		_exit(worker("child") != NULL);
	worker("main");
	pthread_join(thread, NULL);
	wait(NULL);
}

/* Two threads work, and the id of the second is printed. */
NOINLINE void *announced(void *name)
{
	pthread_setname_np(pthread_self(), name);
	printf("%d\n", gettid());
	fflush(stdout);
	return worker(name);
}

NOINLINE void mode_pair(void)
{
	start(announced, "second");
	worker("first");
	BARRIER();
}

NOINLINE void *idle(void *name)
{
	pthread_setname_np(pthread_self(), name);
	pause();
	return NULL;
}

NOINLINE void mode_crowd(void)
{
	for (long i = 0; i < number; i++)
		start(idle, "idle");
	say("ready");
	getchar();
}

/* Threads start all the time, and each works for 10 ms once a line has been read. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

NOINLINE void *late_worker(void *name)
{
	pthread_rwlock_rdlock(&gate);
	pthread_setname_np(pthread_self(), name);
	spin(10);
	return NULL;
}

NOINLINE void mode_churn(void)
{
	pthread_t *threads = calloc(number, sizeof *threads);
	pthread_rwlock_wrlock(&gate);
	say("ready");
	for (long i = 0; i < number; i++) {
		char *name;
		if (asprintf(&name, "late%ld", i) > 0)
			threads[i] = start(late_worker, name);
		usleep(1500);
	}
	getchar();
	pthread_rwlock_unlock(&gate);
	for (long i = 0; i < number; i++)
		pthread_join(threads[i], NULL);
}

NOINLINE void mode_forks(void)
{
	for (long i = 0; i < number; i++) {
		if (!fork())
			_exit(0);
		wait(NULL);
	}
	spin(100);
	say("done");
}

NOINLINE void *replace(void *name)
{
	execl(arguments[0], name, "spin", arguments[2], NULL);
	exit(9);
}

NOINLINE void mode_exec_from_thread(void)
{
	start(replace, "again");
	pause();
}

NOINLINE void down(long depth)
{
	volatile char pad[1000];
	pad[0] = 1;
	depth ? down(depth - 1) : spin(150);
	pad[1] = pad[0];
}

NOINLINE void *deep_worker(void *name)
{
	down(number - 1);
	return name;
}

NOINLINE void mode_deep(void)
{
	down(number - 1);
	BARRIER();
}

NOINLINE void mode_deep_thread(void)
{
	pthread_join(start(deep_worker, NULL), NULL);
}

NOINLINE void mode_untouched(void)
{
	char unused[400 * 1024];
	__asm__ volatile("" ::"r"(unused));
	spin(number);
	BARRIER();
}

NOINLINE void mode_small_untouched(void)
{
	char unused[40 * 1024];
	__asm__ volatile("" ::"r"(unused));
	spin(number);
	BARRIER();
}

NOINLINE void handler(int signal __attribute__((unused)))
{
	spin(number);
	BARRIER();
}

NOINLINE void interrupt_on(void *stack, size_t size, int flags)
{
	sigaltstack(&(stack_t){.ss_sp = stack, .ss_flags = flags, .ss_size = size}, NULL);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK},
		  NULL);
	raise(SIGUSR1);
	BARRIER();
}

NOINLINE void mode_altstack(void)
{
	interrupt_on(malloc(65536), 65536, 0);
	BARRIER();
}

/* With SS_AUTODISARM the kernel forgets the stack while the handler runs on it. */
NOINLINE void mode_disarmed(void)
{
	interrupt_on(malloc(65536), 65536, (int)(1U << 31));
	BARRIER();
}

NOINLINE void mode_altstack_in_frame(void)
{
	char stack[65536];
	interrupt_on(stack, sizeof stack, 0);
	BARRIER();
}

NOINLINE void rest(long microseconds)
{
	usleep(microseconds);
	BARRIER();
}

/* It prints the wall-clock microseconds that it spent in `rest`, and those of its whole life. */
NOINLINE void mode_work_and_rest(void)
{
	double begin = milliseconds(CLOCK_MONOTONIC), rested = 0;
	for (long i = 0; i < number; i++) {
		for (double end = milliseconds(CLOCK_MONOTONIC) + 20;
		     milliseconds(CLOCK_MONOTONIC) < end;)
			WORK(0.1);
		rested -= milliseconds(CLOCK_MONOTONIC);
		rest(60000);
		rested += milliseconds(CLOCK_MONOTONIC);
	}
	printf("%.0f %.0f\n", rested * 1e3, (milliseconds(CLOCK_MONOTONIC) - begin) * 1e3);
}

NOINLINE void mode_naps(void)
{
	for (long i = 0; i < number; i++)
		rest(20);
}

NOINLINE void mode_kernel(void)
{
	static char buffer[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);
	while (milliseconds(CLOCK_THREAD_CPUTIME_ID) < number)
		if (read(zero, buffer, sizeof buffer) < 0)
			exit(9);
}

NOINLINE void mode_faults(void)
{
	long page = getpagesize();
	char *memory = mmap(NULL, number * page, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	madvise(memory, number * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < number; i++)
		((volatile char *)memory)[i * page] = 1;
}

int main(int argc, char **argv)
{
	arguments = argv;
	number = argc > 2 ? atol(argv[2]) : 0;
#define MODE(name) \
	if (!strcmp(argv[1], #name)) \
	return mode_##name(), 0
	MODE(spin);
	MODE(family);
	MODE(pair);
	MODE(crowd);
	MODE(churn);
	MODE(forks);
	MODE(exec_from_thread);
	MODE(deep);
	MODE(deep_thread);
	MODE(untouched);
	MODE(small_untouched);
	MODE(disarmed);
	MODE(altstack);
	MODE(altstack_in_frame);
	MODE(work_and_rest);
	MODE(naps);
	MODE(kernel);
	MODE(faults);
	return 2;
}
