/* Downloads from the debuginfod servers in DEBUGINFOD_URLS, through elfutils' client and cache. */
#pragma once

#include "base/build_id.h"
#include "base/reporter.h"

struct debuginfod;

enum debuginfod_kind { DEBUGINFOD_DEBUG_FILE, DEBUGINFOD_EXECUTABLE };

/* NULL, which the functions below accept, if no server is set. */
struct debuginfod *debuginfod_create(struct reporter reporter);
void debuginfod_destroy(struct debuginfod *servers);

/* The path of the file in the cache, to be freed, or NULL. It may be called from any thread. */
char *debuginfod_fetch(struct debuginfod *servers, const struct build_id *id,
		       enum debuginfod_kind kind);
