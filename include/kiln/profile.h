/* Profiles: reading any format that Kiln knows, looking inside, and writing. */
#ifndef KILN_PROFILE_H
#define KILN_PROFILE_H

#include <kiln/symbolizer.h>
#include <kiln/tree.h>

KILN_BEGIN_DECLARATIONS

struct kiln_profile;

struct kiln_profile_info {
	const char *command, *host;
	size_t sample_count, event_count;
	size_t default_event;
	uint64_t lost;
	uint64_t start_time, end_time; /* nanoseconds, on the samples' clock */
	bool cut_short;
};

struct kiln_event {
	const char *name, *unit;
};

enum kiln_state { KILN_RUNNING, KILN_RUNNABLE, KILN_BLOCKED };

struct kiln_sample {
	uint64_t time;
	uint64_t weight; /* in its event's unit */
	uint64_t count;	 /* above 1 if the file had summed samples */
	size_t event;
	int32_t pid, tid, cpu; /* -1 if unknown */
	const char *thread_name;
	enum kiln_state state;
	uint32_t stack; /* equal for samples with the same addresses */
};

struct kiln_profile_frame {
	struct kiln_frame source;
	const char *module;
	uint64_t offset; /* in the module */
	bool is_inlined, is_kernel;
};

struct kiln_function {
	const char *name, *module;
};

/* `symbolizer` names the addresses of files that have no names in them, and may be NULL. */
KILN_API struct kiln_error *kiln_profile_read(const char *path, struct kiln_symbolizer *symbolizer,
					      struct kiln_profile **profile);

/* `format` is as for `kiln export`, but not "html". The file appears whole or not at all. */
KILN_API struct kiln_error *kiln_profile_write(const struct kiln_profile *profile,
					       const char *format, const char *path);

KILN_API void kiln_profile_destroy(struct kiln_profile *profile);

KILN_API struct kiln_profile_info kiln_profile_get_info(const struct kiln_profile *profile);

/* Each is false past the last one. */
KILN_API bool kiln_profile_event(const struct kiln_profile *profile, size_t index,
				 struct kiln_event *event);
KILN_API bool kiln_profile_sample(const struct kiln_profile *profile, size_t index,
				  struct kiln_sample *sample);
KILN_API bool kiln_profile_function(const struct kiln_profile *profile, uint64_t key,
				    struct kiln_function *function);

/*
 * A stack's frames, innermost first, inlined ones included. Fills at most `capacity` and returns
 * how many there are. A stack that could not be finished ends in the function "[truncated]".
 */
KILN_API size_t kiln_profile_frames(const struct kiln_profile *profile, uint32_t stack,
				    struct kiln_profile_frame *frames, size_t capacity);

/* A new tree of one event's samples. Its addresses are keys for kiln_profile_function. */
KILN_API struct kiln_tree *kiln_profile_tree(const struct kiln_profile *profile, size_t event);

KILN_END_DECLARATIONS

#endif
