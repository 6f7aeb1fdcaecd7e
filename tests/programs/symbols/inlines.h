extern volatile int sink;
int second(int n);

static inline __attribute__((always_inline)) int triangle(int n)
{
	int sum = 0;
	while (n > sink)
		sum += n--;
	return sum;
}

static inline __attribute__((always_inline)) void inner(int n)
{
	sink = triangle(n);
	/* The label lets a test find this place. */
	__asm__ volatile("mark: nop"); /* line: inner */
}
