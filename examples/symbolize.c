/* symbolize BINARY: prints the innermost frame of each hexadecimal address on standard input. */
#include <kiln/kiln.h>

#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 1 << 17 };

struct batch {
	uint64_t addresses[BATCH];
	struct kiln_frame innermost[BATCH];
	size_t depths[BATCH];
};

/* Runs on several threads, so it writes only to its own index. */
static void keep(void *context, size_t index, const struct kiln_frame *frames, size_t count)
{
	struct batch *batch = context;
	batch->innermost[index] = count ? frames[0] : (struct kiln_frame){"??", "??", 0, 0};
	batch->depths[index] = count;
}

static size_t read_addresses(struct batch *batch)
{
	size_t count = 0;
	for (char line[64]; count < BATCH && fgets(line, sizeof line, stdin);)
		batch->addresses[count++] = strtoull(line, NULL, 16);
	return count;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	struct kiln_symbolizer *symbolizer = kiln_symbolizer_create(NULL);
	struct kiln_binary *binary;
	struct kiln_error *error = kiln_symbolizer_open(symbolizer, argv[1], &binary);
	if (error) {
		fprintf(stderr, "%s\n", kiln_error_message(error));
		return 1;
	}
	static struct batch batch;
	for (size_t count; (count = read_addresses(&batch));) {
		kiln_binary_visit_frames(binary, batch.addresses, count, keep, &batch);
		for (size_t i = 0; i < count; i++)
			printf("%s %s:%u (of %zu frames)\n", batch.innermost[i].function,
			       batch.innermost[i].file, batch.innermost[i].line, batch.depths[i]);
	}
	kiln_symbolizer_destroy(symbolizer);
	return 0;
}
