/* A perf map or jitdump file, read as it grows. The process that writes it may be hostile. */
#pragma once

#include "ingest/jit/table.h"

#include <sys/types.h>

enum { LISTING_TAIL_SIZE = 64 };

/* Whose file it has to be. */
struct listing_owner {
	int root; /* the process's root folder, or -1 to open nothing */
	uid_t user;
	int64_t realtime_offset; /* added to the samples' clock; 0 if unknown */
	uint64_t start_time;	 /* on that clock: an older file is an earlier process's */
	bool live;
};

struct listing {
	char *path; /* or NULL */
	bool is_jitdump;
	bool refused; /* a file was there, but it is someone else's */
	int fd;
	uint64_t offset;		 /* of the first byte that is not parsed */
	uint8_t tail[LISTING_TAIL_SIZE]; /* what comes before that, to tell a rewritten file */
	uint64_t last_look;
	struct jitdump dump;
	struct jit_table table;
	size_t current_count; /* how many codes were there by the time of the last sample */
};

/* `now` is on the samples' clock. With `is_last`, a line need not end in a newline. */
void listing_update(struct listing *listing, const struct listing_owner *owner, uint64_t now,
		    bool is_last);
void listing_close(struct listing *listing);
void listing_deinit(struct listing *listing);
