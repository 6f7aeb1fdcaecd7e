#include "api/handles.h"
#include "symbolize/types/data_type.h"
#include "symbolize/types/globals.h"

void kiln_binary_for_each_variable(struct kiln_binary *handle,
				   void (*visit)(void *context,
						 const struct kiln_variable *variable),
				   void *context)
{
	g_autoptr(GlobalIndex) index = global_index_create(handle->binary);
	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GString) type = g_string_new(NULL);
	struct type_table types;
	type_table_init(&types, index);
	size_t count;
	for (const struct global *global = global_index_list(index, &count); count--; global++) {
		if (!dwarf_qualified_name(&global->entry, g_string_truncate(name, 0)))
			continue;
		struct dwarf_value declared = global_type_attribute(global);
		type_append_declared(g_string_truncate(type, 0), declared);
		uint64_t size = global->piece_size ?: type_from_attribute(&types, declared)->size;
		visit(context, &(struct kiln_variable){name->str, type->str, global->address, size,
						       global->is_thread_local});
	}
	type_table_deinit(&types);
}
