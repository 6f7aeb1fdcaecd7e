/*
 * A profile: append-only tables that refer to each other by 32-bit id, an id being a row's
 * position. Read the tables directly; add to them through the functions here. Members marked
 * "string" are ids in `strings`, where 0 is "". Row 0 of each table but `events`, `mappings` and
 * `notes` is always there and means "none". A row refers only to earlier rows of its own table.
 */
#pragma once

#include "base/build_id.h"
#include "base/string_table.h"
#include "model/samples.h"

enum module_kind {
	MODULE_NONE, /* no mapping held the address; offsets are user addresses or 0 */
	MODULE_FILE,
	MODULE_VDSO,
	MODULE_JIT,	      /* anonymous code of one process; offsets are addresses */
	MODULE_KERNEL,	      /* offsets count from _text */
	MODULE_KERNEL_MODULE, /* offsets count from the start of its text */
	MODULE_BPF,	      /* and other generated kernel code; offsets count from its start */
	MODULE_KINDS,
};

/* What symbolizing made of a module, from worst to best after the first. */
enum symbol_status {
	SYMBOLS_NOT_TRIED,
	SYMBOLS_NO_FILE,
	SYMBOLS_WRONG_FILE, /* the file at its path has another build ID */
	SYMBOLS_RESTRICTED, /* no permission, as with kptr_restrict */
	SYMBOLS_STRIPPED,
	SYMBOLS_NAMES,
	SYMBOLS_LINES,
	SYMBOL_STATUSES,
};

/* Interned by the members up to and including `build_id`. */
struct module {
	uint32_t path;	   /* string: as the process saw it, or "[vdso]", "[kernel.kallsyms]" */
	uint32_t name;	   /* string: "libc.so.6", "[ext4]"; 0 asks for the path's last part */
	uint32_t instance; /* tells apart modules that have no build ID, such as a JIT's process */
	uint8_t kind;	   /* enum module_kind */
	/* A location's offset is an ELF virtual address, unless the file was not at hand. */
	bool has_file_offsets;
	struct build_id build_id;
	uint32_t symbol_status; /* enum symbol_status */
	uint32_t symbol_source; /* string: the file that gave the names */
	uint32_t symbol_remedy; /* string: what would give names, if known better than by status */
};

/* The root of every stack that could not be finished. Location 0 is in no stack. */
enum { LOCATION_TRUNCATED = 1 };

/* The offset of a kernel address whose distance from known code is hidden or not known. */
#define KERNEL_OFFSET_UNKNOWN UINT64_MAX

/* An instruction. In a caller it is the return address less one, so inside the call. */
struct location {
	uint64_t offset;
	uint32_t module;
	uint32_t variant; /* tells apart code that shares an offset, such as recompiled JIT code */
};

/* `location`, called from the stack `parent`. Stack 0 is empty. */
struct stack {
	uint32_t parent, location;
};

enum function_flag {
	FUNCTION_PLACEHOLDER = 1, /* the name stands for unknown code: "[libfoo.so]", "foo+0x1a0" */
	FUNCTION_KERNEL = 2,	  /* follows from the module */
	FUNCTION_JIT = 4,	  /* follows from the module */
};

/* Interned by module, name and scope. */
struct function {
	uint32_t module;
	uint32_t name;	/* string: demangled, qualified, without parameters or clone suffix */
	uint32_t scope; /* string: tells apart namesakes, such as static functions of two files */
	uint32_t linkage_name; /* string */
	uint32_t file;	       /* string: where it is defined */
	uint32_t line;
	uint32_t flags; /* enum function_flag */
};

/* A place in a function. If `caller` is not 0, the function was inlined into that frame. */
struct frame {
	uint32_t caller;
	uint32_t function;
	uint32_t file; /* string */
	uint32_t line;
};

/* What a location means. */
struct location_symbol {
	uint32_t frame;	 /* the innermost; 0 until it is symbolized */
	uint32_t offset; /* from the start of the outermost function's symbol, or 0 */
};

/* One program in one pid: exec and the reuse of a pid each start a new row. */
struct process {
	int32_t pid;	      /* -1 if unknown */
	uint32_t name;	      /* string */
	uint32_t forked_from; /* the process whose mappings it had at `start_time`, or 0 */
	uint32_t labels;      /* of the run or machine that it came from, in a merged profile */
	uint64_t start_time;
};

/* A thread as it was for some samples: a new name or cgroup makes a new row. Interned whole. */
struct thread {
	uint32_t process;
	int32_t tid;	 /* -1 if unknown */
	uint32_t name;	 /* string */
	uint32_t cgroup; /* string */
	uint32_t labels;
};

