/*
 * Reads the formats that came before pprof's protocol buffer, which gperftools and jemalloc still
 * write, as Go does when asked for text.
 */
#pragma once

#include "formats/import.h"
#include "formats/lines.h"

/* The binary CPU profile. */
bool pprof_legacy_cpu_matches(struct bytes head);
MUST_USE struct kiln_error *pprof_legacy_cpu_read(struct import *import);

/* Heap, lock, thread and goroutine profiles, by their first line. */
bool pprof_legacy_line_matches(struct text line);
MUST_USE struct kiln_error *pprof_legacy_text_read(struct import *import);
