#include "api/handles.h"
#include "model/address_space.h"

#include <elf.h>
#include <sys/mman.h>

struct kiln_maps {
	struct profile *modules; /* only its table of modules is used */
	struct address_space space;
};

static const uint8_t module_kinds[] = {
	[KILN_MAP_USER] = MODULE_FILE,
	[KILN_MAP_KERNEL] = MODULE_KERNEL,
	[KILN_MAP_KERNEL_MODULE] = MODULE_KERNEL_MODULE,
	[KILN_MAP_KERNEL_GENERATED] = MODULE_BPF,
};

struct kiln_maps *kiln_maps_create(void)
{
	struct kiln_maps *maps = g_new0(struct kiln_maps, 1);
	maps->modules = profile_create();
	return maps;
}

static uint32_t add_module(struct kiln_maps *maps, const char *path, uint8_t kind,
			   struct build_id id)
{
	return profile_intern_module(
		maps->modules, (struct module){.path = profile_intern_string(maps->modules, path),
					       .kind = kind,
					       .build_id = id});
}

struct kiln_maps *kiln_maps_clone(const struct kiln_maps *maps)
{
	struct kiln_maps *clone = kiln_maps_create();
	for (size_t i = 1; i < maps->modules->modules.count; i++) {
		const struct module *module = &maps->modules->modules.items[i];
		add_module(clone, profile_string(maps->modules, module->path), module->kind,
			   module->build_id);
	}
	clone->space = address_space_clone(&maps->space);
	return clone;
}

void kiln_maps_destroy(struct kiln_maps *maps)
{
	if (!maps)
		return;
	address_space_deinit(&maps->space);
	profile_destroy(maps->modules);
	g_free(maps);
}

void kiln_maps_insert(struct kiln_maps *maps, const struct kiln_map *map)
{
	uint8_t kind = module_kinds[map->kind < G_N_ELEMENTS(module_kinds) ? map->kind : 0];
	struct mapping mapping = {
		map->start, map->end, map->file_offset, .protection = map->protection,
		.module = add_module(maps, map->path, kind, build_id_from_text(map->build_id))};
	address_space_insert(&maps->space, &mapping);
}

void kiln_maps_remove(struct kiln_maps *maps, uint64_t start, uint64_t end)
{
	address_space_remove(&maps->space, start, end);
}

static const struct module *module_of(const struct kiln_maps *maps, const struct mapping *mapping)
{
	return &maps->modules->modules.items[mapping->module];
}

static bool describe(const struct kiln_maps *maps, const struct mapping *mapping,
		     struct kiln_map *map)
{
	if (!mapping)
		return false;
	const struct module *module = module_of(maps, mapping);
	*map = (struct kiln_map){mapping->start, mapping->end, mapping->file_offset,
				 profile_string(maps->modules, module->path),
				 .protection = mapping->protection};
	build_id_to_text(&module->build_id, map->build_id);
	while (module_kinds[map->kind] != module->kind)
		map->kind++;
	return true;
}

bool kiln_maps_find(const struct kiln_maps *maps, uint64_t address, struct kiln_map *map)
{
	return describe(maps, address_space_find(&maps->space, address), map);
}

bool kiln_maps_find_name(const struct kiln_maps *maps, const char *name, struct kiln_map *map)
{
	return describe(maps, address_space_find_name(&maps->space, maps->modules, name), map);
}

bool kiln_maps_next(const struct kiln_maps *maps, uint64_t address, struct kiln_map *map)
{
	return describe(maps, address_space_next(&maps->space, address), map);
}

#define for_each_mapping(mapping, maps) \
	for (const struct mapping *mapping = address_space_next(&(maps)->space, 0); mapping; \
	     mapping = address_space_next(&(maps)->space, mapping->end))

