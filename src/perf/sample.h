/* The part of the decoder that reads PERF_RECORD_SAMPLE. */
#pragma once

#include "perf/record.h"

/* `fields` start after the record's header. */
enum perf_outcome perf_sample_decode(struct perf_record *record, const struct perf_layout *layout,
				     int sp_register, struct bytes fields);

void perf_sample_decode_user_chain(struct perf_record *record, struct cursor *body);
