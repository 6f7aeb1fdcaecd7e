/* Joins a function's machine code with a profile's samples. */
#pragma once

#include "binary/store.h"
#include "model/annotation.h"
#include "model/profile.h"

/*
 * `samples` are indexes of samples of one event, and `function` is a whole name as the profile has
 * it. Fails if none of its code is at hand with the build ID that ran.
 */
MUST_USE struct kiln_error *annotation_create(const struct profile *profile,
					      struct binary_store *store, const uint32_t *samples,
					      size_t count, const char *function,
					      struct annotation **annotation);
