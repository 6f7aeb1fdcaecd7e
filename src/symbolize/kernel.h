/* Symbols of the kernel, its modules and the code that it generates. */
#pragma once

#include "binary/store.h"
#include "model/profile.h"

/*
 * Does what symbolize_profile does, for all modules that are module_in_kernel, on the calling
 * thread. It costs nothing if none of their locations needs a name.
 */
size_t symbolize_kernel(struct profile *profile, struct binary_store *store, bool update);
