/* What a running process has mapped. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "base/vec.h"

#include <sys/types.h>

struct process_map {
	uint64_t start, end, file_offset;
	uint64_t device, inode; /* `device` is makedev(major, minor); both 0 without a file */
	uint32_t protection;	/* PROT_READ, PROT_WRITE, PROT_EXEC */
	bool shared;
	const char *path; /* as the kernel gives it: "", "[vdso]", "/usr/bin/cc (deleted)" */
};

/* In address order. Zero is empty. */
struct process_maps {
	VEC(struct process_map) maps;
	char *text; /* holds the paths */
};

/*
 * Replaces the contents of `maps`. A kernel thread has none. It works after the main thread has
 * exited. Fails with KILN_ERROR_NOT_FOUND, or with KILN_ERROR_PERMISSION and advice.
 */
MUST_USE struct kiln_error *process_maps_read(pid_t pid, struct process_maps *maps);

/* The same from the text of /proc/PID/maps. Lines that make no sense are left out. */
void process_maps_parse(struct bytes text, struct process_maps *maps);

void process_maps_deinit(struct process_maps *maps);
