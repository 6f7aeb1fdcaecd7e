/*
 * Generates x86-64 code and lists it in a perf map or, with the argument "dump", a jitdump file.
 * `first` is replaced by `second` at the same address, and in a jitdump `second` then moves.
 * A further argument is a user id to give the file to.
 */
#include "work.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* push rbp; mov rbp, rsp; 1: imul rax, rax; dec rdi; jnz 1b; pop rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\x48\x0f\xaf\xc0\x48\xff\xcf\x75\xf7\x5d\xc3";
static FILE *file;
static int is_dump;

#define PUT(type, ...) fwrite((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}), 1, file)

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void load(char *at, const char *name, uint32_t line)
{
	memcpy(at, code, sizeof code);
	if (is_dump) {
		PUT(uint32_t, 2, 48 + sizeof "source.toy");
		PUT(uint64_t, now(), (uint64_t)at, 1, (uint64_t)at, line);
		fwrite("source.toy", sizeof "source.toy", 1, file);
		PUT(uint32_t, 0, 56 + strlen(name) + 1 + sizeof code);
		PUT(uint64_t, now(), 0, (uint64_t)at, (uint64_t)at, sizeof code, line);
		fwrite(name, strlen(name) + 1, 1, file);
		fwrite(code, sizeof code, 1, file);
	} else {
		fprintf(file, "%lx %zx %s\n", (unsigned long)at, sizeof code, name);
	}
	fflush(file);
}

#define CALLER(name) \
	NOINLINE void name(char *at) \
	{ \
		for (uint64_t start = now(); now() - start < 250000000;) \
			((void (*)(long))at)(1000000); \
		__asm__ volatile("# " #name); \
	}
CALLER(run_first)
CALLER(run_second)
CALLER(run_moved)

int main(int argc, char **argv)
{
	char path[64];
	is_dump = strcmp(argv[1], "dump") == 0;
	sprintf(path, is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	file = fopen(path, "w+");
	if (argc > 2 && fchown(fileno(file), atoi(argv[2]), -1) != 0)
		return 1;
	if (is_dump) {
		PUT(uint32_t, 0x4a695444, 1, 40, 62, 0, getpid(), 0, 0, 0, 0);
		if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) ==
		    MAP_FAILED)
			abort();
	}
	char *at = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS,
			-1, 0);
	load(at, "first", 11);
	run_first(at);
	load(at, "second", 22);
	run_second(at);
	if (is_dump) {
		memcpy(at + 256, code, sizeof code);
		PUT(uint32_t, 1, 64);
		PUT(uint64_t, now(), 0, (uint64_t)at + 256, (uint64_t)at, (uint64_t)at + 256,
		    sizeof code, 22);
		fflush(file);
		run_moved(at + 256);
	}
	puts(path);
	return 0;
}
