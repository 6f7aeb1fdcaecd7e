#include "session/load.h"

#include "formats/readers.h"
#include "ingest/builder.h"
#include "symbolize/symbolize.h"

enum { INLINE_ALLOWANCE = 10 * 1000 * 1000, INLINE_FRAMES_PER_NODE = 50 };

/* Views make a node of each inline frame of each stack, which can be the square of a file's size.
 */
static struct kiln_error *check_inline_frames(const struct profile *profile)
{
	g_autofree uint32_t *depths = g_new0(uint32_t, profile->frames.count);
	for (size_t i = 1; i < profile->frames.count; i++)
		depths[i] = depths[profile->frames.items[i].caller] + 1;
	uint64_t total = 0;
	vec_for_each (stack, &profile->stacks)
		total += depths[profile->symbols.items[stack->location].frame];
	if (total <= INLINE_ALLOWANCE + (uint64_t)profile->stacks.count * INLINE_FRAMES_PER_NODE)
		return NULL;
	return error_new(
		KILN_ERROR_LIMIT,
		"its inline frames are past the limit of %d million plus %d for each stack node",
		INLINE_ALLOWANCE / 1000000, INLINE_FRAMES_PER_NODE);
}

/* A sum that wrapped around would make every share wrong. */
static bool sum_overflows(const uint64_t *values, size_t count)
{
	uint64_t sum = 0;
	array_for_each (value, values, count)
		if (__builtin_add_overflow(sum, *value, &sum))
			return true;
	return false;
}

static struct kiln_error *check_totals(const struct samples *samples)
{
	if (sum_overflows(samples->weight, samples->count) ||
	    sum_overflows(samples->counts, samples->count))
		return error_new(KILN_ERROR_LIMIT,
				 "its weights add up to 2^64 or more; scale them down");
	return NULL;
}

/* Reads `bytes` if `path` is NULL. */
static struct kiln_error *load(const char *path, struct bytes bytes, struct binary_store *store,
			       struct profile **profile)
{
	g_autoptr(Profile) loaded = profile_create();
	struct builder *builder = builder_create(loaded, store, false);
	struct event_sink *sink = builder_sink(builder);
	bool symbolized = false;
	struct kiln_error *error = path ? formats_read(path, loaded, sink, &symbolized)
					: formats_read_bytes(bytes, loaded, sink, &symbolized);
	if (!error)
		builder_finish(builder);
	builder_destroy(builder);
	if (error)
		return error;
	if (!symbolized)
		symbolize_profile(loaded, store, false);
	profile_name_unresolved(loaded);
	TRY(error_wrap(check_totals(&loaded->samples) ?: check_inline_frames(loaded), "%s",
		       path ? path : "the profile"));
	*profile = g_steal_pointer(&loaded);
	return NULL;
}

struct kiln_error *session_load(const char *path, struct binary_store *store,
				struct profile **profile)
{
	return load(path, (struct bytes){0}, store, profile);
}

struct kiln_error *session_load_bytes(struct bytes bytes, struct binary_store *store,
				      struct profile **profile)
{
	return load(NULL, bytes, store, profile);
}
