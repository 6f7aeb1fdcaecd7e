/* The heat of fields while it is added up, and the steps from there to a report. */
#pragma once

#include "base/string_table.h"
#include "model/type_report.h"
#include "symbolize/types/function.h"

/* A type or, below it, a member that was sampled or holds one that was. */
struct tally_node {
	uint32_t parent;    /* or ID_NONE */
	uint32_t member;    /* its position in the parent's type */
	uint64_t signature; /* of a type; otherwise 0 */

	struct data_type *type;
	struct type_table *table;
	const char *module;
	uint32_t root;
	struct heat heat; /* of a member, its own; of a type, all that is below it too */
	uint32_t result;  /* its row, or its place among the report's types */
	uint32_t first_site, site_count;
};

struct tally_site {
	uint32_t node;
	uint32_t function, file; /* in `strings` */
	uint32_t line;

	struct heat heat;
	uint32_t id, result;
};

struct tally_global {
	const struct global *global;

	struct type_table *table;
	const char *module;
	struct heat heat;
	uint32_t result;
};

/* One thread's stores to one field of data that others can see. */
struct tally_writer {
	uint32_t node, process;
	int32_t tid;

	uint32_t root;
	uint64_t samples;
};

/* Rows are interned by the members before their blank line. */
struct tally {
	VEC(struct tally_node) nodes;
	VEC(struct tally_site) sites;
	VEC(struct tally_global) globals;
	VEC(struct tally_writer) writers;
	struct {
		struct intern_index nodes, sites, globals, writers;
	} index;
	struct string_table strings;
};

/* The node at the end of `path`. */
uint32_t tally_node(struct tally *tally, struct type_table *table, const char *module,
		    const struct field_path *path);

/* Fills in the report's types and globals, and each `result`. It reorders `sites` and `writers`. */
void tally_finish(struct tally *tally, struct type_report *report);
void tally_deinit(struct tally *tally);

/* `writers` are the type's own, and their `node` is a row. */
void type_add_findings(struct hot_type *type, const struct tally_writer *writers, size_t count,
		       struct arena *arena);

static inline void heat_add(struct heat *heat, const struct heat *more)
{
	heat->samples += more->samples;
	heat->weight += more->weight;
	for (int kind = 0; kind < ACCESS_KINDS; kind++)
		heat->access_weight[kind] += more->access_weight[kind];
}

static inline const char *arena_text(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : "";
}
