#include "binary/elf_file.h"

const struct binary_header *binary_header(const struct binary *binary)
{
	return &binary->header;
}

const struct segment *binary_segments(const struct binary *binary, size_t *count)
{
	*count = binary->segments.count;
	return binary->segments.items;
}

bool binary_mapping_bias(const struct binary *binary, uint64_t start, uint64_t size,
			 uint64_t file_offset, uint64_t *bias)
{
	/*
	 * lld packs segments, so a page of the file may be in several. Code beats data, and then
	 * the segment that has most bytes in the mapping wins.
	 */
	const struct segment *best = NULL;
	uint64_t best_score = 0;
	vec_for_each (segment, &binary->segments) {
		uint64_t low = MAX(file_offset, segment->file_offset),
			 high = MIN(file_offset + size, segment->file_offset + segment->file_size);
		if (segment->type != PT_LOAD || low >= high)
			continue;
		uint64_t score = (high - low) | (uint64_t)!!(segment->flags & PF_X) << 63;
		if (score > best_score) {
			best = segment;
			best_score = score;
		}
	}
	if (best)
		*bias = start - file_offset - (best->address - best->file_offset);
	return best;
}

bool binary_offset_to_address(const struct binary *binary, uint64_t file_offset, uint64_t *address)
{
	vec_for_each (segment, &binary->segments) {
		if (segment->type == PT_LOAD &&
		    file_offset - segment->file_offset < segment->file_size) {
			*address = file_offset - segment->file_offset + segment->address;
			return true;
		}
	}
	return false;
}

struct bytes binary_bytes_at(struct binary *binary, uint64_t address)
{
	if (binary->header.debug_only)
		return (struct bytes){0};
	vec_for_each (segment, &binary->segments) {
		uint64_t into = address - segment->address;
		if (segment->type == PT_LOAD && into < segment->file_size)
			return bytes_slice(binary->image.bytes, segment->file_offset + into,
					   segment->file_size - into);
	}
	if (binary->header.type != ET_REL)
		return (struct bytes){0};
	vec_for_each (section, &binary->sections) {
		uint64_t into = address - section->address;
		if ((section->flags & SHF_ALLOC) && into < section->stored.size)
			return bytes_slice(section->stored, into, section->stored.size - into);
	}
	return (struct bytes){0};
}

struct section binary_section(struct binary *binary, const char *name)
{
	struct elf_section *section = elf_find_section(binary, name, NULL);
	return (struct section){elf_section_contents(binary, section),
				section ? section->address : 0};
}

struct section binary_debug_section(struct binary *binary, const char *name)
{
	struct section section = binary_section(binary, name);
	struct binary *debug = section.bytes.size ? NULL : binary_debug_file(binary);
	return debug ? binary_section(debug, name) : section;
}

void *binary_part(struct binary *binary, enum binary_part part, void *(*create)(struct binary *),
		  void (*destroy)(void *))
{
	if (once_enter(&binary->parts[part].made)) {
		binary->parts[part].value = create(binary);
		binary->parts[part].destroy = destroy;
		once_leave(&binary->parts[part].made);
	}
	return binary->parts[part].value;
}
