/*
 * Six functions of unlike work, run one after another in rounds.
 * usage: phases ROUNDS [FUNCTION]; that function, counted from 0, does half as much work again.
 */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define PHASE __attribute__((noinline)) static uint64_t

enum { CELLS = 1 << 15 };

static uint32_t cells[CELLS];

PHASE multiply(long steps, uint64_t value)
{
	for (long i = 0; i < 8 * steps; i++)
		value *= value | 3;
	return value;
}

PHASE divide(long steps, uint64_t value)
{
	for (long i = 1; i < 2 * steps; i++)
		value = (value | 1UL << 60) / (uint64_t)(i % 7 + 3);
	return value;
}

PHASE chase(long steps, uint64_t value)
{
	for (long i = 0; i < 2 * steps; i++)
		value = cells[value % CELLS];
	return value;
}

PHASE shuffle(long steps, uint64_t value)
{
	for (long i = 0; i < 4 * steps; i++) {
		value ^= (value | 1) << 13;
		value ^= value >> 7;
		value ^= value << 17;
	}
	return value;
}

PHASE roots(long steps, uint64_t value)
{
	double sum = (double)(value % 100);
	for (long i = 0; i < steps; i++)
		sum = sqrt(sum + (double)i);
	return (uint64_t)sum;
}

PHASE checksum(long steps, uint64_t value)
{
	for (long i = 0; i < 8 * steps; i++)
		value = value * 31 + cells[i % CELLS];
	return value;
}

int main(int argc, char **argv)
{
	uint64_t (*const phases[])(long, uint64_t) = {multiply, divide, chase,
						      shuffle,	roots,	checksum};
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	long slower = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
	for (uint32_t i = 0; i < CELLS; i++)
		cells[i] = (i * 1103515245U + 12345) % CELLS;
	uint64_t value = 1;
	while (rounds--)
		for (long i = 0; i < 6; i++)
			value += phases[i](i == slower ? 3000000 : 2000000, value);
	printf("%lu\n", value);
	return 0;
}
