/*
 * Opens the files that targets map, on a thread of its own and as early as it can, because they
 * may be deleted or out of reach a moment later. The binary store then holds them.
 */
#pragma once

#include "binary/store.h"
#include "model/event.h"

struct mapped_files;

MUST_USE struct kiln_error *mapped_files_create(struct binary_store *store,
						struct mapped_files **files);
void mapped_files_destroy(struct mapped_files *files);

/* For an EVENT_MAP, from any thread and without waiting. Returns a ticket. */
uint64_t mapped_files_request(struct mapped_files *files, const struct event *event);

/* For the EVENT_FORK of a process: once it has exited, its files are sought in its parent's root.
 */
void mapped_files_note_fork(struct mapped_files *files, const struct event *event);

/* Waits until the ticket's file is in the store, and gives `map` its build ID if it had none. */
void mapped_files_complete(struct mapped_files *files, uint64_t ticket, struct map_event *map);
