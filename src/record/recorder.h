/*
 * The live source of events. Its threads drain the kernel's rings and open mapped files; events
 * reach the sink only inside these calls, in time order.
 *
 *	rings -> drain -> queue -> dispatch -> wall clock -> sink
 */
#pragma once

#include "binary/store.h"
#include "model/event.h"
#include "model/profile.h"
#include "record/command.h"
#include "record/settings.h"

struct recorder;

/*
 * Starts sampling, and then the command. `sink` builds `profile`, whose event types, info and notes
 * the recorder sets. Borrows all but `settings`.
 */
MUST_USE struct kiln_error *recorder_start(const struct record_settings *settings,
					   struct binary_store *store, struct profile *profile,
					   struct event_sink *sink, struct recorder **recorder);

/* Waits for up to `timeout_ms`, forever if negative, and delivers what has arrived. */
void recorder_step(struct recorder *recorder, int timeout_ms);

/* Readable when a step would not wait. */
int recorder_fd(const struct recorder *recorder);

/* Safe in a signal handler and from any thread. */
void recorder_stop(struct recorder *recorder);

bool recorder_ended(const struct recorder *recorder);

/* Stops sampling and delivers the rest. It does nothing the second time. */
void recorder_finish(struct recorder *recorder);

/* Completes the profile's info and wall-clock time, before the sink changes to another. */
void recorder_close_profile(struct recorder *recorder);

/* Goes on in an empty `profile`, while the closed one is still there. */
void recorder_switch_profile(struct recorder *recorder, struct profile *profile);

/* Samples lost since the start. */
uint64_t recorder_lost(const struct recorder *recorder);

struct command_process *recorder_command(struct recorder *recorder);

/* Accepts NULL. */
void recorder_destroy(struct recorder *recorder);
