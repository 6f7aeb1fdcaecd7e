#include "symbolize/split_functions.h"

#include "arch/direct_call.h"
#include "binary/symbols.h"

/* A caller's address is the last byte of its call, which no sample's own address can be. */
static bool calls_rest(struct binary *binary, uint64_t address, const struct source_function *head)
{
	uint16_t machine = binary_header(binary)->machine;
	struct bytes code = binary_bytes_at(binary, address + 1 - direct_call_size(machine));
	uint64_t target;
	struct symbol callee;
	if (!direct_call_target(machine, code, address + 1, &target) ||
	    !symbols_find_address(binary, SYMBOL_CODE, target, NULL, &callee) ||
	    callee.address != target || !strstr(callee.name, ".part."))
		return false;
	struct resolution rest = {0};
	resolve_address(binary, target, &rest);
	bool same = rest.frames.count && vec_last(&rest.frames)->function == head;
	vec_deinit(&rest.frames);
	return same;
}

/* Where the rest was inlined too, the call that is in no source is placed at the function's name.
 */
static bool holds_rest(const struct source_frame *frame, const struct source_frame *inlined)
{
	const struct source_function *function = frame->function;
	return function == inlined->function && frame->column && frame->line == function->line &&
	       frame->column == function->column;
}

void join_split_functions(struct binary *binary, uint64_t address, struct resolution *resolution)
{
	struct source_frame *frames = resolution->frames.items;
	if (resolution->frames.count < 2)
		return;
	size_t kept = 0;
	for (size_t i = 0; i < resolution->frames.count; i++)
		if (i ? !kept || !holds_rest(&frames[i], &frames[kept - 1])
		      : !calls_rest(binary, address, frames->function))
			frames[kept++] = frames[i];
	resolution->frames.count = kept;
}
