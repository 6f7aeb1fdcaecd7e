/* Three inline frames around one marked instruction. Needs no library, so any target can link it.
 */
#include "inlines.h"

static inline __attribute__((always_inline)) void outer(int n)
{
	inner(n); /* line: outer */
	sink = 2;
}

__attribute__((noinline, used)) void host(int n)
{
	outer(n); /* line: host */
	sink = 3;
}

int main(int argc, char **argv)
{
	(void)argv;
	host(argc);
	return second(argc);
}
