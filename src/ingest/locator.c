#include "ingest/locator.h"

#include "ingest/jit/jit.h"

#include <elf.h>
#include <sys/mman.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { CACHE_BITS = 15, PAGE_OFFSET_MASK = 4095 };

/* A cache slot. No address space has version 0. */
struct located {
	uint64_t address;
	uint32_t version, location;
};

/* The same for a frame on top of a stack, which saves looking up the location and then the stack.
 */
struct called {
	uint64_t address;
	uint32_t version, parent, stack;
};

/* A cache slot for a whole stack, which costs one wait for memory where frames cost one each. */
struct whole_stack {
	uint64_t digest;
	uint32_t check, stack;
};

void locator_init(struct locator *locator, struct tasks *tasks)
{
	*locator = (struct locator){
		.tasks = tasks,
		.kernel_version = tasks_draw_serial(tasks),
		.kernel_image = images_intern(tasks->images,
					      &(struct map_event){.path = KERNEL_PATH}, true),
		.cache = g_new0(struct located, 1 << CACHE_BITS),
		.wholes = g_new0(struct whole_stack, 1 << (CACHE_BITS + 1)),
		.calls = g_new0(struct called, 1 << CACHE_BITS),
	};
}

void locator_deinit(struct locator *locator)
{
	address_space_deinit(&locator->kernel);
	g_free(locator->cache);
	g_free(locator->calls);
	g_free(locator->wholes);
}

void locator_switch_profile(struct locator *locator)
{
	locator->kernel_version = tasks_draw_serial(locator->tasks);
}

void locator_map_kernel(struct locator *locator, const struct event *event)
{
	const struct map_event *map = &event->map;
	struct mapping mapping = {
		.start = map->start,
		.end = map->start + MIN(map->size, UINT64_MAX - map->start),
		.bias = map->start,
	};
	if (event->kind == EVENT_UNMAP) {
		address_space_remove(&locator->kernel, mapping.start, mapping.end);
	} else {
		mapping.module = images_intern(locator->tasks->images, map, true);
		address_space_insert(&locator->kernel, &mapping);
		if (images_of(locator->tasks->images, &mapping)->kind == MODULE_KERNEL)
			locator->kernel_image = mapping.module;
	}
	locator->kernel_version = tasks_draw_serial(locator->tasks);
}

static struct location locate_in_kernel(struct locator *locator, uint64_t address)
{
	struct images *images = locator->tasks->images;
	const struct mapping *mapping = address_space_find(&locator->kernel, address);
	if (mapping) {
		/* With a start that kptr_restrict hid, the offset would be the address. */
		uint64_t offset = address - mapping->bias;
		bool hidden = !mapping->bias || offset > UINT32_MAX;
		return (struct location){hidden ? KERNEL_OFFSET_UNKNOWN : offset,
					 images_module(images, images_of(images, mapping), false)};
	}
	if (!locator->tasks->live)
		return (struct location){0};
	return (struct location){
		KERNEL_OFFSET_UNKNOWN,
		images_module(images, &images->list.items[locator->kernel_image], false)};
}

static uint32_t locate_in_task(struct locator *locator, struct task *task,
			       const struct mapping *mapping, uint64_t address, uint64_t time)
{
	struct images *images = locator->tasks->images;
	struct location location = {.offset = is_kernel_address(address) ? 0 : address};
	if (mapping && images_of(images, mapping)->kind != MODULE_NONE) {
		uint64_t bias;
		location.module = tasks_module(locator->tasks, task, mapping, &bias);
		location.offset = address - bias;
		if (location.module == task->jit_module) {
			task->runs_generated_code = true;
			jit_advance(task->jit, images->profile, time);
			return jit_intern_location(task->jit, images->profile, location.module,
						   address, time);
		}
	}
	return profile_intern_location(images->profile, location);
}

/* `task` is NULL for the kernel. */
static uint32_t locate(struct locator *locator, struct task *task, uint64_t address, uint64_t time)
{
	uint32_t version = task ? task->version : locator->kernel_version;
	uint64_t hash = (address ^ (uint64_t)version << 40) * 0x9e3779b97f4a7c15U;
	struct located *slot = &locator->cache[hash >> (64 - CACHE_BITS)];
	if (G_LIKELY(slot->address == address && slot->version == version))
		return slot->location;
	uint32_t location;
	if (task) {
		const struct mapping *mapping = address_space_find(&task->space, address);
		location = locate_in_task(locator, task, mapping, address, time);
		task->has_cached_gaps |= !mapping;
	} else {
		location = profile_intern_location(locator->tasks->images->profile,
						   locate_in_kernel(locator, address));
	}
	*slot = (struct located){address, version, location};
	return location;
}

