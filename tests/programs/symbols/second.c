/* A second unit, with a large function that nothing calls, for the linker to discard. */
#include "inlines.h"

#define TEN(code) code code code code code code code code code code

volatile int sink;

void unused(void)
{
	TEN(TEN(TEN(sink = 1; sink = 2;)))
}

__attribute__((noinline)) int second(int n)
{
	return triangle(n + 1) < 0;
}
