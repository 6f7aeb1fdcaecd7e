/* symbolize BINARY: prints the inline frames of each hexadecimal address on standard input. */
#include <kiln/kiln.h>

#include <stdio.h>
#include <stdlib.h>

enum { MAX_FRAMES = 256 };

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
	kiln_binary_prepare(binary);
	for (char line[64]; fgets(line, sizeof line, stdin);) {
		struct kiln_frame frames[MAX_FRAMES];
		size_t count =
			kiln_binary_frames(binary, strtoull(line, NULL, 16), frames, MAX_FRAMES);
		for (size_t i = 0; i < count && i < MAX_FRAMES; i++)
			printf("%s %s:%u\n", frames[i].function, frames[i].file, frames[i].line);
		putchar('\n');
	}
	kiln_symbolizer_destroy(symbolizer);
	return 0;
}
