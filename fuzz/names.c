/* The files in which JIT compilers name their code, and linkage names. */
#include "base/cleanup.h"
#include "base/demangle.h"
#include "fuzz/targets.h"
#include "ingest/jit/table.h"

static void look_up_codes(struct jit_table *table)
{
	vec_for_each (code, &table->codes) {
		uint64_t address = code->start + code->size / 2;
		const struct jit_code *found = jit_table_find(table, address, code->time);
		const struct jit_line *line = found ? jit_code_line(found, address) : NULL;
		touch(found ? found->name : NULL);
		touch(line ? line->file : NULL);
	}
}

/* In two steps, as a file that grows is read. */
void fuzz_jitdump(struct bytes input)
{
	CLEANUP(jit_table_deinit) struct jit_table table = {0};
	struct jitdump dump = {0};
	size_t done = jitdump_parse(&dump, &table, bytes_slice(input, 0, input.size / 2));
	g_assert_cmpuint(done, <=, input.size / 2);
	jitdump_parse(&dump, &table, bytes_slice(input, done, input.size - done));
	look_up_codes(&table);
}

void fuzz_perf_map(struct bytes input)
{
	CLEANUP(jit_table_deinit) struct jit_table table = {0};
	g_assert_cmpuint(perf_map_parse(&table, input), <=, input.size);
	look_up_codes(&table);
}

void fuzz_demangle(struct bytes input)
{
	g_autofree char *symbol = g_strndup((const char *)input.data, input.size);
	g_autoptr(GString) name = g_string_new(NULL);
	g_autoptr(GString) signature = g_string_new(NULL);
	demangle_function(name, signature, symbol);
	demangle_whole(name, symbol);
}
