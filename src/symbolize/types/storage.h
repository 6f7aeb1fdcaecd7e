/* Where a variable is: DWARF's location lists, and the expressions that are simple enough to use.
 */
#pragma once

#include "binary/dwarf/dwarf.h"

enum storage_kind {
	STORAGE_UNKNOWN,
	STORAGE_REGISTER, /* its value is the register's plus `offset` */
	STORAGE_ENTRY,	  /* the same, with the value that the register had on entry */
	STORAGE_MEMORY,	  /* it is at the register's value plus `offset` */
	STORAGE_FRAME,	  /* it is at the function's frame base plus `offset` */
	STORAGE_CFA,	  /* it is at the canonical frame address plus `offset` */
	STORAGE_STATIC,	  /* it is at the address `offset` */
	STORAGE_THREAD,	  /* it is at `offset` in the thread-local block */
};

struct storage {
	int64_t offset;
	uint32_t piece_offset, piece_size; /* the part of the variable; size 0 is all of it */
	uint8_t kind;			   /* enum storage_kind */
	uint8_t number;			   /* of the register */
};

struct storage_reader {
	struct dwarf_unit *unit;
	struct cursor cursor;
	uint32_t piece_offset;
};

static inline struct storage_reader storage_reader(struct dwarf_unit *unit, struct bytes expression)
{
	return (struct storage_reader){unit, cursor_over(expression, unit->swap)};
}

/* The next piece. An operation that it cannot skip ends the expression. */
bool storage_next(struct storage_reader *reader, struct storage *storage);

struct location_list {
	struct dwarf_unit *unit;
	struct cursor cursor;
	uint64_t base;
};

static inline struct location_list location_list(struct dwarf_value value)
{
	return (struct location_list){value.unit, dwarf_location_list(value),
				      value.unit->base_address};
}

bool location_list_next(struct location_list *list, uint64_t *low, uint64_t *high,
			struct bytes *expression);
