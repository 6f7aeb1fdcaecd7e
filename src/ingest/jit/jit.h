/*
 * Names the code that one process generates. Runtimes may list it long after it ran, so a location
 * is named later than it is made, as of the time of its first sample.
 */
#pragma once

#include "base/bytes.h"
#include "model/profile.h"

struct jit;

/* `parent` is that of the process which it was forked from at `start_time`, or NULL. */
struct jit *jit_create(int32_t pid, uint64_t start_time, bool live, struct jit *parent);
void jit_release(struct jit *jit);

/* Its files on this machine may be read. `jitdump_path` may be NULL. */
void jit_allow_files(struct jit *jit, const char *jitdump_path);

/* Call it before a sample's locations are made. True if code has come since the last call. */
bool jit_advance(struct jit *jit, const struct profile *profile, uint64_t time);

uint32_t jit_intern_location(struct jit *jit, struct profile *profile, uint32_t module,
			     uint64_t address, uint64_t time);

/*
 * Names the locations made so far, and sets the status of their module. `remedy` says how to have
 * the runtime list its code. With `has_exited`, the files are read for the last time.
 */
void jit_name_locations(struct jit *jit, struct profile *profile, const char *remedy,
			bool has_exited);

/* For a new profile. */
void jit_forget_locations(struct jit *jit);
