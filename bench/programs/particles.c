/* Particles that each move towards a partner. -DREORDERED puts the hot fields side by side. */
#include <stdlib.h>

struct particle {
#ifdef REORDERED
	struct particle *partner;
	double position, velocity;
	char name[104];
	double history[16];
#else
	char name[104];
	struct particle *partner;
	double position;
	double history[16];
	double velocity;
#endif
};

enum { COUNT = 1 << 19 };

int main(void)
{
	struct particle *all = aligned_alloc(64, COUNT * sizeof *all);
	for (long i = 0; i < COUNT; i++)
		all[i] = (struct particle){.partner = &all[(i * 5 + 12345) % COUNT], .position = i};
	for (int step = 0; step < 100; step++)
		for (struct particle *p = all; p < all + COUNT; p++) {
			p->velocity += p->partner->position - p->position;
			p->position += p->velocity / 64;
		}
	return all->position < 0;
}
