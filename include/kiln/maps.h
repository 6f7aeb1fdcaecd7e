/* An address space: maps that are sorted and never overlap. */
#ifndef KILN_MAPS_H
#define KILN_MAPS_H

#include <kiln/symbolizer.h>

KILN_BEGIN_DECLARATIONS

struct kiln_maps;

enum kiln_map_kind {
	KILN_MAP_USER, /* a file, or memory without one if `path` does not start with a slash */
	KILN_MAP_KERNEL,
	KILN_MAP_KERNEL_MODULE,
	KILN_MAP_KERNEL_GENERATED, /* such as a BPF program */
};

struct kiln_map {
	uint64_t start, end;
	uint64_t file_offset;
	const char *path;
	char build_id[65];   /* hexadecimal, or "" for whatever file is at `path` */
	uint32_t protection; /* PROT_READ, PROT_WRITE, PROT_EXEC */
	enum kiln_map_kind kind;
};

KILN_API struct kiln_maps *kiln_maps_create(void);

/* An independent copy, as after fork. */
KILN_API struct kiln_maps *kiln_maps_clone(const struct kiln_maps *maps);
KILN_API void kiln_maps_destroy(struct kiln_maps *maps);

/* As with mmap and munmap, what was in the range is cut away, and the rest keeps its offsets. */
KILN_API void kiln_maps_insert(struct kiln_maps *maps, const struct kiln_map *map);
KILN_API void kiln_maps_remove(struct kiln_maps *maps, uint64_t start, uint64_t end);

KILN_API bool kiln_maps_find(const struct kiln_maps *maps, uint64_t address, struct kiln_map *map);

/* The lowest map with this path or last path part. */
KILN_API bool kiln_maps_find_name(const struct kiln_maps *maps, const char *name,
				  struct kiln_map *map);

/* The first map that ends after `address`. Start with 0, and go on with `map->end`. */
KILN_API bool kiln_maps_next(const struct kiln_maps *maps, uint64_t address, struct kiln_map *map);

/* The binary that is mapped at `address`, or NULL, and that address in the binary's own terms. */
KILN_API struct kiln_binary *kiln_maps_binary_at(const struct kiln_maps *maps,
						 struct kiln_symbolizer *symbolizer,
						 uint64_t address, uint64_t *binary_address);

/* These two give addresses of this address space, and know the running kernel's symbols too. */
KILN_API bool kiln_maps_symbol_at(const struct kiln_maps *maps, struct kiln_symbolizer *symbolizer,
				  uint64_t address, struct kiln_symbol *symbol);
KILN_API bool kiln_maps_find_symbol(const struct kiln_maps *maps,
				    struct kiln_symbolizer *symbolizer, const char *name,
				    struct kiln_symbol *symbol);

KILN_END_DECLARATIONS

#endif
