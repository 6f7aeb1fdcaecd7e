/* Keeps the builder's view of the kernel's address space up to date as modules come and go. */
#pragma once

#include "base/intern.h"
#include "model/event.h"
#include "system/kernel.h"

/* Zero knows nothing yet. */
struct kernel_maps {
	struct kernel_layout layout;
	uint64_t read_at;	     /* or 0 */
	struct id_map unknown_pages; /* that have already caused a reading */
};

/* Emits the changes to the kernel's maps that `sample` may depend on. */
void kernel_maps_prepare(struct kernel_maps *maps, const struct event *sample,
			 struct event_sink *sink);

void kernel_maps_deinit(struct kernel_maps *maps);