/* The binary whose code this is, or NULL. A map that states no protection may be code. */
static struct binary *code_of(const struct kiln_maps *maps, struct kiln_symbolizer *symbolizer,
			      const struct mapping *mapping, uint64_t *bias)
{
	if (!mapping || (mapping->protection && !(mapping->protection & PROT_EXEC)))
		return NULL;
	const struct module *module = module_of(maps, mapping);
	const char *path = profile_string(maps->modules, module->path);
	if (module_in_kernel(module)) {
		g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&symbolizer->lock);
		struct kernel_file file = kernel_files_find(&symbolizer->kernel_files, path, path,
							    &module->build_id, KERNEL_SEARCH_DEBUG);
		*bias = mapping->start - mapping->file_offset - file.base;
		return file.binary;
	}
	struct binary *binary =
		*path == '/' || module->build_id.size
			? binary_store_find(symbolizer->store, path, &module->build_id)
			: NULL;
	return binary && binary_mapping_bias(binary, mapping->start, mapping->end - mapping->start,
					     mapping->file_offset, bias)
		       ? binary
		       : NULL;
}

static bool binary_loads_address(const struct binary *binary, uint64_t address)
{
	size_t count;
	for (const struct segment *segment = binary_segments(binary, &count); count--; segment++)
		if (segment->type == PT_LOAD && address - segment->address < segment->memory_size)
			return true;
	return false;
}

struct kiln_binary *kiln_maps_binary_at(const struct kiln_maps *maps,
					struct kiln_symbolizer *symbolizer, uint64_t address,
					uint64_t *binary_address)
{
	uint64_t bias = 0;
	const struct mapping *holder = address_space_find(&maps->space, address);
	struct binary *binary = holder && (holder->protection & PROT_EXEC)
					? code_of(maps, symbolizer, holder, &bias)
					: NULL;
	/* Data belongs to the binary that was loaded over it, even where no file backs it. */
	if (holder && !(holder->protection & PROT_EXEC)) {
		for_each_mapping (mapping, maps) {
			binary = code_of(maps, symbolizer, mapping, &bias);
			if (binary && binary_loads_address(binary, address - bias))
				break;
			binary = NULL;
		}
	}
	*binary_address = address - bias;
	return binary ? symbolizer_handle(symbolizer, binary) : NULL;
}

bool kiln_maps_symbol_at(const struct kiln_maps *maps, struct kiln_symbolizer *symbolizer,
			 uint64_t address, struct kiln_symbol *symbol)
{
	const struct mapping *mapping = address_space_find(&maps->space, address);
	if (mapping && module_in_kernel(module_of(maps, mapping))) {
		const struct kernel_symbol *found =
			kallsyms_find(symbolizer_kallsyms(symbolizer), address);
		if (!found || found->address < mapping->start)
			return false;
		*symbol = public_kernel_symbol(found);
		return true;
	}
	uint64_t own;
	struct kiln_binary *binary = kiln_maps_binary_at(maps, symbolizer, address, &own);
	if (!binary || !kiln_binary_symbol_at(binary, own, symbol))
		return false;
	symbol->address += address - own;
	return true;
}

bool kiln_maps_find_symbol(const struct kiln_maps *maps, struct kiln_symbolizer *symbolizer,
			   const char *name, struct kiln_symbol *symbol)
{
	bool has_kernel = false;
	for_each_mapping (mapping, maps) {
		bool in_kernel = module_in_kernel(module_of(maps, mapping));
		has_kernel |= in_kernel;
		uint64_t bias;
		struct binary *binary =
			in_kernel ? NULL : code_of(maps, symbolizer, mapping, &bias);
		if (binary &&
		    kiln_binary_find_symbol(symbolizer_handle(symbolizer, binary), name, symbol)) {
			symbol->address += bias;
			return true;
		}
	}
	const struct kernel_symbol *found =
		has_kernel ? kallsyms_find_name(symbolizer_kallsyms(symbolizer), name, NULL) : NULL;
	if (found)
		*symbol = public_kernel_symbol(found);
	return found;
}
