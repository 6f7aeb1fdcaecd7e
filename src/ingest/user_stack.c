#include "ingest/user_stack.h"

#include "system/process_memory.h"

#include <sys/mman.h>

/* What was worked out about generated code is dropped this often, as the code may be replaced. */
enum { GENERATED_CODE_LIFETIME = 2000000000 };

void user_stacks_deinit(struct user_stacks *stacks)
{
	unwinder_destroy(stacks->unwinder);
	vec_deinit(&stacks->pieces);
}

static bool find_code(void *context, uint64_t address, struct code_region *region)
{
	const struct user_stacks *stacks = context;
	struct images *images = stacks->tasks->images;
	const struct mapping *mapping = address_space_find(&stacks->task->space, address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return false;
	*region = (struct code_region){.generated = images_of(images, mapping)->kind == MODULE_JIT};
	if (images_elf_bias(images, mapping, &region->bias))
		region->binary = images_of(images, mapping)->binary;
	return true;
}

static bool read_code(void *context, uint64_t address, void *buffer, size_t size)
{
	const struct user_stacks *stacks = context;
	return process_memory_read(stacks->task->pid, address, buffer, size);
}

static void append_chain(InstructionList *out, const uint64_t *chain, size_t first, size_t count)
{
	vec_reserve(out, count);
	uint64_t *at = out->items;
	for (size_t i = first; i < count; i++)
		at[out->count + i - first] = chain[i] - (i > 0 && chain[i]);
	out->count += count - first;
}

/* A frame-pointer chain skips the caller of a function that has not saved the link register. */
static void append_chain_with_link(struct user_stacks *stacks, const struct unwind_target *target,
				   const struct unwind_sample *sample, InstructionList *out)
{
	uint64_t link = sample->registers.value[ARM64_LR] & ((UINT64_C(1) << 48) - 1);
	struct code_region region;
	vec_push(out, sample->chain[0]);
	if (sample->layout->return_address == ARM64_LR &&
	    registers_have(&sample->registers, ARM64_LR) && find_code(stacks, link, &region) &&
	    unwinder_is_leaf(stacks->unwinder, target, sample->layout, sample->chain[0]))
		vec_push(out, link - 1);
	append_chain(out, sample->chain, 1, sample->chain_length);
}

/*
 * The kernel's copy ends at a page that was never touched, such as one in an unused buffer. Reading
 * the frame from outside maps the shared page of zeros there, and later copies go through.
 */
static void bridge_untouched_pages(const struct user_stacks *stacks)
{
	enum { LARGEST_COPY = 65536, SMALLEST_PAGE = 4096 };
	if (!stacks->tasks->live || stacks->pieces.count != 1)
		return;
	const struct stack_piece *copy = stacks->pieces.items;
	uint64_t end = copy->address + copy->bytes.size;
	uint64_t frame_end = unwinder_unread_frame_end(stacks->unwinder);
	if (end % SMALLEST_PAGE || frame_end <= end || frame_end - copy->address > LARGEST_COPY)
		return;
	g_autofree void *unused = g_malloc(frame_end - end);
	process_memory_read(stacks->task->pid, end, unused, frame_end - end);
}

static void unwind(struct user_stacks *stacks, const struct event *event,
		   const struct register_layout *layout, struct address_stack *stack)
{
	const struct sample_event *from = &event->sample;
	struct task *task = stacks->task;
	if (!stacks->unwinder)
		stacks->unwinder = unwinder_create();
	if (task->jit && event->time - task->code_time > GENERATED_CODE_LIFETIME) {
		task->code_time = event->time;
		task->code_version = tasks_draw_serial(stacks->tasks);
	}
	struct unwind_target target = {task->code_version, find_code,
				       stacks->tasks->live ? read_code : NULL, stacks,
				       task->serial};
	stacks->pieces.count = 0;
	for (size_t i = 0; i < from->copy_count; i++)
		if (from->copies[i].bytes.size)
			vec_push(&stacks->pieces, (struct stack_piece){from->copies[i].address,
								       from->copies[i].bytes});
	struct unwind_sample sample;
	sample.layout = layout;
	sample.pieces = stacks->pieces.items;
	sample.piece_count = stacks->pieces.count;
	sample.chain = from->user.items;
	sample.chain_length = from->user.count;
	registers_from_perf(&sample.registers, layout, from->registers.mask,
			    from->registers.values);

	/* During exec, the registers are still those of the program that is gone. */
	struct code_region region;
	if (from->kernel.count && task->came_from_exec && from->copy_count && !sample.piece_count &&
	    !find_code(stacks, sample.registers.value[layout->pc], &region))
		return;
	task->came_from_exec &= !sample.piece_count;

	bool can_walk = registers_have(&sample.registers, layout->pc) &&
			(from->copy_count ||
			 (stacks->tasks->live && registers_have(&sample.registers, layout->sp)));
	if (can_walk)
		stack->truncated =
			!unwinder_walk(stacks->unwinder, &target, &sample, &stack->addresses);
	else if (sample.chain_length)
		append_chain_with_link(stacks, &target, &sample, &stack->addresses);
	if (can_walk && stack->truncated)
		bridge_untouched_pages(stacks);
}

void user_stacks_read(struct user_stacks *stacks, struct task *task, const struct event *event,
		      struct address_stack *stack)
{
	const struct sample_event *sample = &event->sample;
	stack->addresses.count = 0;
	stack->kernel_count = sample->kernel.count;
	stack->truncated = sample->user_truncated;
	append_chain(&stack->addresses, sample->kernel.items, 0, sample->kernel.count);
	const struct profile *profile = stacks->tasks->images->profile;
	const struct register_layout *layout =
		sample->registers.mask
			? register_layout_find(profile_string(profile, profile->info.machine),
					       sample->registers.is_32_bit)
			: NULL;
	if (layout) {
		stacks->task = task;
		unwind(stacks, event, layout, stack);
		return;
	}
	append_chain(&stack->addresses, sample->user.items, 0, sample->user.count);
	/* The callers are in a copy that cannot be read. */
	if (sample->copy_count && sample->copies[0].bytes.size && sample->user.count <= 1)
		stack->truncated = true;
}
