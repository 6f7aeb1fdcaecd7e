/*
 * Turns events into a profile: it follows processes and their address spaces, unwinds and
 * interns. It is the only writer of samples.
 */
#pragma once

#include "binary/store.h"
#include "model/event.h"
#include "model/profile.h"

struct builder;

/*
 * Borrows both. The source sets profile->info.machine before its first sample. `live` says that
 * the pids are processes running on this machine now.
 */
struct builder *builder_create(struct profile *profile, struct binary_store *store, bool live);
void builder_destroy(struct builder *builder);

struct event_sink *builder_sink(struct builder *builder);

/* Names the JIT code seen so far and adds notes. Call it before symbolizing; events may follow. */
void builder_finish(struct builder *builder);

/* Goes on in another profile, which has the same event types, with the same processes and maps. */
void builder_switch_profile(struct builder *builder, struct profile *profile);
