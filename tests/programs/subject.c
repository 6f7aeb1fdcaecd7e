/* Known behaviour for the tests of events, targets and guests: subject MODE AMOUNT. */
#define _GNU_SOURCE
#include "work.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PAGE = 4096, PAGES = 256 };

volatile long counter;
char pages[PAGES][PAGE] __attribute__((aligned(PAGE)));

/* By CPU time, less the long gaps in which a busy host does not run its guest. */
static NOINLINE int before(long milliseconds)
{
	enum { LONGEST_STEP = 3000 };
	static long last, spent;
	struct timespec clock;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &clock);
	long now = clock.tv_sec * 1000000 + clock.tv_nsec / 1000;
	if (last)
		spent += now - last < LONGEST_STEP ? now - last : LONGEST_STEP;
	last = now;
	return spent < milliseconds * 1000;
}

static NOINLINE void leaf(long milliseconds)
{
	while (before(milliseconds))
		WORK(1);
}

static NOINLINE void middle(long milliseconds)
{
	leaf(milliseconds);
	BARRIER();
}

static NOINLINE void spin(long milliseconds)
{
	middle(milliseconds);
	BARRIER();
}

static NOINLINE void descend(long milliseconds, int depth)
{
	char room[500];
	memset(room, 0, sizeof room);
	if (depth)
		descend(milliseconds, depth - 1);
	else
		leaf(milliseconds);
	__asm__ volatile("" ::"r"(room) : "memory");
}

/* Twice as deep as the kernel's own stack copy reaches. */
static NOINLINE void deep(long milliseconds)
{
	descend(milliseconds, 250);
	BARRIER();
}

static NOINLINE void read_zeros(long milliseconds)
{
	int fd = open("/dev/zero", O_RDONLY);
	while (before(milliseconds) && read(fd, pages, sizeof pages) > 0)
		continue;
}

static NOINLINE void nap(long milliseconds)
{
	usleep(milliseconds * 1000);
	BARRIER();
}

NOINLINE void bump(void)
{
	counter = getppid();
}

static NOINLINE void *bump_often(void *times)
{
	for (long i = 0; i < (long)times; i++) {
		bump();
		usleep(1000); /* lets a recorder with small buffers keep up */
	}
	return NULL;
}

/* Three times `times` calls: from the main thread, a second one and a child. */
static NOINLINE void bumps(long times)
{
	pthread_t thread;
	pid_t child = fork();
	if (child < 0 || (child && pthread_create(&thread, NULL, bump_often, (void *)times)))
		abort();
	bump_often((void *)times);
	if (!child)
		_exit(0);
	pthread_join(thread, NULL);
	wait(NULL);
}

static NOINLINE void touch(long count)
{
	madvise(pages, sizeof pages, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		((volatile char *)pages[i])[8] = 1;
}

static NOINLINE void run_bpf(long milliseconds)
{
	const struct bpf_insn code[] = {
		{BPF_ALU64 | BPF_MOV | BPF_K, 0, 0, 0, 0},
		{BPF_ALU64 | BPF_ADD | BPF_K, 0, 0, 0, 1},
		{BPF_JMP | BPF_JLT | BPF_K, 0, 0, -2, 2000},
		{BPF_JMP | BPF_EXIT},
	};
	static union bpf_attr load, test;
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = sizeof code / sizeof *code;
	load.license = (uintptr_t)"MIT";
	strcpy(load.prog_name, "count_up");
	test.test.prog_fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof load);
	test.test.data_in = (uintptr_t)pages;
	test.test.data_size_in = 64;
	test.test.repeat = 1000;
	while (before(milliseconds))
		if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &test, sizeof test) != 0)
			abort();
}

static void *spin_thread(void *milliseconds)
{
	spin((long)milliseconds);
	return NULL;
}

/* The main thread exits first. */
static NOINLINE void orphan(long milliseconds)
{
	pthread_t thread;
	pthread_create(&thread, NULL, spin_thread, (void *)milliseconds);
	syscall(SYS_exit, 0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long amount);
	} modes[] = {{"spin", spin},   {"deep", deep},	 {"read", read_zeros}, {"nap", nap},
		     {"bumps", bumps}, {"touch", touch}, {"bpf", run_bpf},     {"orphan", orphan}};
	if (argc == 4 && strcmp(argv[1], "memfd") == 0) {
		int fd = memfd_create("copy", MFD_CLOEXEC), self = open("/proc/self/exe", O_RDONLY);
		for (ssize_t size; (size = read(self, pages, sizeof pages)) > 0;)
			if (write(fd, pages, size) != size)
				abort();
		fexecve(fd, argv + 1, environ);
	}
	for (size_t i = 0; argc == 3 && i < sizeof modes / sizeof *modes; i++) {
		if (strcmp(argv[1], modes[i].name) == 0) {
			puts("ready");
			fflush(stdout);
			modes[i].run(strtol(argv[2], NULL, 10));
			return 0;
		}
	}
	return 2;
}
