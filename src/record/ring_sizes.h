/* How large each CPU's rings are: enough to outlast a scheduling delay, and no more. */
#pragma once

#include "record/plan.h"

enum { SMALLEST_SAMPLE_RING = 128 * 1024 };

/* A power of two. `bpf_stack_limit` is 0 unless BPF takes the samples that it can. */
size_t sample_ring_size(const struct plan *plan, size_t cpu_count, size_t bpf_stack_limit);

/* These follow from the size that the ring of samples has. */
size_t sample_ring_watermark(const struct plan *plan, size_t sample_ring);
size_t tracking_ring_size(size_t sample_ring);
