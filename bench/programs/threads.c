/* Starts the given number of threads, of which one at a time works for a few milliseconds. */
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static void *take_turns(void *argument)
{
	sem_t *turn = *(sem_t **)argument, *next = ((sem_t **)argument)[1];
	for (;;) {
		sem_wait(turn);
		for (volatile int i = 0; i < 3000000; i++)
			continue;
		sem_post(next);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 1000;
	sem_t **turns = calloc(count + 1, sizeof(sem_t *));
	for (int i = 0; i < count; i++)
		sem_init(turns[i] = malloc(sizeof(sem_t)), 0, i == 0);
	turns[count] = turns[0];
	for (int i = 0; i < count; i++) {
		pthread_t thread;
		if (pthread_create(&thread, NULL, take_turns, &turns[i]))
			return 1;
	}
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	exit(0);
}
