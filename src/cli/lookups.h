/* Binds the interactive views to the binaries and source files at hand. */
#pragma once

#include "binary/store.h"
#include "views/lookups.h"

/* Borrows both. `sources` may be NULL. */
struct view_lookups lookups_from_store(struct binary_store *store, struct source_files *sources);
