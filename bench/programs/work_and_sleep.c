/* Works for 20 ms and sleeps for 60 ms, in a loop. */
#include <time.h>
#include <unistd.h>

static double now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void work_20_ms(void)
{
	for (double end = now() + 0.02; now() < end;)
		continue;
}

__attribute__((noinline)) static int sleep_60_ms(void)
{
	return usleep(60000) == 0;
}

int main(void)
{
	for (int round = 0; round < 20 && sleep_60_ms(); round++)
		work_20_ms();
	return 0;
}
