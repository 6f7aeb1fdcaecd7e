/*
 * A folder of files in order of arrival, bounded in size by dropping the oldest. It holds uploads
 * that wait, or an agent's rotating profiles. Files that it did not name are left alone. One
 * process holds it at a time; its calls may come from several threads.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct spool;

/* Makes the folder, private, if it is missing. Files are named kiln-TIME`suffix`. */
MUST_USE struct kiln_error *spool_open(const char *folder, const char *suffix, uint64_t limit,
				       struct spool **spool);
void spool_close(struct spool *spool);

/* The file is on disk on return. Adds the number of files that had to go to `*dropped`. */
MUST_USE struct kiln_error *spool_add(struct spool *spool, struct bytes content, size_t *dropped);

/* The path of the oldest file, to be freed with g_free, or NULL. */
char *spool_oldest(struct spool *spool);

/* Removes what spool_oldest gave, unless it was dropped meanwhile. */
void spool_remove(struct spool *spool, const char *path);

size_t spool_count(struct spool *spool);
