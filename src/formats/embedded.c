#include "formats/embedded.h"

#include "base/demangle.h"
#include "model/map_names.h"
#include "system/kernel.h"

#include <fnmatch.h>

/* The last symbol of a table has no end, and the next thing after it may be far off. */
enum { MAX_KERNEL_FUNCTION_SIZE = 1 << 20 };

static enum module_kind kind_of(const char *path, bool in_kernel)
{
	static const struct {
		const char *pattern;
		enum module_kind kind;
	} kinds[] = {
		{"", MODULE_NONE},
		{"\\[unknown]", MODULE_NONE},
		{"unknown", MODULE_NONE},
		{"\\[kernel*", MODULE_KERNEL},
		{"*/vmlinux*", MODULE_KERNEL},
		{"vmlinux*", MODULE_KERNEL},
		{"*/kcore", MODULE_KERNEL},
		{"*.ko", MODULE_KERNEL_MODULE},
		{"*.ko.*", MODULE_KERNEL_MODULE},
		{"bpf_prog_*", MODULE_BPF},
		{"\\[vdso*", MODULE_VDSO},
		{"\\[vsyscall]", MODULE_FILE},
		{"\\[vectors]", MODULE_FILE},
		{"\\[sigpage]", MODULE_FILE},
		{"\\[uprobes]", MODULE_FILE},
		{"\\[vvar*", MODULE_FILE},
		{"\\[jit]", MODULE_JIT},
		{"\\[JIT*", MODULE_JIT},
		{"*/perf-*.map", MODULE_JIT},
	};
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (fnmatch(kinds[i].pattern, path, 0) == 0)
			return kinds[i].kind;
	if (map_is_anonymous(path))
		return MODULE_JIT;
	bool is_module_name = *path == '[' && !strpbrk(path, " ./");
	return in_kernel || is_module_name ? MODULE_KERNEL_MODULE : MODULE_FILE;
}

uint32_t embedded_intern_module(struct profile *profile, const char *path,
				const struct build_id *id, bool in_kernel)
{
	struct module module = {.kind = kind_of(path, in_kernel)};
	if (module.kind == MODULE_NONE && !(id && id->size))
		return 0;
	if (module.kind == MODULE_NONE)
		module.kind = MODULE_FILE;
	module.path =
		profile_intern_string(profile, module.kind == MODULE_KERNEL ? KERNEL_IMAGE_NAME
					       : *path			    ? path
									    : "[unknown]");
	module.has_file_offsets = module.kind == MODULE_FILE || module.kind == MODULE_VDSO;
	if (id)
		module.build_id = *id;
	if (module.kind == MODULE_KERNEL_MODULE) {
		g_autofree char *name = map_kernel_module_name(path);
		module.name = profile_intern_string(profile, name);
	}
	return profile_intern_module(profile, module);
}

uint32_t embedded_intern_named_function(struct profile *profile, struct function function)
{
	const char *name = profile_string(profile, function.name);
	bool is_bracketed = *name == '[' && g_str_has_suffix(name, "]") && !strchr(name, ' ');
	if (is_bracketed && strcmp(name, "[truncated]") != 0)
		function.flags |= FUNCTION_PLACEHOLDER;
	return profile_intern_function(profile, function);
}

uint32_t embedded_intern_function(struct profile *profile, uint32_t module, const char *symbol,
				  uint32_t flags)
{
	struct function function = {.module = module, .flags = flags};
	function.name = profile_intern_string(profile, symbol);
	/* A JIT's names follow no compiler's rules. */
	bool is_jit = profile->modules.items[module].kind == MODULE_JIT || (flags & FUNCTION_JIT);
	if (symbol_is_mangled(symbol) || (!is_jit && *symbol != '[')) {
		g_autoptr(GString) name = g_string_new(NULL);
		g_autoptr(GString) signature = g_string_new(NULL);
		demangle_function(name, signature, symbol);
		function.linkage_name = symbol_is_mangled(symbol) ? function.name : 0;
		function.name =
			name->len ? profile_intern_string(profile, name->str) : function.name;
		function.scope = profile_intern_string(profile, signature->str);
	}
	return embedded_intern_named_function(profile, function);
}

static void raise_status(struct profile *profile, uint32_t module, uint32_t frame)
{
	const struct frame *named = &profile->frames.items[frame];
	enum symbol_status status = named->line ? SYMBOLS_LINES : SYMBOLS_NAMES;
	if (profile->functions.items[named->function].flags & FUNCTION_PLACEHOLDER)
		status = SYMBOLS_STRIPPED;
	struct module *row = &profile->modules.items[module];
	if (module && frame)
		row->symbol_status = MAX(row->symbol_status, status);
}

uint32_t embedded_intern_location(struct profile *profile, uint32_t module, uint64_t offset,
				  uint32_t frame)
{
	uint32_t truncated = profile->symbols.items[LOCATION_TRUNCATED].frame;
	const struct function *functions = profile->functions.items;
	if (functions[profile->frames.items[frame].function].name ==
	    functions[profile->frames.items[truncated].function].name)
		return LOCATION_TRUNCATED;
	if (module_in_kernel(&profile->modules.items[module]) && offset > UINT32_MAX)
		offset = KERNEL_OFFSET_UNKNOWN;
	else if (embedded_is_kernel_address(offset))
		offset = 0;
	raise_status(profile, module, frame);
	return frame ? profile_intern_named_location(profile, module, offset, frame)
		     : profile_intern_location(profile, (struct location){offset, module});
}

void embedded_name_location(struct profile *profile, uint32_t location, const char *symbol,
			    uint64_t offset, uint32_t flags)
{
	uint32_t module = profile->locations.items[location].module;
	struct frame frame = {.function = embedded_intern_function(profile, module, symbol, flags)};
	profile->symbols.items[location] =
		(struct location_symbol){profile_intern_frame(profile, frame), (uint32_t)offset};
	raise_status(profile, module, profile->symbols.items[location].frame);
}

const struct kernel_symbol *embedded_find_kernel_symbol(const struct kallsyms *table,
							uint64_t address)
{
	const struct kernel_symbol *symbol = kallsyms_find(table, address);
	return symbol && kernel_symbol_is_code(symbol) &&
			       address - symbol->address < MAX_KERNEL_FUNCTION_SIZE
		       ? symbol
		       : NULL;
}
