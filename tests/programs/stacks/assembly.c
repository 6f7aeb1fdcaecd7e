/* x86-64 assembly without call frame information, called where stale return addresses lie about. */
#include "work.h"

#define FUNCTION(name, body) \
	void name(long rounds); \
	__asm__(".text; .globl " #name "; .type " #name ", @function; " #name ": " body \
		"; .size " #name ", . - " #name)
#define SPIN "mov $3, %rax; 1: imul %rax, %rax; dec %rdi; jnz 1b;"

FUNCTION(frameless, SPIN "ret");
FUNCTION(pushes, "push %rbx; push %rbp; sub $600, %rsp; mov $1, %ebp;" SPIN
		 "add $600, %rsp; pop %rbp; pop %rbx; ret");
/* These two leave by a jump, so that only the stack tells where they came from. */
FUNCTION(opaque, "push %rbp; sub $600, %rsp; mov $1, %ebp;" SPIN
		 "add $600, %rsp; pop %rbp; pop %rax; jmp *%rax");
FUNCTION(framed, "push %rbp; mov %rsp, %rbp; sub $600, %rsp;" SPIN "leave; pop %rax; jmp *%rax");
FUNCTION(calls_back, "sub $40, %rsp; call leaf; add $40, %rsp; ret");
FUNCTION(tiny, "push %rbp; mov %rsp, %rbp; sub $16, %rsp; add $16, %rsp; pop %rbp; ret");
/* Its rules claim that it pushes nothing. */
FUNCTION(careless,
	 ".cfi_startproc; push %rbx; push $0;" SPIN "pop %rax; pop %rbx; ret; .cfi_endproc");
/* Nothing on this stack leads anywhere. */
FUNCTION(lost,
	 "push %rbp; mov %rsp, %rdx; not %rdx; lea nowhere + 64(%rip), %rsp; mov $1, %ebp;" SPIN
	 "not %rdx; mov %rdx, %rsp; pop %rbp; ret");
long nowhere[512] = {[0 ... 511] = 0x5555};

NOINLINE void leaf(long rounds)
{
	WORK(rounds / 1e6);
}

NOINLINE void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	BARRIER();
}

NOINLINE void caller(void (*indirect)(long))
{
	long rounds = 20000000;
	frameless(rounds);
	litter(30);
	pushes(rounds);
	litter(30);
	opaque(rounds);
	litter(30);
	indirect(rounds);
	litter(30);
	framed(rounds);
	careless(rounds);
	calls_back(rounds);
	for (long i = 0; i < rounds; i++)
		tiny(0);
	lost(rounds);
	BARRIER();
}

int main(void)
{
	void (*volatile indirect)(long) = opaque;
	caller(indirect);
	return 0;
}
