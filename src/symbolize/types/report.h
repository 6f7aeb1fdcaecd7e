/* Attributes a profile's samples to types, fields and global variables. */
#pragma once

#include "binary/store.h"
#include "model/profile.h"
#include "model/type_report.h"

/* `samples` are indexes of samples of one event. Fails only if instructions cannot be decoded. */
MUST_USE struct kiln_error *type_report_create(const struct profile *profile,
					       struct binary_store *store, const uint32_t *samples,
					       size_t count, struct type_report **report);
