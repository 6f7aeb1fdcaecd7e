#include "binary/resolve.h"

#include "base/arena.h"
#include "base/cleanup.h"
#include "base/demangle.h"
#include "base/intern.h"
#include "base/parallel.h"
#include "binary/cfi/cfi.h"
#include "binary/dwarf/lookup.h"
#include "binary/function_name.h"
#include "binary/go/pclntab.h"

#include <inttypes.h>

enum { MOST_FRAMES = 1024 };

/* What a function was named from, which says what its key is. */
enum evidence { DWARF_ENTRY, SYMBOL_ADDRESS, GO_NAME, UNWIND_ENTRY, EVIDENCES };

struct resolver {
	struct binary *binary;
	GMutex lock;
	struct id_map functions[EVIDENCES];
	struct arena arena;
};

static void *create_resolver(struct binary *binary)
{
	struct resolver *resolver = g_new0(struct resolver, 1);
	resolver->binary = binary;
	return resolver;
}

static void destroy_resolver(void *value)
{
	struct resolver *resolver = value;
	for (size_t i = 0; i < EVIDENCES; i++)
		id_map_deinit(&resolver->functions[i]);
	arena_deinit(&resolver->arena);
	g_free(resolver);
}

static const struct source_function *recall(struct resolver *resolver, enum evidence evidence,
					    uint64_t key)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&resolver->lock);
	const uint64_t *known = id_map_find(&resolver->functions[evidence], key);
	return known ? (const struct source_function *)(uintptr_t)*known : NULL;
}

static const char *without_suffix(struct arena *arena, const char *symbol)
{
	size_t length = symbol_stem_length(symbol);
	return symbol[length] ? arena_copy(arena, symbol, length) : symbol;
}

static const struct source_function *remember(struct resolver *resolver, enum evidence evidence,
					      uint64_t key, const struct function_name *name)
{
	g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&resolver->lock);
	uint64_t *slot = id_map_at(&resolver->functions[evidence], key);
	if (!*slot) {
		struct arena *arena = &resolver->arena;
		struct source_function *function = arena_new(arena, struct source_function, 1);
		const char *text = arena_copy(arena, name->name->str, name->name->len);
		*function = (struct source_function){
			text,
			name->linkage_name ? without_suffix(arena, name->linkage_name) : text,
			name->scope->len ? arena_copy(arena, name->scope->str, name->scope->len)
					 : "",
			name->file,
			name->line,
			name->column,
			evidence == UNWIND_ENTRY};
		*slot = (uintptr_t)function;
	}
	return (const struct source_function *)(uintptr_t)*slot;
}

static const struct source_function *function_of_instance(struct resolver *resolver,
							  struct dwarf_unit *unit,
							  const struct dwarf_instance *instance)
{
	const struct source_function *function = instance->meaning;
	struct dwarf_entry origin;
	if (function || !dwarf_entry_at(unit, instance->offset, &origin))
		return function;
	origin = dwarf_origin(origin);
	uint64_t key = name_key(&origin);
	function = recall(resolver, DWARF_ENTRY, key);
	if (!function) {
		CLEANUP(function_name_deinit) struct function_name name;
		function_name_init(&name);
		if (name_from_dwarf(resolver->binary, &origin, &name))
			function = remember(resolver, DWARF_ENTRY, key, &name);
	}
	atomic_store_explicit(&((struct dwarf_instance *)instance)->meaning, function,
			      memory_order_release);
	return function;
}

static const struct source_function *function_of_symbol(struct resolver *resolver,
							const struct symbol *symbol)
{
	const struct source_function *function = recall(resolver, SYMBOL_ADDRESS, symbol->address);
	if (function)
		return function;
	CLEANUP(function_name_deinit) struct function_name name;
	function_name_init(&name);
	name_from_symbol(resolver->binary, symbol, &name);
	return remember(resolver, SYMBOL_ADDRESS, symbol->address, &name);
}

static const struct source_function *function_of_unwind_entry(struct resolver *resolver,
							      uint64_t start)
{
	const struct source_function *function = recall(resolver, UNWIND_ENTRY, start);
	if (function)
		return function;
	CLEANUP(function_name_deinit) struct function_name name;
	function_name_init(&name);
	g_autofree char *file = g_path_get_basename(binary_header(resolver->binary)->path);
	g_string_printf(name.name, "%s+0x%" PRIx64, file, start);
	return remember(resolver, UNWIND_ENTRY, start, &name);
}

