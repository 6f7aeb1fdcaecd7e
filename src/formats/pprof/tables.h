/* The tables of a pprof message. A row is turned into the profile's when it is first used. */
#pragma once

#include "model/profile.h"

struct pprof_table {
	VEC(struct bytes) rows;
	struct id_map by_id; /* only of rows whose id is not their position plus one */
	uint32_t *converted; /* for each row, its id in the profile plus one, or 0 */
};

/* Set `profile`; the rest starts as zero. */
struct pprof_tables {
	struct profile *profile;
	struct pprof_table strings, mappings, locations, functions;
	VEC(struct bytes) lines;
	const char *fault; /* what was wrong with a reference, once one was */
};

/* Takes a field of the profile message if it is a row of one of the tables. */
void pprof_tables_add(struct pprof_tables *tables, uint64_t field, struct bytes row);
void pprof_tables_deinit(struct pprof_tables *tables);

/* Once all rows are in, these give ids in the profile. */
uint32_t pprof_tables_string(struct pprof_tables *tables, uint64_t index);
uint32_t pprof_tables_location(struct pprof_tables *tables, uint64_t id);

/* The name of the first mapping, which is the program's, as a string of the profile; or 0. */
uint32_t pprof_tables_program(struct pprof_tables *tables);

bool pprof_tables_are_too_large(const struct pprof_tables *tables);
