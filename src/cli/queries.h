/* What `kiln symbolize` and kiln-addr2line share: reading questions and answering them in order. */
#pragma once

#include "base/error.h"
#include "binary/resolve.h"
#include "binary/symbols.h"

/* One line of input, which is a hexadecimal address, NAME or NAME+OFFSET, and what it means. */
struct query {
	const char *text;
	uint64_t address;
	struct symbol_list *matches;	   /* NULL unless it is a name; `address` is in the first */
	const struct source_frame *frames; /* innermost first */
	const char *symbol;		   /* of code or data, as in the table, or NULL */
	uint32_t frame_count, symbol_offset;
};

/* False for a name that the binary lacks. */
static inline bool query_has_address(const struct query *query)
{
	return !query->matches || query->matches->symbols.count;
}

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
