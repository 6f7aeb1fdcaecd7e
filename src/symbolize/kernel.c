#include "symbolize/kernel.h"

#include "base/cleanup.h"
#include "base/demangle.h"
#include "symbolize/addresses.h"
#include "symbolize/kernel_files.h"
#include "system/kallsyms.h"
#include "system/kernel.h"
#include "system/kernel_namer.h"
#include "system/permissions.h"

/* The locations of one module that need a name. */
struct wanted {
	VEC(struct location_address) items;
	bool has_unknown; /* and one at KERNEL_OFFSET_UNKNOWN */
};

struct symbolizer {
	struct profile *profile;
	bool update;
	struct kernel_files files;
	/* The running kernel, each part read on first use. */
	struct kernel_layout layout;
	struct kallsyms symbols;
	struct kernel_namer *namer; /* in place of `symbols` */
	bool has_symbols;
	size_t wanted_count;
};

static void symbolizer_deinit(struct symbolizer *symbolizer)
{
	kernel_files_deinit(&symbolizer->files);
	kernel_layout_deinit(&symbolizer->layout);
	kallsyms_deinit(&symbolizer->symbols);
	kernel_namer_destroy(symbolizer->namer);
}

static const struct kernel_layout *running_layout(struct symbolizer *symbolizer)
{
	if (!symbolizer->layout.ranges.count && !symbolizer->layout.restricted)
		kernel_layout_read(&symbolizer->layout);
	return &symbolizer->layout;
}

static bool has_name(const struct profile *profile, uint32_t location)
{
	uint32_t frame = profile->symbols.items[location].frame;
	return frame && !(profile->functions.items[profile->frames.items[frame].function].flags &
			  FUNCTION_PLACEHOLDER);
}

static bool lacks_names(const struct profile *profile, const struct wanted *wanted)
{
	vec_for_each (item, &wanted->items)
		if (!has_name(profile, item->location))
			return true;
	return false;
}

static void set_name(struct profile *profile, uint32_t location, const char *symbol,
		     uint64_t offset)
{
	g_autoptr(GString) name = g_string_new(NULL);
	demangle_function(name, NULL, symbol);
	struct function function = {.module = profile->locations.items[location].module,
				    .name = profile_intern_string(profile, name->str)};
	function.linkage_name =
		symbol_is_mangled(symbol) ? profile_intern_string(profile, symbol) : function.name;
	struct frame frame = {.function = profile_intern_function(profile, function)};
	profile->symbols.items[location] =
		(struct location_symbol){profile_intern_frame(profile, frame), (uint32_t)offset};
}

static void set_status(struct profile *profile, struct module *module, enum symbol_status status,
		       const char *source, const char *remedy)
{
	if (module->symbol_status >= status)
		return;
	module->symbol_status = status;
	module->symbol_source = profile_intern_string(profile, source);
	module->symbol_remedy = profile_intern_string(profile, remedy);
}

/* Generated code is one function, which the kernel named when it made it. */
static size_t name_generated(struct profile *profile, struct module *module,
			     const struct wanted *wanted)
{
	size_t changed = 0;
	vec_for_each (item, &wanted->items) {
		if (has_name(profile, item->location))
			continue;
		set_name(profile, item->location, profile_string(profile, module->path),
			 item->address);
		changed++;
	}
	set_status(profile, module, SYMBOLS_NAMES, "the kernel", NULL);
	return changed;
}

/* Where this very build of the module is in the running kernel, or NULL. */
static const struct kernel_range *running_range(struct symbolizer *symbolizer,
						const struct module *module)
{
	vec_for_each (range, &running_layout(symbolizer)->ranges)
		if (build_id_equal(&range->build_id, &module->build_id))
			return range;
	return NULL;
}

static const struct kernel_symbol *running_symbol(struct symbolizer *symbolizer, uint64_t address)
{
	if (!symbolizer->has_symbols && symbolizer->wanted_count <= KERNEL_NAMER_MOST_ADDRESSES)
		symbolizer->namer = kernel_namer_create();
	if (!symbolizer->has_symbols && !symbolizer->namer)
		kiln_error_free(kallsyms_read(&symbolizer->symbols));
	symbolizer->has_symbols = true;
	return symbolizer->namer ? kernel_namer_find(symbolizer->namer, address)
				 : kallsyms_find(&symbolizer->symbols, address);
}

static size_t name_from_kallsyms(struct symbolizer *symbolizer, struct module *module,
				 const struct wanted *wanted)
{
	struct profile *profile = symbolizer->profile;
	const struct kernel_range *range = running_range(symbolizer, module);
	if (!range)
		return 0;
	const char *owner = range->kind == KERNEL_RANGE_MODULE ? range->name : NULL;
	size_t changed = 0;
	vec_for_each (item, &wanted->items) {
		if (item->address >= range->end - range->start || has_name(profile, item->location))
			continue;
		uint64_t address = range->start + item->address;
		const struct kernel_symbol *symbol = running_symbol(symbolizer, address);
		if (!symbol || symbol->address < range->start || !kernel_symbol_is_code(symbol) ||
		    g_strcmp0(symbol->module, owner) != 0)
			continue;
		set_name(profile, item->location, symbol->name, address - symbol->address);
		changed++;
	}
	if (changed)
		set_status(profile, module, SYMBOLS_NAMES, "/proc/kallsyms", NULL);
	return changed;
}