static const struct source_function *function_of_place(struct resolver *resolver,
						       const struct go_place *place)
{
	uint64_t key = (uintptr_t)place->function;
	const struct source_function *function = recall(resolver, GO_NAME, key);
	if (function)
		return function;
	CLEANUP(function_name_deinit) struct function_name name;
	function_name_init(&name);
	g_string_assign(name.name, place->function);
	name.file = place->file;
	name.line = place->start_line;
	return remember(resolver, GO_NAME, key, &name);
}

static bool resolve_go(struct resolver *resolver, uint64_t address, struct resolution *resolution)
{
	struct go_place places[GO_MAX_PLACES];
	size_t count = go_find_places(resolver->binary, address, places, &resolution->start);
	for (const struct go_place *place = places; place < places + count; place++)
		vec_push(&resolution->frames,
			 (struct source_frame){function_of_place(resolver, place), place->file,
					       place->line});
	return count;
}

/* The last frame is always there, with or without a function. */
static void resolve_dwarf(struct resolver *resolver, uint64_t address, enum dwarf_search search,
			  struct resolution *resolution)
{
	struct dwarf *dwarf = binary_dwarf(resolver->binary);
	struct dwarf_unit *unit = dwarf ? dwarf_find_unit(dwarf, address) : NULL;
	unit = unit ? dwarf_full_unit(unit) : NULL;
	const struct dwarf_instance *instance =
		unit ? dwarf_find_instance(unit, address, search) : NULL;
	struct dwarf_line line = {0};
	if (unit)
		dwarf_find_line(unit, address, &line);
	for (;; line = dwarf_call_site(unit, instance), instance = instance->caller) {
		struct source_frame frame = {
			instance ? function_of_instance(resolver, unit, instance) : NULL, line.file,
			line.line, line.column, line.discriminator};
		bool outermost = !instance || !instance->caller;
		if (outermost || (frame.function && resolution->frames.count < MOST_FRAMES - 1))
			vec_push(&resolution->frames, frame);
		if (outermost)
			return;
	}
}

static const struct source_function *function_without_dwarf(struct resolver *resolver,
							    uint64_t address,
							    const struct symbol *symbol,
							    uint64_t *start)
{
	uint64_t entry, end;
	/* A symbol without a size must not take in the unnamed functions after it. */
	if ((!symbol || (symbol->size_is_guessed && !symbols_source(resolver->binary))) &&
	    cfi_find_entry(binary_cfi(resolver->binary), address, &entry, &end) &&
	    (!symbol || entry > symbol->address)) {
		*start = entry;
		return function_of_unwind_entry(resolver, entry);
	}
	return symbol ? function_of_symbol(resolver, symbol) : NULL;
}

void resolve_address(struct binary *binary, uint64_t address, struct resolution *resolution)
{
	struct resolver *resolver =
		binary_part(binary, PART_RESOLVER, create_resolver, destroy_resolver);
	resolution->frames.count = 0;
	resolution->start = address;
	if (resolve_go(resolver, address, resolution))
		return;
	bool is_padding =
		!symbols_find_start(binary, address, &resolution->start) && symbols_source(binary);
	resolve_dwarf(resolver, address, is_padding ? DWARF_QUICK : DWARF_THOROUGH, resolution);
	struct source_frame *outermost = vec_last(&resolution->frames);
	if (outermost->function)
		return;
	struct symbol symbol;
	bool named = symbols_find_address(binary, SYMBOL_CODE, address, NULL, &symbol);
	outermost->function = function_without_dwarf(resolver, address, named ? &symbol : NULL,
						     &resolution->start);
	if (!outermost->function && !outermost->file)
		resolution->frames.count--;
}

/* The sections that lookups need, largest first, and then the symbols. */
static void load_part(void *binary, size_t part)
{
	if (part <= DWARF_ARANGES)
		dwarf_section(binary_dwarf(binary), (enum dwarf_section)part);
	else
		symbols_find_start(binary, 0, &(uint64_t){0});
}

void resolve_prepare(struct binary *binary)
{
	const char *name;
	uint64_t entry, end;
	/* Go's own tables answer for nearly all of its code. */
	if (!go_function_at(binary, 0, &name, &entry, &end) && binary_dwarf(binary) &&
	    dwarf_is_large_and_unread(binary_dwarf(binary)))
		parallel_for(DWARF_ARANGES + 2, load_part, binary);
}
