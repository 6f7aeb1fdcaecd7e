/* The whole way from a file of any format to a profile that views can draw. */
#pragma once

#include "binary/store.h"
#include "model/profile.h"

/* `path` may be "-". Every location of the result has a frame. */
MUST_USE struct kiln_error *session_load(const char *path, struct binary_store *store,
					 struct profile **profile);

/* The same for a file's contents. */
MUST_USE struct kiln_error *session_load_bytes(struct bytes bytes, struct binary_store *store,
					       struct profile **profile);
