/* Adds up the open orders of a book, many times. -DREORDERED puts the hot fields side by side. */
#include <stdlib.h>

struct order {
#ifdef REORDERED
	struct order *next;
	long price, quantity;
	char account[104];
	char note[192];
#else
	struct order *next;
	char account[104];
	long price;
	char note[192];
	long quantity;
#endif
};

enum { COUNT = 1 << 13 };

int main(void)
{
	struct order *book = aligned_alloc(64, COUNT * sizeof *book);
	for (long i = 0; i < COUNT; i++)
		book[i] = (struct order){
			.next = &book[(i * 5 + 12345) % COUNT], .price = i, .quantity = 1};
	long total = 0;
	struct order *order = book;
	for (long step = 0; step < 100000000; step++, order = order->next)
		if (order->quantity)
			total += order->price * order->quantity;
	return total < 0;
}