/* A list of labels. Interned whole. */
struct label {
	uint32_t next;
	uint32_t key, value; /* strings */
	uint32_t unit;	     /* string: not 0 if the value is a decimal number */
};

/* User addresses that a process mapped at `time`. Kernel addresses are never stored. */
struct mapping {
	uint64_t start, end;
	uint64_t file_offset;
	uint64_t bias; /* an address less this is its location's offset */
	uint64_t time;
	uint32_t process, module;
	uint32_t protection; /* PROT_READ, PROT_WRITE, PROT_EXEC */
};

enum event_flag {
	EVENT_TIMER = 1,     /* taken by an interrupt, after the costly instruction has finished */
	EVENT_PRECISE = 2,   /* the address is that of the instruction that caused the event */
	EVENT_USER_ONLY = 4, /* kernel time yields no samples */
	EVENT_WALL = 8,	     /* weights are wall-clock time, and samples have a state */
	/* Merged from runs at several rates. `period` is the mean of the fastest. */
	EVENT_MIXED_RATES = 16,
};

/* A kind of sample. Weights of different events never add up. */
struct event_type {
	uint32_t name;	    /* string: "cycles", "cpu-clock:u", "alloc_space" */
	uint32_t unit;	    /* string: of weights: "nanoseconds", "count", "bytes" */
	uint32_t flags;	    /* enum event_flag */
	uint32_t frequency; /* samples a second, or 0 */
	uint64_t period;    /* or 0 */
};

/* Something that the reader of a report should know and that the tables do not show. */
struct note {
	uint32_t message, remedy; /* strings */
};

struct profile_info {
	uint32_t command, host, kernel_release; /* strings */
	uint32_t machine;			/* string: as `uname -m` gives it */
	uint32_t recorder;			/* string: "kiln 0.1.0", "perf 6.1", "pprof" */
	uint32_t capture;			/* string: how stacks were taken */
	uint32_t cpu_count;
	uint32_t default_event;
	uint64_t start_time, end_time; /* nanoseconds on the samples' clock; both 0 if untimed */
	uint64_t start_realtime;       /* nanoseconds since 1970 at `start_time`, or 0 */
	uint64_t lost;		       /* samples */
	uint64_t unsampled_time;       /* CPU nanoseconds that could not be sampled */
	uint64_t skipped_records;      /* of an imported file, of kinds that Kiln does not model */
	uint32_t cut_short;	       /* 1 if the recording did not end in good order */
};

struct profile {
	struct profile_info info;
	struct string_table strings;
	VEC(struct event_type) events;
	VEC(struct module) modules;
	VEC(struct location) locations;
	VEC(struct location_symbol) symbols; /* one for each location */
	VEC(struct stack) stacks;
	VEC(struct function) functions;
	VEC(struct frame) frames;
	VEC(struct process) processes;
	VEC(struct thread) threads;
	VEC(struct label) labels;
	VEC(struct mapping) mappings; /* in time order for each process */
	VEC(struct note) notes;
	struct samples samples;
	struct {
		struct intern_index modules, locations, stacks, functions, frames, threads, labels,
			notes;
	} index;
};

struct profile *profile_create(void);
void profile_destroy(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_destroy)

static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return string_table_get(&profile->strings, id);
}

/* NULL is "". */
uint32_t profile_intern_string(struct profile *profile, const char *text);

/* Each returns the id of the row, which is added if it is new. */
uint32_t profile_intern_module(struct profile *profile, struct module module);
uint32_t profile_intern_location(struct profile *profile, struct location location);
uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t location);
uint32_t profile_intern_function(struct profile *profile, struct function function);
uint32_t profile_intern_frame(struct profile *profile, struct frame frame);
uint32_t profile_intern_thread(struct profile *profile, struct thread thread);
uint32_t profile_intern_label(struct profile *profile, struct label label);

/* A location that arrives with its names. `offset` may be 0. */
uint32_t profile_intern_named_location(struct profile *profile, uint32_t module, uint64_t offset,
				       uint32_t frame);

/* There may be up to MAX_EVENT_TYPES. */
uint32_t profile_add_event_type(struct profile *profile, struct event_type type);
uint32_t profile_add_process(struct profile *profile, struct process process);
void profile_add_mapping(struct profile *profile, struct mapping mapping);

/* A repeat is dropped. `remedy` may be NULL. */
void profile_add_note(struct profile *profile, const char *message, const char *remedy);

/* Gives each location without a frame its module's placeholder. Views rely on this. */
void profile_name_unresolved(struct profile *profile);

/* For each stack, whether its root is LOCATION_TRUNCATED. Free with g_free. */
bool *profile_truncated_stacks(const struct profile *profile);

static inline bool module_in_kernel(const struct module *module)
{
	return module->kind >= MODULE_KERNEL;
}
