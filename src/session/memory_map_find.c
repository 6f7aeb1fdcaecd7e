/* Resolves addresses and names in a memory map. */
#include "base/demangle.h"
#include "binary/resolve.h"
#include "binary/symbols.h"
#include "session/memory_map.h"
#include "system/kernel.h"
#include "system/process_files.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/mman.h>

static const char *shown_name(struct memory_map *map, const char *symbol)
{
	g_autoptr(GString) name = g_string_new(NULL);
	demangle_function(name, NULL, symbol);
	return memory_map_keep(map, name->str);
}

static void describe_by_binary(struct memory_map *map, const struct region *code,
			       struct place *place)
{
	uint64_t address = place->address - code->bias;
	struct symbol symbol;
	if (symbols_find_address(code->binary, SYMBOL_DATA, address, NULL, &symbol) ||
	    symbols_find_address(code->binary, SYMBOL_CODE, address, NULL, &symbol)) {
		place->symbol = shown_name(map, symbol.name);
		place->symbol_offset = address - symbol.address;
		if (symbol.kind == SYMBOL_DATA)
			return;
	}
	struct resolution resolution = {0};
	resolve_address(code->binary, address, &resolution);
	vec_for_each (frame, &resolution.frames)
		if (frame->function && (frame->file || resolution.frames.count > 1))
			vec_push(&place->frames, (struct place_frame){frame->function->name,
								      frame->file, frame->line});
	const struct source_function *outer =
		resolution.frames.count ? vec_last(&resolution.frames)->function : NULL;
	if (!place->symbol && outer && !outer->placeholder) {
		place->symbol = outer->name;
		place->symbol_offset = address - resolution.start;
	}
	vec_deinit(&resolution.frames);
}

/* The name of the function that a location is in, or NULL. */
static const char *outer_name(const struct profile *profile, uint32_t location)
{
	const struct frame *frame = &profile->frames.items[profile->symbols.items[location].frame];
	while (frame->caller)
		frame = &profile->frames.items[frame->caller];
	const struct function *function = &profile->functions.items[frame->function];
	return function->name && !(function->flags & FUNCTION_PLACEHOLDER)
		       ? profile_string(profile, function->name)
		       : NULL;
}

/* A profile knows its sampled addresses, and that each one's function reaches back to its start. */
static void describe_by_profile(const struct profile *profile, const struct region *code,
				struct place *place)
{
	uint64_t offset = place->address - (code->start ? code->bias : 0);
	for (uint32_t i = 0; i < profile->locations.count && !place->frames.count; i++) {
		const struct location *location = &profile->locations.items[i];
		const struct location_symbol *symbol = &profile->symbols.items[i];
		if (location->module != code->module || offset > location->offset ||
		    location->offset - offset > symbol->offset || !outer_name(profile, i))
			continue;
		place->symbol = outer_name(profile, i);
		place->symbol_offset = symbol->offset - (location->offset - offset);
		for (uint32_t id = symbol->frame; id && offset == location->offset;) {
			const struct frame *frame = &profile->frames.items[id];
			uint32_t name = profile->functions.items[frame->function].name;
			if (frame->file)
				vec_push(&place->frames,
					 (struct place_frame){profile_string(profile, name),
							      profile_string(profile, frame->file),
							      frame->line});
			id = frame->caller;
		}
	}
}

/* Empty unless this is the running kernel. */
static const struct kallsyms *kernel_symbols(struct memory_map *map)
{
	if (map->is_kernel && !map->profile && !map->kernel_symbols.text)
		kiln_error_free(kallsyms_read(&map->kernel_symbols));
	return &map->kernel_symbols;
}

static const struct region *region_at(const struct memory_map *map, uint64_t address)
{
	vec_for_each (region, &map->regions)
		if (region->start <= address && address < region->end)
			return region;
	return NULL;
}

/* Whether the rest of the binary is around its code: a runtime may map some code a second time. */
static bool is_loaded_whole(const struct memory_map *map, const struct region *code)
{
	size_t count;
	for (const struct segment *segment = binary_segments(code->binary, &count); count--;
	     segment++) {
		const struct region *first = region_at(map, segment->address + code->bias);
		/* A profile may have only the mappings of code. */
		if (segment->type == PT_LOAD)
			return first ? strcmp(first->path, code->path) == 0 : map->profile != NULL;
	}
	return false;
}

/* The code of the binary that was loaded over `address`, which may be in its data or its bss. */
static const struct region *image_at(const struct memory_map *map, uint64_t address)
{
	const struct region *holder = region_at(map, address);
	if (holder && (holder->protection & PROT_EXEC))
		return holder;
	vec_for_each (region, &map->regions) {
		size_t count = 0;
		const struct segment *segment =
			region->binary ? binary_segments(region->binary, &count) : NULL;
		for (; count--; segment++)
			if (segment->type == PT_LOAD && !(segment->flags & PF_X && !holder) &&
			    address - region->bias - segment->address < segment->memory_size &&
			    is_loaded_whole(map, region))
				return region;
	}
	return NULL;
}

