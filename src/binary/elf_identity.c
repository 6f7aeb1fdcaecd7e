/* A binary's build ID, and noticing that its file has been written over. */
#include "base/build_id_note.h"
#include "binary/elf_file.h"

#include <xxhash.h>

enum { HEADERS_HASHED = 4096, CONTENT_HASHED = 64 << 20, NOTES_READ = 16 << 10 };

static struct build_id noted_build_id(const struct binary *binary)
{
	struct build_id id = {0};
	vec_for_each (section, &binary->sections)
		if (!id.size && section->type == SHT_NOTE)
			id = build_id_from_notes(section->stored, section->alignment,
						 binary->header.swap);
	vec_for_each (segment, &binary->segments)
		if (!id.size && segment->type == PT_NOTE)
			id = build_id_from_notes(bytes_slice(binary->image.bytes,
							     segment->file_offset,
							     MIN(segment->file_size, NOTES_READ)),
						 segment->alignment, binary->header.swap);
	/* A tool that reserves the note and never fills it in leaves zeros. */
	return memcmp(id.bytes, (uint8_t[BUILD_ID_MAX]){0}, BUILD_ID_MAX) ? id
									  : (struct build_id){0};
}

static void add_to_hash(void *context, struct bytes piece)
{
	XXH128_hash_t *hash = context;
	*hash = XXH3_128bits_withSeed(piece.data, piece.size, hash->low64 ^ hash->high64);
}

/* Covers all that is loaded, and names and lines too unless the file is very large. */
static struct build_id content_build_id(const struct binary *binary)
{
	uint64_t size = CONTENT_HASHED;
	vec_for_each (segment, &binary->segments)
		if (segment->type == PT_LOAD)
			size = MAX(size, segment->file_offset + segment->file_size);
	XXH128_hash_t hash = {0};
	image_stream(&binary->image, size, add_to_hash, &hash);
	add_to_hash(&hash, binary->section_table);
	XXH128_canonical_t canonical;
	XXH128_canonicalFromHash(&canonical, hash);
	struct build_id id =
		build_id_from_bytes((struct bytes){canonical.digest, sizeof canonical});
	id.from_content = true;
	return id;
}

static struct build_id current_build_id(const struct binary *binary)
{
	struct build_id id = noted_build_id(binary);
	return id.size ? id : content_build_id(binary);
}

/* Stripping a file in place keeps its build ID but moves its sections. */
static uint64_t fingerprint(const struct binary *binary)
{
	struct bytes file = binary->image.bytes;
	return XXH3_64bits_withSeed(binary->section_table.data, binary->section_table.size,
				    XXH3_64bits(file.data, MIN(file.size, HEADERS_HASHED)));
}

void elf_identify(struct binary *binary)
{
	binary->header.build_id = current_build_id(binary);
	binary->fingerprint = fingerprint(binary);
}

static bool is_intact(const struct binary *binary)
{
	if (!binary->image.guard)
		return true;
	struct stat status;
	if (binary->header.build_id.from_content && stat(binary->header.path, &status) == 0) {
		/* Spares hashing the content again. */
		struct file_version now = file_version(&status);
		if (memcmp(&now, &binary->version, sizeof now) == 0)
			return !image_was_cut(&binary->image);
	}
	struct build_id id = current_build_id(binary);
	return build_id_equal(&id, &binary->header.build_id) &&
	       fingerprint(binary) == binary->fingerprint && !image_was_cut(&binary->image);
}

void elf_depend_on(struct binary *binary, const struct binary *file)
{
	struct dependency *added = g_new(struct dependency, 1);
	*added = (struct dependency){file, binary->dependencies};
	while (!atomic_compare_exchange_weak(&binary->dependencies, &added->next, added))
		;
}

bool binary_is_intact(const struct binary *binary)
{
	for (const struct dependency *at = binary->dependencies; at; at = at->next)
		if (!is_intact(at->file))
			return false;
	return is_intact(binary);
}
