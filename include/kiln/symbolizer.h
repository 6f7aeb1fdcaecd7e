/*
 * Names for addresses in ELF files. A symbolizer and its binaries may be used from several threads
 * at once. Binaries, and the strings that they give, live as long as their symbolizer.
 */
#ifndef KILN_SYMBOLIZER_H
#define KILN_SYMBOLIZER_H

#include <kiln/error.h>

KILN_BEGIN_DECLARATIONS

struct kiln_symbolizer;
struct kiln_binary;

/* Set `size` to the struct's size, and leave at zero what you do not need. */
struct kiln_symbolizer_options {
	size_t size;
	const char *symfs;	       /* a root to look under in place of / */
	const char *const *debug_dirs; /* NULL-terminated */
};

/* What is not known is "" or 0. */
struct kiln_frame {
	const char *function; /* demangled and qualified */
	const char *file;
	uint32_t line, column;
};

struct kiln_symbol {
	const char *name;
	uint64_t address, size;
	bool is_code;
};

struct kiln_variable {
	const char *name, *type;
	uint64_t address; /* if thread-local, its offset in the binary's block */
	uint64_t size;
	bool is_thread_local;
};

/* `options` may be NULL. */
KILN_API struct kiln_symbolizer *
kiln_symbolizer_create(const struct kiln_symbolizer_options *options);
KILN_API void kiln_symbolizer_destroy(struct kiln_symbolizer *symbolizer);

/* Its debug data is found and read on first use. Addresses below are the file's own. */
KILN_API struct kiln_error *kiln_symbolizer_open(struct kiln_symbolizer *symbolizer,
						 const char *path, struct kiln_binary **binary);

/* Hexadecimal, or "" if it has none. */
KILN_API const char *kiln_binary_build_id(const struct kiln_binary *binary);

/*
 * The inline frames at a code address, innermost first. Fills at most `capacity` and returns how
 * many there are. For a return address, pass it less one.
 */
KILN_API size_t kiln_binary_frames(struct kiln_binary *binary, uint64_t address,
				   struct kiln_frame *frames, size_t capacity);

/*
 * The same for many addresses, on all CPUs. `visit` is called once for each index, from several
 * threads at once and in no order; its `frames` last for that call.
 */
KILN_API void kiln_binary_visit_frames(struct kiln_binary *binary, const uint64_t *addresses,
				       size_t address_count,
				       void (*visit)(void *context, size_t index,
						     const struct kiln_frame *frames, size_t count),
				       void *context);

/* The function or variable that holds `address`. */
KILN_API bool kiln_binary_symbol_at(struct kiln_binary *binary, uint64_t address,
				    struct kiln_symbol *symbol);

/* By its demangled or its linkage name. */
KILN_API bool kiln_binary_find_symbol(struct kiln_binary *binary, const char *name,
				      struct kiln_symbol *symbol);

/* Visits global, static and thread-local variables. `variable` lasts for one call of `visit`. */
KILN_API void kiln_binary_for_each_variable(struct kiln_binary *binary,
					    void (*visit)(void *context,
							  const struct kiln_variable *variable),
					    void *context);

KILN_END_DECLARATIONS

#endif