static bool is_in_memory(const struct memory_map *map, const struct region *code,
			 const struct symbol *symbol)
{
	/* kallsyms has the running kernel's, and only a module's code is laid out as in its file.
	 */
	if (map->is_kernel)
		return map->profile && symbol->kind == SYMBOL_CODE;
	return !g_str_has_suffix(symbol->name, "@plt") &&
	       image_at(map, symbol->address + code->bias) == code;
}

/* `code` is the region that knows the address's symbols, or NULL. */
static void add_place(struct memory_map *map, uint64_t address, const struct region *code,
		      struct place_list *found)
{
	struct place place = {address, code ?: region_at(map, address)};
	if (code && code->binary)
		describe_by_binary(map, code, &place);
	if (code && code->module && !place.symbol)
		describe_by_profile(map->profile, code, &place);
	const struct kernel_symbol *symbol =
		place.symbol ? NULL : kallsyms_find(kernel_symbols(map), address);
	if (symbol && (code ? symbol->address >= code->start : symbol->address == address)) {
		place.symbol = symbol->name;
		place.symbol_offset = address - symbol->address;
	}
	vec_push(&found->places, place);
}

static void add_once(struct memory_map *map, uint64_t address, const struct region *code,
		     size_t first, struct place_list *found)
{
	for (size_t i = first; i < found->places.count; i++)
		if (found->places.items[i].address == address &&
		    (!map->profile || !map->is_kernel || found->places.items[i].region == code))
			return;
	add_place(map, address, code, found);
}

static void find_symbol(struct memory_map *map, const char *name, struct place_list *found)
{
	const struct profile *profile = map->profile;
	size_t first = found->places.count;
	for (const struct kernel_symbol *symbol = NULL;
	     (symbol = kallsyms_find_name(kernel_symbols(map), name, symbol));)
		add_once(map, symbol->address, region_at(map, symbol->address), first, found);
	vec_for_each (region, &map->regions) {
		struct symbol_list list = {0};
		if (region->binary)
			symbols_find_name(region->binary, name, &list);
		vec_for_each (symbol, &list.symbols)
			if (is_in_memory(map, region, symbol))
				add_once(map, symbol->address + region->bias, region, first, found);
		vec_deinit(&list.symbols);
		for (uint32_t i = 0;
		     !region->binary && region->module && i < profile->locations.count; i++) {
			const struct location *location = &profile->locations.items[i];
			uint64_t start = location->offset - profile->symbols.items[i].offset;
			if (location->module == region->module &&
			    (!region->end || region_at(map, start + region->bias) == region) &&
			    g_strcmp0(outer_name(profile, i), name) == 0)
				add_once(map, start + region->bias, region, first, found);
		}
	}
}

/* By its path, its last part, or a module's bare name. */
static void find_file(const struct memory_map *map, const char *name, struct place_list *found)
{
	g_autofree char *bracketed = g_strconcat("[", name, "]", NULL);
	vec_for_each (region, &map->regions) {
		g_autofree char *path = g_strndup(region->path, mapped_path_length(region->path));
		const char *slash = strrchr(path, '/');
		if (*path && (strcmp(path, name) == 0 || strcmp(path, bracketed) == 0 ||
			      (slash && strcmp(slash + 1, name) == 0))) {
			vec_push(&found->places, (struct place){region->start, region});
			return;
		}
	}
}

static struct kiln_error *find_address(struct memory_map *map, uint64_t address,
				       struct place_list *found)
{
	const struct region *code = region_at(map, address);
	if (!map->is_kernel)
		code = image_at(map, address) ?: code;
	/* A profile's kernel has offsets, which count from the start of the image. */
	vec_for_each (region, &map->regions)
		if (map->profile && strcmp(region->path, KERNEL_IMAGE_NAME) == 0 &&
		    address <= UINT32_MAX)
			code = region;
	const struct kernel_symbol *variable =
		code ? NULL : kallsyms_find(kernel_symbols(map), address);
	if (!code && (!variable || variable->address != address))
		return error_new(KILN_ERROR_NOT_FOUND, "%s at 0x%" PRIx64,
				 map->is_kernel ? "no known kernel code is" : "nothing is mapped",
				 address);
	add_place(map, address, code, found);
	return NULL;
}

struct kiln_error *memory_map_find(struct memory_map *map, const char *query,
				   struct place_list *found)
{
	size_t first = found->places.count;
	bool prefixed = g_ascii_strncasecmp(query, "0x", 2) == 0;
	if (!prefixed && *query && !g_ascii_isdigit(*query))
		find_symbol(map, query, found);
	if (found->places.count == first)
		find_file(map, query, found);
	if (found->places.count > first)
		return NULL;
	guint64 address;
	if (g_ascii_string_to_unsigned(query + (prefixed ? 2 : 0), 16, 0, UINT64_MAX, &address,
				       NULL))
		return find_address(map, address, found);
	return error_new(KILN_ERROR_NOT_FOUND, "no function, variable or file '%s'", query);
}

void place_list_deinit(struct place_list *list)
{
	vec_for_each (place, &list->places)
		vec_deinit(&place->frames);
	vec_deinit(&list->places);
}
