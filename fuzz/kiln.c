/* Random changes never get past the checksums of a .kiln file, so the input is wrapped as a chunk.
 */
#include "formats/kiln/kiln_file.h"
#include "formats/kiln/schema.h"
#include "fuzz/targets.h"

#include <xxhash.h>
#include <zstd.h>

void fuzz_kiln(struct bytes input)
{
	if (kiln_file_matches(input)) {
		fuzz_profile(input);
		return;
	}
	struct __attribute__((packed)) wrapping {
		char magic[MAGIC_SIZE];
		uint32_t version, packed_size, size;
		uint64_t checksum;
		uint32_t header_checksum;
		uint8_t packed[];
	};
	size_t room = ZSTD_compressBound(input.size);
	g_autofree struct wrapping *file = g_malloc(sizeof *file + room);
	size_t size = ZSTD_compress(file->packed, room, input.data, input.size, 1);
	*file = (struct wrapping){KILN_FILE_MAGIC, GUINT32_TO_LE(KILN_FILE_VERSION),
				  GUINT32_TO_LE(size), GUINT32_TO_LE(input.size),
				  GUINT64_TO_LE(XXH3_64bits(file->packed, size))};
	file->header_checksum =
		GUINT32_TO_LE(XXH3_64bits((char *)file + FILE_HEADER_SIZE, CHUNK_HEADER_SIZE - 4));
	fuzz_profile((struct bytes){(const uint8_t *)file, sizeof *file + size});
}
