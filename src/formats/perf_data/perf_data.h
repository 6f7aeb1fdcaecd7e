/* Reads perf.data, as perf and simpleperf write it: a file, a pipe's stream or a directory. */
#pragma once

#include "formats/import.h"

bool perf_data_matches(struct bytes head);

MUST_USE struct kiln_error *perf_data_read(struct import *import);
