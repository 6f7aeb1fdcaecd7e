/* What `kiln symbolize` and kiln-addr2line share: reading questions and answering them in order. */
#pragma once

#include "base/error.h"
#include "binary/resolve.h"
#include "binary/symbols.h"

/* One line of input: a hexadecimal address, NAME or NAME+OFFSET. */
struct query {
	const char *text;
	bool understood; /* false for a name that the binary lacks */
	uint64_t address;
	struct symbol_list matches; /* of a name; `address` is in the first */
	struct resolution resolution;
};

struct answerer {
	struct binary *binary;
	uint64_t base; /* added to addresses */
	bool answers_blank_lines;
	/* Called from several threads. */
	void (*answer)(const struct answerer *answerer, const struct query *query, GString *out);
	const void *options;
};

/*
 * Answers the `count` arguments or, if there are none, standard input, on standard output. All
 * that has been read is answered before it waits for more. `*unknown` counts unknown names.
 */
MUST_USE struct kiln_error *queries_answer(const struct answerer *answerer, char **arguments,
					   size_t count, size_t *unknown);
