#include "api/handles.h"
#include "base/parallel.h"
#include "binary/range_map.h"
#include "binary/resolve.h"

enum { BATCH_SIZE = 1 << 20, JOB_SIZE = 256 };

static struct kiln_frame public_frame(const struct source_frame *frame)
{
	return (struct kiln_frame){frame->function ? frame->function->name : "", frame->file ?: "",
				   frame->line, frame->column};
}

size_t kiln_binary_frames(struct kiln_binary *handle, uint64_t address, struct kiln_frame *frames,
			  size_t capacity)
{
	struct resolution resolution = {0};
	resolve_address(handle->binary, address, &resolution);
	size_t count = resolution.frames.count;
	for (size_t i = 0; i < MIN(count, capacity); i++)
		frames[i] = public_frame(&resolution.frames.items[i]);
	vec_deinit(&resolution.frames);
	return count;
}

/* Addresses are resolved in their own order, for the caches' sake. */
struct batch {
	struct binary *binary;
	void (*visit)(void *context, size_t index, const struct kiln_frame *frames, size_t count);
	void *context;
	size_t first;
	VEC(struct range) by_address; /* the value is an index, less `first` */
};

static void visit_job(void *context, size_t job)
{
	const struct batch *batch = context;
	struct resolution resolution = {0};
	VEC(struct kiln_frame) frames = {0};
	for (size_t i = job * JOB_SIZE; i < MIN((job + 1) * JOB_SIZE, batch->by_address.count);
	     i++) {
		const struct range *wanted = &batch->by_address.items[i];
		resolve_address(batch->binary, wanted->low, &resolution);
		frames.count = 0;
		vec_for_each (frame, &resolution.frames)
			vec_push(&frames, public_frame(frame));
		batch->visit(batch->context, batch->first + wanted->value, frames.items,
			     frames.count);
	}
	vec_deinit(&frames);
	vec_deinit(&resolution.frames);
}

void kiln_binary_visit_frames(struct kiln_binary *handle, const uint64_t *addresses,
			      size_t address_count,
			      void (*visit)(void *context, size_t index,
					    const struct kiln_frame *frames, size_t count),
			      void *context)
{
	struct batch batch = {handle->binary, visit, context};
	for (; batch.first < address_count; batch.first += BATCH_SIZE) {
		batch.by_address.count = 0;
		for (uint32_t i = 0; i < MIN(address_count - batch.first, BATCH_SIZE); i++)
			vec_push(&batch.by_address,
				 (struct range){addresses[batch.first + i], 0, i});
		ranges_sort(batch.by_address.items, batch.by_address.count);
		resolve_prepare(handle->binary);
		parallel_for((batch.by_address.count - 1) / JOB_SIZE + 1, visit_job, &batch);
	}
	vec_deinit(&batch.by_address);
}
