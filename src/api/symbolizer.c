#include "api/handles.h"
#include "base/demangle.h"
#include "binary/symbols.h"

struct kiln_symbolizer *kiln_symbolizer_create(const struct kiln_symbolizer_options *given)
{
	struct kiln_symbolizer_options options = {0};
	COPY_OPTIONS(&options, given);
	struct kiln_symbolizer *symbolizer = g_new0(struct kiln_symbolizer, 1);
	symbolizer->store =
		binary_store_create(&(struct binary_search){options.symfs, options.debug_dirs});
	g_mutex_init(&symbolizer->lock);
	symbolizer->binaries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	string_table_init(&symbolizer->names);
	uname(&symbolizer->system);
	symbolizer->kernel_files =
		(struct kernel_files){symbolizer->store, symbolizer->system.release};
	return symbolizer;
}

void kiln_symbolizer_destroy(struct kiln_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	kallsyms_deinit(&symbolizer->kallsyms);
	kernel_files_deinit(&symbolizer->kernel_files);
	string_table_deinit(&symbolizer->names);
	g_hash_table_unref(symbolizer->binaries);
	g_mutex_clear(&symbolizer->lock);
	binary_store_destroy(symbolizer->store);
	g_free(symbolizer);
}

const struct kallsyms *symbolizer_kallsyms(struct kiln_symbolizer *symbolizer)
{
	if (once_enter(&symbolizer->kallsyms_read)) {
		kiln_error_free(kallsyms_read(&symbolizer->kallsyms));
		once_leave(&symbolizer->kallsyms_read);
	}
	return &symbolizer->kallsyms;
}

struct kiln_binary *symbolizer_handle(struct kiln_symbolizer *symbolizer, struct binary *binary)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&symbolizer->lock);
	struct kiln_binary *handle = g_hash_table_lookup(symbolizer->binaries, binary);
	if (!handle) {
		handle = g_new(struct kiln_binary, 1);
		*handle = (struct kiln_binary){symbolizer, binary};
		const struct build_id *id = &binary_header(binary)->build_id;
		if (!id->from_content)
			build_id_to_text(id, handle->build_id);
		g_hash_table_insert(symbolizer->binaries, binary, handle);
	}
	return handle;
}

struct kiln_error *kiln_symbolizer_open(struct kiln_symbolizer *symbolizer, const char *path,
					struct kiln_binary **handle)
{
	struct binary *binary;
	TRY(binary_store_open(symbolizer->store, path, &binary));
	*handle = symbolizer_handle(symbolizer, binary);
	return NULL;
}

const char *kiln_binary_build_id(const struct kiln_binary *handle)
{
	return handle->build_id;
}

static struct kiln_symbol public_symbol(struct kiln_symbolizer *symbolizer,
					const struct symbol *symbol)
{
	g_autoptr(GString) name = g_string_new(NULL);
	demangle_function(name, NULL, symbol->name);
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&symbolizer->lock);
	uint32_t id = string_table_intern(&symbolizer->names, name->str, name->len);
	return (struct kiln_symbol){string_table_get(&symbolizer->names, id), symbol->address,
				    symbol->size, symbol->kind == SYMBOL_CODE};
}

bool kiln_binary_symbol_at(struct kiln_binary *handle, uint64_t address, struct kiln_symbol *result)
{
	struct symbol symbol;
	if (!symbols_find_address(handle->binary, SYMBOL_DATA, address, NULL, &symbol) &&
	    !symbols_find_address(handle->binary, SYMBOL_CODE, address, NULL, &symbol))
		return false;
	*result = public_symbol(handle->symbolizer, &symbol);
	return true;
}

bool kiln_binary_find_symbol(struct kiln_binary *handle, const char *name,
			     struct kiln_symbol *result)
{
	struct symbol_list found = {0};
	symbols_find_name(handle->binary, name, &found);
	bool any = false;
	/* A stub for another file's function answers only to its own name, "name@plt". */
	vec_for_each (symbol, &found.symbols) {
		if (!any &&
		    g_str_has_suffix(symbol->name, "@plt") == g_str_has_suffix(name, "@plt")) {
			*result = public_symbol(handle->symbolizer, symbol);
			any = true;
		}
	}
	vec_deinit(&found.symbols);
	return any;
}
