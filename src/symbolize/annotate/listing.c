#include "symbolize/annotate/listing.h"

#include "base/demangle.h"
#include "base/string_table.h"
#include "binary/resolve.h"
#include "binary/symbols.h"
#include "symbolize/types/tally.h"

#include <inttypes.h>

struct place_key {
	uint32_t function, file; /* in `strings` */
	uint32_t line, caller;
};

struct lister {
	struct program *program;
	struct arena *arena;
	struct string_table strings;
	VEC(struct place_key) places;
	struct intern_index index;
	struct resolution resolution;
	GString *text;
};

static uint32_t intern_text(struct lister *lister, const char *text)
{
	return text ? string_table_intern(&lister->strings, text, strlen(text)) : 0;
}

/* Returns whether the code there came from `function`. */
static bool find_place(struct lister *lister, uint64_t address, const char *function,
		       uint32_t *place)
{
	resolve_address(lister->program->binary, address, &lister->resolution);
	bool is_wanted = false;
	*place = NO_INDEX;
	for (size_t i = lister->resolution.frames.count; i-- > 0;) {
		const struct source_frame *frame = &lister->resolution.frames.items[i];
		const char *name = frame->function ? frame->function->name : "";
		is_wanted |= strcmp(name, function) == 0;
		struct place_key key = {intern_text(lister, name), intern_text(lister, frame->file),
					frame->line, *place};
		*place = vec_intern(&lister->places, &lister->index, &key, sizeof key);
	}
	return is_wanted;
}

static bool append_symbol(struct lister *lister, enum symbol_kind kind, uint64_t address)
{
	struct symbol symbol;
	if (!symbols_find_address(lister->program->binary, kind, address, NULL, &symbol) ||
	    (symbol.size_is_guessed && kind == SYMBOL_DATA && symbol.address != address))
		return false;
	demangle_function(lister->text, NULL, symbol.name);
	if (address != symbol.address)
		g_string_append_printf(lister->text, "+0x%" PRIx64, address - symbol.address);
	return true;
}

static void append_named(struct lister *lister, const struct instruction *at,
			 const struct access *access, uint64_t address)
{
	struct got_slot slot;
	if (access && access->global && dwarf_qualified_name(&access->global->entry, lister->text))
		return;
	if (at->target) {
		append_symbol(lister, SYMBOL_CODE, at->target);
		return;
	}
	if (program_got_slot(lister->program, address, &slot) && slot.kind == GOT_ADDRESS)
		address = slot.value;
	const char *imported = program_import_at(lister->program, address);
	if (imported)
		demangle_function(lister->text, NULL, imported);
	else if (address && !append_symbol(lister, SYMBOL_DATA, address))
		append_symbol(lister, SYMBOL_CODE, address);
}

static const char *take_text(struct lister *lister)
{
	const char *text = lister->text->len ? arena_text(lister->arena, lister->text->str) : "";
	g_string_truncate(lister->text, 0);
	return text;
}

static void describe(struct lister *lister, const struct function_code *code, uint32_t index,
		     struct annotated_instruction *out)
{
	struct program *program = lister->program;
	const struct instruction *at = &code->graph.instructions.items[index];
	const struct access *access = function_code_access(code, index);
	out->address = at->address;
	program->decoder->format(program->decoder, binary_bytes_at(program->binary, at->address),
				 at->address, lister->text);
	out->text = take_text(lister);
	if (out->jump == NO_INDEX)
		append_named(lister, at, access, code->named[index]);
	out->symbol = take_text(lister);
	if (access && access->miss == MISS_REASONS)
		field_path_append(lister->text, &program->types, &access->path);
	out->field = take_text(lister);
}

static void copy_places(struct lister *lister, struct annotated_body *body)
{
	g_autofree const char **texts = g_new(const char *, lister->strings.strings.count);
	for (size_t i = 0; i < lister->strings.strings.count; i++)
		texts[i] = arena_text(lister->arena, string_table_get(&lister->strings, i));
	body->places = arena_new(lister->arena, struct annotated_place, lister->places.count + 1);
	vec_for_each (key, &lister->places)
		body->places[body->place_count++] = (struct annotated_place){
			texts[key->function], texts[key->file], key->line, key->caller};
}

void listing_fill(struct annotated_body *body, struct annotated_instruction *all,
		  struct program *program, const struct function_code *code, const char *function,
		  struct arena *arena)
{
	const struct flow_graph *graph = &code->graph;
	struct lister lister = {program, arena, .text = g_string_new(NULL)};
	string_table_init(&lister.strings);
	g_autofree uint32_t *kept_at = g_new(uint32_t, graph->instructions.count);
	for (uint32_t i = 0; i < graph->instructions.count; i++) {
		bool is_wanted = find_place(&lister, graph->instructions.items[i].address, function,
					    &all[i].place);
		kept_at[i] = is_wanted || !body->inlined || all[i].samples
				     ? body->instruction_count++
				     : NO_INDEX;
	}
	body->instructions =
		arena_new(arena, struct annotated_instruction, body->instruction_count + 1);
	for (uint32_t i = 0; i < graph->instructions.count; i++) {
		if (kept_at[i] == NO_INDEX)
			continue;
		const struct instruction *at = &graph->instructions.items[i];
		const struct flow_block *block = &graph->blocks.items[graph->block_of.items[i]];
		uint32_t target = at->target && at->flow != FLOW_CALL
					  ? flow_graph_find(graph, at->target)
					  : ID_NONE;
		all[i].jump = target == ID_NONE ? NO_INDEX : kept_at[target];
		for (uint32_t edge = 0; block->first == i && edge < block->in_count; edge++)
			all[i].is_jump_target |=
				graph->blocks
					.items[graph->edges_in.items[block->first_in + edge].from]
					.end != i;
		describe(&lister, code, i, &all[i]);
		body->instructions[kept_at[i]] = all[i];
	}
	copy_places(&lister, body);
	g_string_free(lister.text, TRUE);
	string_table_deinit(&lister.strings);
	vec_deinit(&lister.places);
	intern_index_deinit(&lister.index);
	vec_deinit(&lister.resolution.frames);
}
