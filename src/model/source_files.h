/*
 * The text of source files that debug info names. Those paths are untrusted, so only regular files
 * of text, up to MAX_SOURCE_SIZE, are read.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { MAX_SOURCE_SIZE = 64 << 20 };

struct source_file {
	const char *path;    /* after remapping */
	const char *problem; /* why there is no text, or NULL */
	const char **lines;  /* from line 1, without line ends or a byte-order mark */
	size_t line_count;
	bool is_newer; /* than the binary, so lines may have moved */
};

struct source_files;

struct source_files *source_files_create(void);
void source_files_destroy(struct source_files *files);
typedef struct source_files SourceFiles;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SourceFiles, source_files_destroy)

/*
 * `rule` is "FROM=TO": a path under the folder FROM is looked for under TO. An empty FROM stands
 * for relative paths. The first rule that gives an existing file wins.
 */
MUST_USE struct kiln_error *source_files_add_rule(struct source_files *files, const char *rule);

/*
 * Never NULL, and owned by `files`. `binary_time` is when the binary was made, or failing that when
 * it was recorded, in seconds since 1970; 0 if unknown.
 */
const struct source_file *source_files_get(struct source_files *files, const char *path,
					   int64_t binary_time);

/* NULL if there is no such line. */
static inline const char *source_file_line(const struct source_file *file, uint32_t line)
{
	return line >= 1 && line <= file->line_count ? file->lines[line - 1] : NULL;
}