static uint32_t push_frame(struct locator *locator, struct task *task, uint32_t parent,
			   uint64_t address, uint64_t time)
{
	uint32_t version = task ? task->version : locator->kernel_version;
	uint64_t hash = (address ^ (uint64_t)version << 40) * 0x9e3779b97f4a7c15U;
	struct called *slot =
		&locator->calls[((hash >> (64 - CACHE_BITS)) ^ parent) % (1 << CACHE_BITS)];
	if (G_LIKELY(slot->address == address && slot->parent == parent &&
		     slot->version == version))
		return slot->stack;
	uint32_t location = locate(locator, task, address, time);
	*slot = (struct called){
		address, version, parent,
		profile_intern_stack(locator->tasks->images->profile, parent, location)};
	return slot->stack;
}

static uint32_t intern_frames(struct locator *locator, struct task_thread *thread,
			      const struct address_stack *stack, uint64_t time)
{
	struct profile *profile = locator->tasks->images->profile;
	struct task *task = thread->task;
	uint32_t root = stack->truncated ? profile_intern_stack(profile, 0, LOCATION_TRUNCATED) : 0;
	size_t count = stack->addresses.count, user_count = count - stack->kernel_count;
	if (thread->last_root != root || thread->last_version != task->version)
		thread->last_stack.count = 0;
	if (thread->last_kernel_version != locator->kernel_version ||
	    thread->last_user_count != user_count)
		thread->last_stack.count =
			MIN(thread->last_stack.count, MIN(thread->last_user_count, user_count));
	thread->last_root = root;
	thread->last_version = task->version;
	thread->last_kernel_version = locator->kernel_version;
	thread->last_user_count = user_count;

	const uint64_t *addresses = stack->addresses.items;
	size_t depth = 0, comparable = MIN(count, thread->last_stack.count);
	thread->last_stack.count = 0;
	vec_reserve(&thread->last_stack, count);
	struct known_frame *frames = thread->last_stack.items;
	while (depth < comparable && frames[depth].address == addresses[count - 1 - depth])
		depth++;
	uint32_t id = depth ? frames[depth - 1].stack : root;
	for (; depth < count; depth++) {
		uint64_t address = addresses[count - 1 - depth];
		id = push_frame(locator, depth < user_count ? task : NULL, id, address, time);
		frames[depth] = (struct known_frame){address, id};
	}
	thread->last_stack.count = count;
	return id;
}

uint32_t locator_intern_stack(struct locator *locator, struct task_thread *thread,
			      const struct address_stack *stack, uint64_t time)
{
	struct task *task = thread->task;
	if (task->runs_generated_code &&
	    jit_advance(task->jit, locator->tasks->images->profile, time))
		task->version = tasks_draw_serial(locator->tasks);
	uint64_t seed =
		((uint64_t)task->version << 32 | locator->kernel_version) * 0x9e3779b97f4a7c15U +
		stack->kernel_count * 2 + stack->truncated;
	XXH128_hash_t hash = XXH3_128bits_withSeed(stack->addresses.items,
						   stack->addresses.count * sizeof(uint64_t), seed);
	struct whole_stack *slot = &locator->wholes[hash.high64 >> (63 - CACHE_BITS)];
	if (slot->digest != hash.low64 || slot->check != (uint32_t)hash.high64)
		*slot = (struct whole_stack){hash.low64, (uint32_t)hash.high64,
					     intern_frames(locator, thread, stack, time)};
	return slot->stack;
}

/* Data segments, .bss among them, lie where the program headers of the mapped code put them. */
static void build_data_space(struct tasks *tasks, struct task *task)
{
	task->data_space_built = true;
	for (const struct mapping *code = address_space_next(&task->space, 0); code;
	     code = address_space_next(&task->space, code->end)) {
		struct mapped_image *image = images_of(tasks->images, code);
		struct mapping data = {0};
		if (!(code->protection & PROT_EXEC) ||
		    !images_elf_bias(tasks->images, code, &data.bias))
			continue;
		data.module = images_module(tasks->images, image, false);
		size_t count;
		const struct segment *segments = binary_segments(image->binary, &count);
		for (size_t i = 0; i < count; i++) {
			data.start = data.bias + segments[i].address;
			data.end = data.start + segments[i].memory_size;
			if (segments[i].type == PT_LOAD)
				address_space_insert(&task->data_space, &data);
		}
	}
}

struct data_address locator_find_data(struct locator *locator, struct task *task, uint64_t address)
{
	const struct mapping *mapping = address_space_find(&locator->kernel, address);
	if (is_kernel_address(address) || (mapping && mapping->bias)) {
		struct location location = mapping ? locate_in_kernel(locator, address)
						   : (struct location){KERNEL_OFFSET_UNKNOWN};
		if (location.offset == KERNEL_OFFSET_UNKNOWN)
			return (struct data_address){address & PAGE_OFFSET_MASK};
		return (struct data_address){location.offset, location.module};
	}
	if (!task->data_space_built)
		build_data_space(locator->tasks, task);
	mapping = address_space_find(&task->data_space, address);
	if (!mapping)
		return (struct data_address){address};
	return (struct data_address){address - mapping->bias, mapping->module};
}
