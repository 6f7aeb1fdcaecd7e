#include "formats/sysprof/names.h"

#include "base/cleanup.h"
#include "formats/decompress.h"
#include "system/kernel.h"

enum { CACHE_BITS = 15, MAX_FILE_SIZE = 256 << 20 };

struct sysprof_cached_location {
	struct sysprof_address key;
	uint32_t location;
};

void sysprof_names_init(struct sysprof_names *names, struct import *import)
{
	*names = (struct sysprof_names){
		.import = import, .cache = g_new0(struct sysprof_cached_location, 1 << CACHE_BITS)};
}

void sysprof_names_deinit(struct sysprof_names *names)
{
	vec_deinit(&names->bundle.bytes);
	vec_deinit(&names->kallsyms_file.bytes);
	vec_deinit(&names->symbols);
	kallsyms_deinit(&names->kallsyms);
	id_map_deinit(&names->jit_names);
	id_map_deinit(&names->functions);
	g_free(names->cache);
}

static void append(struct sysprof_file *file, struct bytes bytes)
{
	size_t start = file->bytes.count;
	vec_resize(&file->bytes, start + bytes.size);
	if (bytes.size)
		memcpy(file->bytes.items + start, bytes.data, bytes.size);
}

void sysprof_names_add_chunk(struct sysprof_names *names, struct cursor body)
{
	bool is_last = cursor_u16(&body) != 0;
	uint16_t size = cursor_u16(&body);
	struct cursor field = cursor_sub(&body, SYSPROF_PATH_SIZE);
	const char *path = cursor_string(&field);
	/* Newer versions compress files and add ".gz" to their names. */
	struct sysprof_file *file = g_str_has_prefix(path, SYSPROF_SYMBOLS_PATH) ? &names->bundle
				    : g_str_has_prefix(path, "/proc/kallsyms")
					    ? &names->kallsyms_file
					    : NULL;
	if (!file || file->is_whole)
		return;
	append(file, cursor_bytes(&body, size));
	file->is_whole = is_last;
}

void sysprof_names_add_jitmap(struct sysprof_names *names, struct cursor body)
{
	for (uint32_t count = cursor_u32(&body); count && !body.failed; count--) {
		uint64_t address = cursor_u64(&body);
		*id_map_at(&names->jit_names, address) =
			profile_intern_string(names->import->profile, cursor_string(&body));
	}
}

static struct bytes bytes_of(const struct sysprof_file *file)
{
	return (struct bytes){file->bytes.items, file->bytes.count};
}

static struct kiln_error *decompress(struct sysprof_file *file)
{
	if (compression_of(bytes_of(file)) != COMPRESSION_GZIP)
		return NULL;
	struct stream packed;
	stream_init(&packed, bytes_of(file));
	CLEANUP(stream_deinit) struct stream plain = {0};
	TRY(decompress_open(&plain, &packed, COMPRESSION_GZIP));
	TRY(error_wrap(stream_fill(&plain, MAX_FILE_SIZE), "its symbols"));
	if (plain.window.size >= MAX_FILE_SIZE)
		return error_new(KILN_ERROR_LIMIT, "its symbols are over the limit of %d MB",
				 MAX_FILE_SIZE >> 20);
	file->bytes.count = 0;
	append(file, plain.window);
	return NULL;
}

static int compare_symbols(const void *a, const void *b)
{
	const struct sysprof_symbol *first = a, *second = b;
	return COMPARE(first->pid, second->pid) ?: COMPARE(first->start, second->start);
}

struct kiln_error *sysprof_names_load(struct sysprof_names *names, bool swap)
{
	TRY(decompress(&names->bundle));
	TRY(decompress(&names->kallsyms_file));
	if (names->kallsyms_file.bytes.count)
		kallsyms_parse(bytes_of(&names->kallsyms_file), &names->kallsyms);
	for (struct cursor table = cursor_over(bytes_of(&names->bundle), swap);;) {
		struct sysprof_symbol symbol = {.start = cursor_u64(&table)};
		symbol.end = cursor_u64(&table);
		symbol.pid = cursor_u32(&table);
		symbol.name = cursor_u32(&table);
		symbol.tag = cursor_u32(&table);
		cursor_u32(&table);
		if (table.failed || (!symbol.start && !symbol.end && !symbol.pid && !symbol.name))
			break;
		vec_push(&names->symbols, symbol);
	}
	vec_sort(&names->symbols, compare_symbols);
	return NULL;
}

static const char *bundled_text(const struct sysprof_names *names, uint32_t offset)
{
	struct cursor cursor = cursor_over(bytes_of(&names->bundle), false);
	cursor_seek(&cursor, offset);
	return offset ? cursor_string(&cursor) : "";
}

