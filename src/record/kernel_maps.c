#include "record/kernel_maps.h"

#include "record/clock.h"

#include <sys/mman.h>

/* How long a reading holds for addresses outside the image, which may be reused. */
#define SHELF_LIFE (100 * MILLISECOND)

static bool is_stale(struct kernel_maps *maps, const struct event *sample)
{
	if (!maps->read_at)
		return true;
	if (maps->layout.restricted || sample->time < maps->read_at)
		return false;
	uint64_t age = sample->time - maps->read_at;
	const struct kernel_range *range = NULL;
	for (size_t i = 0; i < sample->sample.kernel.count; i++) {
		uint64_t address = sample->sample.kernel.items[i];
		if (!range || address < range->start || address >= range->end)
			range = kernel_layout_find(&maps->layout, address);
		bool is_new = !range && !id_map_find(&maps->unknown_pages, address >> 12);
		if (!range)
			id_map_at(&maps->unknown_pages, address >> 12);
		if (is_new || ((!range || range->kind != KERNEL_RANGE_IMAGE) && age >= SHELF_LIFE))
			return true;
	}
	return false;
}

static bool has_range(const struct kernel_layout *layout, const struct kernel_range *range)
{
	const struct kernel_range *found = kernel_layout_find(layout, range->start);
	return found && found->start == range->start && found->end == range->end &&
	       g_str_equal(found->name, range->name) &&
	       !memcmp(&found->build_id, &range->build_id, sizeof range->build_id);
}

/* Emits an event of `kind` for each range of `layout` that `other` lacks. */
static void emit_difference(const struct kernel_layout *layout, const struct kernel_layout *other,
			    enum event_kind kind, uint64_t time, struct event_sink *sink)
{
	vec_for_each (range, &layout->ranges) {
		if (has_range(other, range))
			continue;
		struct event event = {kind, PID_KERNEL, PID_KERNEL, CPU_UNKNOWN, time};
		event.map = (struct map_event){
			.start = range->start,
			.size = range->end - range->start,
			.path = range->name,
			.build_id = range->build_id,
			.protection = PROT_READ | PROT_EXEC,
			.generated = range->kind == KERNEL_RANGE_GENERATED,
		};
		sink->emit(sink, &event);
	}
}

void kernel_maps_prepare(struct kernel_maps *maps, const struct event *sample,
			 struct event_sink *sink)
{
	if (!sample->sample.kernel.count || !is_stale(maps, sample))
		return;
	/* Samples are late by the time that they are built, and this reading serves all of those.
	 */
	maps->read_at = clock_now();
	struct kernel_layout layout = kernel_layout_reread(&maps->layout);
	emit_difference(&maps->layout, &layout, EVENT_UNMAP, sample->time, sink);
	emit_difference(&layout, &maps->layout, EVENT_MAP, sample->time, sink);
	kernel_layout_deinit(&maps->layout);
	maps->layout = layout;
}

void kernel_maps_deinit(struct kernel_maps *maps)
{
	kernel_layout_deinit(&maps->layout);
	id_map_deinit(&maps->unknown_pages);
}
