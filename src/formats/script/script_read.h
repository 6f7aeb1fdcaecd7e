/* Reads the text of `perf script`, with any choice of fields, and of simpleperf's report_sample. */
#pragma once

#include "formats/import.h"
#include "formats/lines.h"

bool script_line_matches(struct text line);

MUST_USE struct kiln_error *script_read(struct import *import);