/* A range's end is its last address in old captures, and the one after that in new ones. */
static const struct sysprof_symbol *find_bundled(const struct sysprof_names *names, int32_t pid,
						 uint64_t address)
{
	struct sysprof_symbol key = {.start = address, .pid = (uint32_t)pid};
	size_t low = 0;
	for (size_t high = names->symbols.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (compare_symbols(&names->symbols.items[middle], &key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	const struct sysprof_symbol *symbol = low ? &names->symbols.items[low - 1] : NULL;
	if (!symbol || symbol->pid != key.pid || address > symbol->end)
		return NULL;
	const char *name = bundled_text(names, symbol->name);
	/* These two are what Sysprof shows for want of a name. */
	bool is_named = *name && !g_str_has_prefix(name, "In File ") &&
			!g_str_has_prefix(name, "In file ") &&
			!g_str_has_prefix(name, "In Kernel+");
	return is_named ? symbol : NULL;
}

static uint32_t named_location(struct profile *profile, uint32_t module, uint64_t offset,
			       uint32_t function)
{
	uint32_t frame =
		function ? profile_intern_frame(profile, (struct frame){.function = function}) : 0;
	return embedded_intern_location(profile, module, offset, frame);
}

static uint32_t bundled_function(struct sysprof_names *names, uint32_t module,
				 const struct sysprof_symbol *symbol)
{
	uint64_t *function = id_map_at(&names->functions, (uint64_t)module << 32 | symbol->name);
	if (!*function)
		*function = embedded_intern_function(names->import->profile, module,
						     bundled_text(names, symbol->name), 0);
	return (uint32_t)*function;
}

static uint32_t locate_in_kernel(struct sysprof_names *names, struct sysprof_address at)
{
	struct profile *profile = names->import->profile;
	const struct kernel_symbol *symbol =
		embedded_find_kernel_symbol(&names->kallsyms, at.address - at.is_caller);
	const struct sysprof_symbol *bundled =
		find_bundled(names, at.pid, at.address) ?: find_bundled(names, 0, at.address);
	uint32_t module = embedded_intern_module(
		profile, symbol && symbol->module ? symbol->module : KERNEL_IMAGE_NAME, NULL, true);
	uint32_t function = symbol    ? embedded_intern_function(profile, module, symbol->name, 0)
			    : bundled ? bundled_function(names, module, bundled)
				      : 0;
	return named_location(profile, module, KERNEL_OFFSET_UNKNOWN, function);
}

/* The tag is a short name for where the code is from. */
static uint32_t locate_jit(struct sysprof_names *names, uint32_t name,
			   const struct sysprof_symbol *bundled)
{
	struct profile *profile = names->import->profile;
	const char *tag = bundled ? bundled_text(names, bundled->tag) : "";
	uint32_t module = embedded_intern_module(profile,
						 strcmp(tag, "Kernel") == 0 ? KERNEL_IMAGE_NAME
						 : *tag			    ? tag
									    : "[jit]",
						 NULL, false);
	return named_location(profile, module, 0,
			      embedded_intern_named_function(
				      profile, (struct function){.module = module, .name = name}));
}

static uint32_t locate(struct sysprof_names *names, struct sysprof_address at)
{
	if (at.in_kernel)
		return locate_in_kernel(names, at);
	struct profile *profile = names->import->profile;
	const struct sysprof_symbol *bundled = find_bundled(names, at.pid, at.address);
	const uint64_t *jit_name = id_map_find(&names->jit_names, at.address);
	if (jit_name && *jit_name)
		return locate_jit(names, (uint32_t)*jit_name, bundled);

	/* The builder has the maps, and a stack of one address is the way to ask it. */
	uint64_t address = at.address - (at.is_caller && at.address);
	struct event event = {.pid = at.pid, .tid = at.pid, .sample.user = {&address, 1}};
	uint32_t stack = names->import->sink->intern_stack(names->import->sink, &event);
	uint32_t id = profile->stacks.items[stack].location;
	struct location location = profile->locations.items[id];
	const struct module *module = &profile->modules.items[location.module];
	/* A binary that is at hand has lines and inline frames too. */
	if (!bundled || (module->kind == MODULE_FILE && !module->has_file_offsets))
		return id;
	return named_location(profile, location.module, location.offset,
			      bundled_function(names, location.module, bundled));
}

uint32_t sysprof_names_locate(struct sysprof_names *names, struct sysprof_address at)
{
	uint64_t hash = (at.address ^ (uint64_t)at.maps_version << 40) * 0x9e3779b97f4a7c15U;
	struct sysprof_cached_location *slot = &names->cache[hash >> (64 - CACHE_BITS)];
	if (slot->key.address != at.address || slot->key.maps_version != at.maps_version ||
	    slot->key.in_kernel != at.in_kernel || slot->key.is_caller != at.is_caller)
		*slot = (struct sysprof_cached_location){at, locate(names, at)};
	return slot->location;
}
