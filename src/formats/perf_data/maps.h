/* Completes the maps of a perf.data file with what identifies their binaries. */
#pragma once

#include "formats/origin.h"
#include "perf/record.h"

struct perf_maps {
	struct origin origin;
	struct string_table paths;
	VEC(struct build_id) build_ids; /* by path */
	struct id_map verdicts;		/* whether a path and inode are here */
	struct id_map kernel_starts;	/* by a path of the profile's */
};

void perf_maps_init(struct perf_maps *maps, const struct import *import);
void perf_maps_deinit(struct perf_maps *maps);

/* Takes an entry of the build-ID table, which has the form of a record. */
void perf_maps_add_build_id(struct perf_maps *maps, struct cursor record);

/* Edits the record's map. False if it is of no use. */
bool perf_maps_complete(struct perf_maps *maps, struct profile *profile,
			struct perf_record *record);

/* The address that offsets in a kernel module or image count from. */
bool perf_maps_kernel_start(struct perf_maps *maps, const struct module *module, uint64_t *start);

/* Gives the kernel's modules their build IDs if the recording is of the running kernel. */
void perf_maps_identify_kernel(struct perf_maps *maps, struct profile *profile);
