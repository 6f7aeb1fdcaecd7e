/* Decompresses sections and whole ELF files in memory. */
#pragma once

#include "base/image.h"

enum compression {
	COMPRESSION_NONE,
	COMPRESSION_ZLIB,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,
	COMPRESSION_XZ,
};

/* By the first bytes of a file. */
enum compression compression_of_file(struct bytes file);

/* Fails unless `packed` gives exactly `size` bytes. */
bool decompress_exactly(enum compression method, struct bytes packed, uint64_t size,
			struct image *image);

/* For a file of unknown size, up to `most`. */
bool decompress_file(struct bytes packed, uint64_t most, struct image *image);
