#include "formats/script/script_stack.h"

#include "formats/embedded.h"
#include "formats/script/script_line.h"

void script_stack_init(struct script_stack *stack, struct profile *profile)
{
	*stack = (struct script_stack){.profile = profile};
	string_table_init(&stack->lines);
	string_table_init(&stack->texts);
	vec_resize(&stack->known, 1);
}

void script_stack_deinit(struct script_stack *stack)
{
	vec_deinit(&stack->entries);
	string_table_deinit(&stack->lines);
	string_table_deinit(&stack->texts);
	vec_deinit(&stack->known);
	id_map_deinit(&stack->modules);
	id_map_deinit(&stack->functions);
}

static uint32_t module_of(struct script_stack *stack, const struct script_frame *frame)
{
	bool in_kernel = embedded_is_kernel_address(frame->address);
	uint32_t text = text_intern(&stack->texts, frame->file);
	uint64_t *module = id_map_at(&stack->modules, (uint64_t)text << 1 | in_kernel);
	if (!*module) {
		const char *path = string_table_get(&stack->texts, text);
		*module = 1 + embedded_intern_module(stack->profile,
						     !*path && in_kernel ? "[kernel]" : path, NULL,
						     in_kernel);
	}
	return (uint32_t)*module - 1;
}

bool script_stack_add_frame(struct script_stack *stack, struct text line)
{
	line = text_trim(line);
	uint32_t id = text_intern(&stack->lines, line);
	if (id == stack->known.count) {
		struct script_frame frame;
		struct script_entry entry = {0};
		if (script_parse_frame(line, &frame))
			entry = (struct script_entry){
				.address = frame.address,
				.symbol = text_intern(&stack->texts, frame.symbol),
				.module = module_of(stack, &frame),
				.offset = frame.offset <= UINT32_MAX ? (uint32_t)frame.offset : 0,
				.known = id,
				.is_inlined = frame.is_inlined,
			};
		vec_push(&stack->known, entry);
	}
	if (!stack->known.items[id].known)
		return false;
	vec_push(&stack->entries, stack->known.items[id]);
	return true;
}

void script_stack_add_source(struct script_stack *stack, struct text line)
{
	struct script_entry *entry = vec_last(&stack->entries);
	line = text_trim(line);
	if (text_ends_with(line, " (inlined)")) {
		entry->is_inlined = true;
		line.end -= strlen(" (inlined)");
	}
	if (text_split_line_number(&line, &entry->line) && entry->line)
		entry->file = text_intern(&stack->profile->strings, line);
}

static uint32_t function_of(struct script_stack *stack, uint32_t module, uint32_t symbol)
{
	uint64_t *function = id_map_at(&stack->functions, (uint64_t)module << 32 | symbol);
	if (!*function)
		*function = embedded_intern_function(stack->profile, module,
						     string_table_get(&stack->texts, symbol), 0);
	return (uint32_t)*function;
}

/* The last of the entries is the function that the others were inlined into. */
static uint32_t location_of(struct script_stack *stack, const struct script_entry *entries,
			    size_t count)
{
	const struct script_entry *outer = &entries[count - 1];
	uint32_t frame = 0;
	for (size_t i = count; i-- > 0;)
		if (entries[i].symbol)
			frame = profile_intern_frame(
				stack->profile,
				(struct frame){frame,
					       function_of(stack, outer->module, entries[i].symbol),
					       entries[i].file, entries[i].line});
	uint32_t location =
		embedded_intern_location(stack->profile, outer->module, outer->address, frame);
	if (frame && location != LOCATION_TRUNCATED)
		stack->profile->symbols.items[location].offset = outer->offset;
	return location;
}

uint32_t script_stack_finish(struct script_stack *stack)
{
	const struct script_entry *entries = stack->entries.items;
	uint32_t id = 0;
	for (size_t end = stack->entries.count, start; end > 0; end = start) {
		const struct script_entry *outer = &entries[end - 1];
		for (start = end - 1; start > 0 && entries[start - 1].is_inlined &&
				      entries[start - 1].address == outer->address;)
			start--;
		bool stands_alone = end - start == 1 && !outer->line;
		uint32_t location = stands_alone ? outer->location : 0;
		if (!location)
			location = location_of(stack, &entries[start], end - start);
		if (stands_alone)
			stack->known.items[outer->known].location = location;
		id = profile_intern_stack(stack->profile, id, location);
	}
	stack->entries.count = 0;
	return id;
}
