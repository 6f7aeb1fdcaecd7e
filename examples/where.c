/* where PID NAME: prints where a running process has a function or a variable. */
#include <kiln/kiln.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	struct kiln_symbolizer *symbolizer = kiln_symbolizer_create(NULL);
	struct kiln_maps *maps;
	struct kiln_error *error =
		kiln_process_maps((int32_t)strtol(argv[1], NULL, 10), symbolizer, &maps);
	if (error) {
		fprintf(stderr, "%s\n", kiln_error_message(error));
		return 1;
	}
	struct kiln_symbol symbol;
	struct kiln_map map;
	bool found = kiln_maps_find_symbol(maps, symbolizer, argv[2], &symbol) &&
		     kiln_maps_find(maps, symbol.address, &map);
	if (found)
		printf("0x%" PRIx64 " %s %s\n", symbol.address, map.path, map.build_id);
	kiln_maps_destroy(maps);
	kiln_symbolizer_destroy(symbolizer);
	return found ? 0 : 1;
}
