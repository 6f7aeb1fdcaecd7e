/* Kiln's own file format, which docs/file-format.md describes. */
#pragma once

#include "base/error.h"
#include "base/output.h"
#include "model/profile.h"

bool kiln_file_matches(struct bytes bytes);

/* Reads into an empty profile. A file that stops early opens, with info.cut_short set. */
MUST_USE struct kiln_error *kiln_file_read(struct bytes bytes, struct profile *profile);

/* The same for a file that had `stored_size` bytes before it was decompressed. */
MUST_USE struct kiln_error *kiln_file_read_unpacked(struct bytes bytes, uint64_t stored_size,
						    struct profile *profile);

/* Writes a whole profile. */
MUST_USE struct kiln_error *kiln_file_write(const struct profile *profile, struct output *output);

/* Writes a profile while it grows. */
struct kiln_writer;

/* Checks that `path` can be written, but leaves what is there until kiln_writer_publish. */
MUST_USE struct kiln_error *kiln_writer_create(const char *path, struct kiln_writer **writer);

/* Call once recording has started: moves an existing file to FILE.old and takes its place. */
MUST_USE struct kiln_error *kiln_writer_publish(struct kiln_writer *writer);

/* Writes what the profile has gained or changed, then empties its samples. */
MUST_USE struct kiln_error *kiln_writer_flush(struct kiln_writer *writer, struct profile *profile);

/* Flushes and marks the file as whole. */
MUST_USE struct kiln_error *kiln_writer_finish(struct kiln_writer *writer, struct profile *profile);

/* Bytes written. */
uint64_t kiln_writer_size(const struct kiln_writer *writer);

/* Removes the file if it was never published. Accepts NULL. */
void kiln_writer_destroy(struct kiln_writer *writer);
