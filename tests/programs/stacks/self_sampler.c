/*
 * Linked into a static arm64 program, this samples it with a timer signal and writes what perf
 * would have, in its pipe format, to standard output. It needs no kernel that runs arm64 code, so
 * it works under qemu-user. With -DCALL_CHAIN the samples are those of `perf record -g`.
 */
#define _GNU_SOURCE
#include <elf.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_SIZE = 16384, REGISTERS = 33 };
enum { RECORD_ATTRIBUTES = 64, RECORD_FEATURE = 80, FEATURE_MACHINE = 6 };

extern const Elf64_Ehdr __ehdr_start;
extern const char etext[];

static void put(uint32_t type, uint16_t misc, const void *body, size_t size)
{
	static char record[STACK_SIZE + 512];
	struct perf_event_header header = {type, misc, sizeof header + size};
	memcpy(record, &header, sizeof header);
	memcpy(record + sizeof header, body, size);
	if (write(1, record, header.size) < 0)
		_exit(1);
}

#ifdef CALL_CHAIN
enum { FIELDS = PERF_SAMPLE_CALLCHAIN };
#define REGISTER_MASK (1ULL << 30)

static void take_sample(int number, siginfo_t *info, void *context)
{
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
	uint64_t words[64] = {registers->pc, 0x100000001, 0, PERF_CONTEXT_USER, registers->pc};
	size_t count = 5;
	for (uint64_t *record = (uint64_t *)registers->regs[29]; record && count < 60;
	     record = (uint64_t *)record[0])
		words[count++] = record[1];
	words[2] = count - 3;
	words[count++] = PERF_SAMPLE_REGS_ABI_64;
	words[count++] = registers->regs[30];
	put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, count * 8);
}
#else
enum { FIELDS = PERF_SAMPLE_STACK_USER };
#define REGISTER_MASK ((1ULL << REGISTERS) - 1)

static void take_sample(int number, siginfo_t *info, void *context)
{
	static struct {
		uint64_t ip, pid_and_tid, abi, registers[REGISTERS], size;
		char stack[STACK_SIZE];
		uint64_t copied;
	} sample = {.pid_and_tid = 0x100000001, .abi = PERF_SAMPLE_REGS_ABI_64, .size = STACK_SIZE};
	mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
	sample.ip = registers->pc;
	memcpy(sample.registers, registers->regs, sizeof sample.registers); /* sp and pc follow */
	/* A pipe refuses memory that is not there, where a copy would fault. */
	int ends[2];
	if (pipe(ends) != 0)
		_exit(1);
	for (sample.copied = 0; sample.copied < STACK_SIZE; sample.copied += 256)
		if (write(ends[1], (char *)registers->sp + sample.copied, 256) != 256)
			break;
	for (; sample.copied < STACK_SIZE; sample.copied += 16)
		if (write(ends[1], (char *)registers->sp + sample.copied, 16) != 16)
			break;
	if (read(ends[0], sample.stack, STACK_SIZE) > 0)
		put(PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, &sample, sizeof sample);
	close(ends[0]);
	close(ends[1]);
}
#endif

/* The kernel's stub is in the vDSO, which qemu-user lacks. */
void signal_return(void);
__asm__(".text; nop; .globl signal_return; .type signal_return, @function; signal_return: mov x8, "
	"#139; svc #0;"
	".size signal_return, . - signal_return");

int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
	enum { HAS_RESTORER = 0x04000000 };
	uint64_t raw[] = {(uint64_t)action->sa_handler, action->sa_flags | HAS_RESTORER,
			  (uint64_t)signal_return, 0};
	return syscall(SYS_rt_sigaction, number, raw, NULL, 8);
}

__attribute__((constructor)) static void start_sampling(void)
{
	if (write(1, "PERFILE2\x10\0\0\0\0\0\0", 16) < 0)
		_exit(1);
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof attributes,
		.sample_period = 1000000,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_REGS_USER | FIELDS,
		.sample_regs_user = REGISTER_MASK,
		.sample_stack_user = STACK_SIZE,
	};
	put(RECORD_ATTRIBUTES, 0, &attributes, sizeof attributes);
	struct {
		uint64_t feature;
		uint32_t size;
		char text[12];
	} machine = {FEATURE_MACHINE, 12, "aarch64"};
	put(RECORD_FEATURE, 0, &machine, sizeof machine);
	put(PERF_RECORD_COMM, 0, "\1\0\0\0\1\0\0\0prog\0\0\0", 16);

	/* The test links with --build-id=0x0123456789abcdef. */
	struct {
		uint64_t pid_and_tid, start, size, offset;
		uint8_t id_size[4], id[20];
		uint32_t protection, flags;
		char path[256];
	} map = {0x100000001,
		 (uint64_t)&__ehdr_start,
		 etext - (const char *)&__ehdr_start,
		 0,
		 {8},
		 "\x01\x23\x45\x67\x89\xab\xcd\xef",
		 5,
		 2};
	if (readlink("/proc/self/exe", map.path, sizeof map.path - 1) < 0)
		_exit(1);
	put(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_BUILD_ID, &map,
	    sizeof map);

	sigaction(SIGALRM,
		  &(struct sigaction){.sa_sigaction = take_sample,
				      .sa_flags = SA_SIGINFO | SA_RESTART},
		  NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
}
