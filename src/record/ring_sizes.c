#include "record/ring_sizes.h"

#include <unistd.h>

#define KB ((size_t)1024)
#define MB (1024 * KB)

/* The most for the rings of all CPUs together. */
#define ALL_RINGS (512 * MB)
#define ALL_FRUGAL_BPF_RINGS (32 * MB)

/* Room for about 60 ms of samples with a full copy each. */
static size_t size_for_rate(const struct plan *plan, size_t cpu_count, size_t bpf_stack_limit)
{
	size_t size = plan->frequency * (4 * KB);
	if (!bpf_stack_limit)
		return MIN(size, 16 * MB);
	/* BPF copies less of most stacks, and far more of a few. */
	size = MAX(MIN(size, 8 * MB), 4 * bpf_stack_limit);
	return plan_is_frugal(plan) ? MIN(size, ALL_FRUGAL_BPF_RINGS / cpu_count) : size;
}

size_t sample_ring_size(const struct plan *plan, size_t cpu_count, size_t bpf_stack_limit)
{
	size_t wanted = size_for_rate(plan, cpu_count, bpf_stack_limit);
	vec_for_each (sampler, &plan->samplers) {
		size_t for_bursts =
			bpf_stack_limit && sampler_can_use_bpf(sampler) ? 16 * MB : 64 * MB;
		if (sampler_is_bursty(sampler))
			wanted = MAX(wanted, for_bursts);
	}
	size_t size = 512 * KB;
	while (size < wanted && 2 * size * cpu_count <= ALL_RINGS)
		size *= 2;
	return size;
}

size_t sample_ring_watermark(const struct plan *plan, size_t sample_ring)
{
	size_t most = MB;
	vec_for_each (sampler, &plan->samplers)
		if (sampler_is_bursty(sampler))
			most = 128 * KB;
	return MIN(sample_ring / 8, most);
}

size_t tracking_ring_size(size_t sample_ring)
{
	size_t least = MAX(64 * KB, (size_t)getpagesize());
	return CLAMP(sample_ring / 16, least, 512 * KB);
}
