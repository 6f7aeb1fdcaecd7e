#include "cli/ordered_output.h"

#include "base/output.h"
#include "base/parallel.h"

#include <stdbool.h>

enum { WINDOW = 16 };

struct pieces {
	int fd, errnum;
	void (*make)(void *context, size_t piece, GString *text);
	void *context;
	GMutex lock;
	GCond moved;
	GString *ready[WINDOW];
	size_t written, size;
};

/* Whoever takes the next piece is the only writer, until it has counted the piece as written. */
static void write_ready_pieces(struct pieces *pieces)
{
	for (GString *text; (text = g_steal_pointer(&pieces->ready[pieces->written % WINDOW]));) {
		g_mutex_unlock(&pieces->lock);
		if (!pieces->errnum)
			pieces->errnum = write_all(pieces->fd, text->str, text->len);
		pieces->size += text->len;
		g_string_free(text, true);
		g_mutex_lock(&pieces->lock);
		pieces->written++;
		g_cond_broadcast(&pieces->moved);
	}
}

static void make_piece(void *context, size_t piece)
{
	struct pieces *pieces = context;
	GString *text = g_string_new(NULL);
	pieces->make(pieces->context, piece, text);
	g_mutex_lock(&pieces->lock);
	while (piece >= pieces->written + WINDOW)
		g_cond_wait(&pieces->moved, &pieces->lock);
	pieces->ready[piece % WINDOW] = text;
	write_ready_pieces(pieces);
	g_mutex_unlock(&pieces->lock);
}

int ordered_output(int fd, size_t count, void (*make)(void *context, size_t piece, GString *text),
		   void *context, size_t *size)
{
	struct pieces pieces = {.fd = fd, .make = make, .context = context};
	parallel_for(count, make_piece, &pieces);
	*size += pieces.size;
	return pieces.errnum;
}
