/* Spends its time in main;outer;leaf, in user space. The argument is the number of rounds. */
#include <stdlib.h>

static volatile unsigned sink;

static inline __attribute__((always_inline)) void inlined(unsigned *value)
{
	for (int i = 0; i < 10000; i++)
		sink = *value = *value * 31 + sink;
}

__attribute__((noinline)) static void LEAF(int rounds)
{
	unsigned value = 1;
	while (rounds--)
		inlined(&value);
}

__attribute__((noinline)) static void outer(int rounds)
{
	LEAF(rounds);
	sink++;
}

int main(int argc, char **argv)
{
	outer(argc > 1 ? atoi(argv[1]) : 8000);
	sink++;
	return 0;
}
