/* The layout of a .kiln file, shared by its reader and its writer. */
#pragma once

#include "model/profile.h"

#define KILN_FILE_MAGIC "KILNPROF"

enum {
	KILN_FILE_VERSION = 1,
	MAGIC_SIZE = sizeof KILN_FILE_MAGIC - 1,
	FILE_HEADER_SIZE = MAGIC_SIZE + 4,
	CHUNK_HEADER_SIZE = 20,
	MAX_CHUNK_SIZE = 256 << 20, /* before and after compression */
	MAX_COLUMNS = 16,
	PREDEFINED_STRINGS = 3,
};

/* The values are stored in files. Tables refer only to themselves and to those before them. */
enum table_tag {
	TABLE_END,
	TABLE_STRINGS,
	TABLE_LABELS,
	TABLE_EVENTS,
	TABLE_MODULES,
	TABLE_FUNCTIONS,
	TABLE_FRAMES,
	TABLE_LOCATIONS,
	TABLE_SYMBOLS,
	TABLE_STACKS,
	TABLE_PROCESSES,
	TABLE_THREADS,
	TABLE_MAPPINGS,
	TABLE_NOTES,
	TABLE_INFO,
	TABLE_SAMPLES,
	TABLE_TAGS,
};

enum column_coding {
	CODING_PLAIN,
	CODING_DELTA,	  /* zigzag difference from the row before */
	CODING_REFERENCE, /* 0 for one past the highest so far, otherwise the id plus 1 */
	CODING_EARLIER,	  /* 0 for none, otherwise how many rows back */
};

/* Where one column of a profile is in memory, and how it is stored. */
struct column {
	char *first;
	size_t stride;
	uint8_t size;
	enum column_coding coding;
	uint64_t limit; /* if not 0, the highest value plus 1 */
};

struct table_view {
	const char *name;
	char *rows; /* NULL for strings and samples, which are not arrays of rows */
	size_t row_size, count;
	size_t predefined; /* rows that every profile starts with, which are not stored */
	bool changes;	   /* a row may change after it is added */
	struct column columns[MAX_COLUMNS];
	size_t column_count;
};

/* Of the samples' columns, the count and then the two for a data address may be left out. */
enum { SAMPLE_COLUMNS = 7, SAMPLE_COLUMNS_WITH_COUNTS = 8, SAMPLE_COLUMNS_WITH_DATA = 10 };

/* With `at_least` above the table's count, first adds zeroed rows. Not for strings or samples. */
struct table_view table_view(struct profile *profile, enum table_tag tag, size_t at_least);

struct table_view samples_view(struct profile *profile);

static inline uint64_t column_get(const struct column *column, size_t row)
{
	const char *at = column->first + row * column->stride;
	uint64_t wide;
	switch (column->size) {
	case 1:
		return *(const uint8_t *)at;
	case 2:
		return *(const uint16_t *)at;
	case 4:
		return *(const uint32_t *)at;
	default:
		memcpy(&wide, at, sizeof wide);
		return wide;
	}
}

static inline void column_set(const struct column *column, size_t row, uint64_t value)
{
	char *at = column->first + row * column->stride;
	switch (column->size) {
	case 1:
		*(uint8_t *)at = (uint8_t)value;
		break;
	case 2:
		*(uint16_t *)at = (uint16_t)value;
		break;
	case 4:
		*(uint32_t *)at = (uint32_t)value;
		break;
	default:
		memcpy(at, &value, sizeof value);
	}
}
