/*
 * Which data a profile's samples waited for: types, their fields and global variables. It is plain
 * data for views. Strings are never NULL, are untrusted text, and live in `arena` with the arrays.
 */
#pragma once

#include "base/arena.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { CACHE_LINE_SIZE = 64 };

/* An instruction that reads and writes memory counts as a store. */
enum access_kind { ACCESS_LOAD, ACCESS_STORE, ACCESS_ATOMIC, ACCESS_KINDS };

struct heat {
	uint64_t samples, weight;
	uint64_t access_weight[ACCESS_KINDS]; /* adds up to `weight` */
};

/* A source line that touches a field. */
struct field_site {
	const char *function, *file;
	uint32_t line;
	struct heat heat;
};

/*
 * A row of a type's layout. A member that is a struct, or an array of them, is replaced by its own
 * members if any of them was sampled; in an array they have the offsets of the first element.
 */
struct layout_row {
	const char *path; /* "stats.hits"; "" for a hole */
	const char *type_name;
	uint64_t offset, size;
	uint8_t bit_offset, bit_size; /* of a bit-field, from `offset`; otherwise 0 */
	bool is_hole;
	struct heat heat;
	struct field_site *sites; /* heaviest first */
	size_t site_count;
};

/* Two types may have one name. A type that is not a struct, class or union has no rows. */
struct hot_type {
	const char *name;    /* qualified, without a keyword: "sim::Body", "double" */
	const char *keyword; /* "struct", "class", "union" or "" */
	const char *module, *file;
	uint32_t line;
	uint64_t size;
	struct heat heat;
	struct layout_row *rows; /* by offset */
	size_t row_count;
	const char **findings; /* sentences about its layout, such as false sharing */
	size_t finding_count;
};

struct hot_global {
	const char *name, *type_name, *module;
	uint64_t size;
	bool thread_local;
	struct heat heat;
};

/* Why a sample has no type. */
enum miss_reason {
	MISS_NO_ACCESS,
	MISS_STACK,
	MISS_AMBIGUOUS,
	MISS_UNKNOWN_TYPE,
	MISS_NO_DEBUG_INFO,
	MISS_NO_CODE,
	MISS_NOT_RUNNING,
	MISS_REASONS,
};

/* What one sample was attributed to. Each index is UINT32_MAX where there is none. */
struct sample_access {
	uint32_t type, row, site, global; /* `row` is of that type, and `site` of that row */
	uint8_t kind;			  /* enum access_kind */
	uint8_t miss;			  /* enum miss_reason, or MISS_REASONS if it has a type */
};

struct type_report {
	uint64_t samples, weight; /* of all that were looked at */
	struct hot_type *types;	  /* heaviest first */
	size_t type_count;
	struct hot_global *globals; /* heaviest first */
	size_t global_count;
	struct {
		uint64_t samples, weight;
	} missed[MISS_REASONS];
	struct sample_access *accesses; /* one for each sample that was given, in order */
	/* Samples whose field follows both from the instruction and from a data address. */
	uint64_t cross_checked, cross_check_agreed;
	struct arena arena;
};

/* For programs: "no_access". */
const char *miss_reason_key(enum miss_reason reason);

/* For people: "the instruction touches no memory". */
const char *miss_reason_text(enum miss_reason reason);

void type_report_destroy(struct type_report *report);
typedef struct type_report TypeReport;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TypeReport, type_report_destroy)
