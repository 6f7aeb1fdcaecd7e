#include "system/process_image.h"

#include "base/cleanup.h"
#include "system/process_maps.h"
#include "system/process_memory.h"

#include <elf.h>
#include <sys/mman.h>

enum { MAX_IMAGE_SIZE = 1 << 30, MAX_DYNAMIC_ENTRIES = 4096, PIECE_SIZE = 4096 };

#define READ_AT(fd, item, offset) \
	(pread(fd, item, sizeof *(item), (off_t)(offset)) == sizeof *(item))
#define WRITE_AT(fd, item, offset) \
	(pwrite(fd, item, sizeof *(item), (off_t)(offset)) == sizeof *(item))

static bool copy_map(pid_t pid, const struct process_map *map, int image)
{
	uint64_t size = map->end - map->start;
	if (map->file_offset > MAX_IMAGE_SIZE || size > MAX_IMAGE_SIZE - map->file_offset)
		return false;
	char piece[PIECE_SIZE];
	for (uint64_t at = 0; at < size; at += sizeof piece) {
		/* Pages past the end of the file cannot be read. */
		if (!process_memory_read(pid, map->start + at, piece, sizeof piece))
			return at > 0;
		if (!WRITE_AT(image, &piece, map->file_offset + at))
			return false;
	}
	return true;
}

/* glibc's loader adds the load address to the pointers in the dynamic segment. */
static bool undo_relocation(int image, const Elf64_Phdr *dynamic, uint64_t bias)
{
	Elf64_Dyn entry;
	for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES; i++) {
		uint64_t offset = dynamic->p_offset + i * sizeof entry;
		if (!READ_AT(image, &entry, offset) || entry.d_tag == DT_NULL)
			break;
		if (entry.d_un.d_ptr - bias >= MAX_IMAGE_SIZE)
			continue;
		entry.d_un.d_ptr -= bias;
		if (!WRITE_AT(image, &entry, offset))
			return false;
	}
	return true;
}

static bool repair(int image, uint64_t start)
{
	Elf64_Ehdr header;
	if (!READ_AT(image, &header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64)
		return false;
	Elf64_Phdr segment;
	for (size_t i = 0; header.e_type == ET_DYN && i < header.e_phnum; i++)
		if (!READ_AT(image, &segment, header.e_phoff + i * sizeof segment) ||
		    (segment.p_type == PT_DYNAMIC && !undo_relocation(image, &segment, start)))
			return false;
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	return WRITE_AT(image, &header, 0);
}

int process_image_open(pid_t pid, uint64_t address)
{
	CLEANUP(process_maps_deinit) struct process_maps maps = {0};
	kiln_error_free(process_maps_read(pid, &maps));
	const struct process_map *code = NULL;
	vec_for_each (map, &maps.maps)
		if (map->start <= address && address < map->end && map->inode && !map->shared)
			code = map;
	if (!code)
		return -1;
	/* The loader puts a file's segments next to each other. */
	const struct process_map *first = code, *last = code;
	while (first > maps.maps.items && first[-1].inode == code->inode)
		first--;
	while (last < vec_last(&maps.maps) && last[1].inode == code->inode)
		last++;
	int image = memfd_create("image", MFD_CLOEXEC);
	bool whole = image >= 0 && first->file_offset == 0;
	for (const struct process_map *map = first; whole && map <= last; map++)
		whole = !map->protection || copy_map(pid, map, image);
	if (whole && repair(image, first->start))
		return image;
	close_if_open(&image);
	return -1;
}