static size_t name_from_file(struct symbolizer *symbolizer, const struct module *module,
			     const struct wanted *wanted, enum kernel_search effort)
{
	struct profile *profile = symbolizer->profile;
	struct kernel_file file =
		kernel_files_find(&symbolizer->files, profile_string(profile, module->name),
				  profile_string(profile, module->path), &module->build_id, effort);
	if (!file.binary)
		return 0;
	g_autofree struct location_address *addresses =
		g_new(struct location_address, wanted->items.count);
	size_t count = 0;
	vec_for_each (item, &wanted->items)
		if (item->address < file.size)
			addresses[count++] = (struct location_address){file.base + item->address,
								       item->location};
	return symbolize_addresses(profile, file.binary, addresses, count);
}

static bool is_running(const struct profile *profile, const struct module *module)
{
	const char *name = profile_string(profile, module->name);
	g_autofree char *bare =
		g_strndup(name + (*name == '['), strcspn(name, "]") - (*name == '['));
	struct build_id id =
		module->kind == MODULE_KERNEL ? kernel_build_id() : kernel_module_build_id(bare);
	return build_id_equal(&id, &module->build_id);
}

static void explain_missing(struct symbolizer *symbolizer, struct module *module,
			    const struct wanted *wanted)
{
	struct profile *profile = symbolizer->profile;
	bool hidden = !wanted->items.count;
	if ((hidden || is_running(profile, module)) && running_layout(symbolizer)->restricted) {
		g_autofree char *advice = permission_advice(ACCESS_KERNEL_SYMBOLS);
		set_status(profile, module, SYMBOLS_RESTRICTED, NULL, advice);
	} else if (hidden) {
		set_status(profile, module, SYMBOLS_RESTRICTED, NULL,
			   "kernel addresses were hidden from the recorder; record as root, after "
			   "sudo sysctl kernel.kptr_restrict=1");
	} else if (!module->build_id.size) {
		set_status(profile, module, SYMBOLS_NO_FILE, NULL,
			   "the recording has no build ID to match it by; with perf, record with "
			   "--buildid-mmap");
	} else {
		g_autofree char *remedy =
			g_strdup_printf("it is not running here; install the debug package of "
					"kernel %s, or put its "
					"%s in a folder and pass --debug-dir",
					symbolizer->files.release,
					module->kind == MODULE_KERNEL ? "vmlinux" : ".ko file");
		set_status(profile, module, SYMBOLS_NO_FILE, NULL, remedy);
	}
}

/* From the cheapest source with lines to the dearest with any names. */
static size_t name_module(struct symbolizer *symbolizer, struct module *module,
			  const struct wanted *wanted)
{
	struct profile *profile = symbolizer->profile;
	if (module->kind == MODULE_BPF)
		return name_generated(profile, module, wanted);
	size_t changed = 0;
	if (wanted->items.count)
		changed = name_from_file(symbolizer, module, wanted,
					 symbolizer->update ? KERNEL_SEARCH_SERVERS
							    : KERNEL_SEARCH_DEBUG);
	if (lacks_names(profile, wanted))
		changed += name_from_kallsyms(symbolizer, module, wanted);
	if (!changed && !symbolizer->update && lacks_names(profile, wanted) &&
	    module->symbol_status < SYMBOLS_NAMES)
		changed = name_from_file(symbolizer, module, wanted, KERNEL_SEARCH_SERVERS);
	if (module->symbol_status == SYMBOLS_NOT_TRIED)
		explain_missing(symbolizer, module, wanted);
	return MIN(changed, wanted->items.count);
}

size_t symbolize_kernel(struct profile *profile, struct binary_store *store, bool update)
{
	g_autofree struct wanted *wanted = g_new0(struct wanted, profile->modules.count);
	for (uint32_t i = 0; i < profile->locations.count; i++) {
		const struct location *location = &profile->locations.items[i];
		if (!module_in_kernel(&profile->modules.items[location->module]) ||
		    !location_needs_symbol(profile, i, update))
			continue;
		if (location->offset == KERNEL_OFFSET_UNKNOWN)
			wanted[location->module].has_unknown = true;
		else
			vec_push(&wanted[location->module].items,
				 (struct location_address){location->offset, i});
	}
	CLEANUP(symbolizer_deinit)
	struct symbolizer symbolizer = {
		profile, update, {store, profile_string(profile, profile->info.kernel_release)}};
	for (size_t i = 0; i < profile->modules.count; i++)
		symbolizer.wanted_count += wanted[i].items.count;
	size_t changed = 0;
	for (size_t i = 0; i < profile->modules.count; i++) {
		if (wanted[i].items.count || wanted[i].has_unknown)
			changed += name_module(&symbolizer, &profile->modules.items[i], &wanted[i]);
		vec_deinit(&wanted[i].items);
	}
	return changed;
}
