/* Streams that decompress another stream. */
#pragma once

#include "formats/stream.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD };

/* By the first four bytes. */
enum compression compression_of(struct bytes head);

/* Borrows `packed`. Members or frames that follow one another are joined. */
MUST_USE struct kiln_error *decompress_open(struct stream *stream, struct stream *packed,
					    enum compression compression);

/* Fails if data has grown more than any profile does. */
MUST_USE struct kiln_error *decompress_check_growth(uint64_t packed_size, uint64_t size);
