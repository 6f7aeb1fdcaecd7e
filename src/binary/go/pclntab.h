/* Go's own table of functions, .gopclntab, which stripping leaves: Go 1.18 and later. */
#pragma once

#include "binary/binary.h"

enum { GO_TOP_FRAME = 1, GO_WRITES_STACK_POINTER = 2 };

struct go_frame {
	const char *name;
	uint64_t entry;
	int32_t sp_delta; /* how far the stack pointer is below where it was on entry */
	uint8_t flags;
};

/* False unless `address` is in a Go function. */
bool binary_go_frame(struct binary *binary, uint64_t address, struct go_frame *frame);

struct go_place {
	const char *function, *file; /* the file may be NULL */
	uint32_t line;
	uint32_t start_line; /* of the function; 0 before Go 1.20 */
};

enum { GO_MAX_PLACES = 128 };

/* Fills in the inline frames at `address`, innermost first, and returns how many there are. */
size_t go_find_places(struct binary *binary, uint64_t address,
		      struct go_place places[GO_MAX_PLACES], uint64_t *entry);

/* The functions in address order. False past the last. */
bool go_function_at(struct binary *binary, size_t index, const char **name, uint64_t *entry,
		    uint64_t *end);
