/* Fills in a profile's symbols. */
#pragma once

#include "binary/store.h"
#include "model/profile.h"

/*
 * Resolves, in parallel, each location that has no frame, and sets the status of its module. With
 * `update` it also retries those that have only a placeholder, or a name without a line. It leaves
 * the rest for profile_name_unresolved. Returns how many locations it changed.
 */
size_t symbolize_profile(struct profile *profile, struct binary_store *store, bool update);
