/* What the legacy formats share: records of addresses, then text that says what those are. */
#pragma once

#include "formats/lines.h"
#include "formats/origin.h"
#include "formats/pprof/values.h"
#include "model/address_space.h"

enum { LEGACY_MAX_VALUES = 4 };

struct legacy_record {
	uint64_t values[LEGACY_MAX_VALUES];
	size_t first, count;		 /* in `addresses`, innermost first */
	size_t first_named, named_count; /* in `named`, which takes the place of the addresses */
	uint32_t name;			 /* string: of its thread, or 0 */
	uint64_t block_size;		 /* of an allocation, or 0 */
};

struct legacy_profile {
	struct import *import;
	struct pprof_values values;
	VEC(struct legacy_record) records;
	VEC(uint64_t) addresses;
	VEC(uint32_t) named;	       /* locations */
	bool leaf_is_call;	       /* the innermost address is a return address too */
	bool is_java;		       /* addresses are keys of `methods` */
	struct id_map methods;	       /* locations */
	struct address_space handlers; /* where a signal handler's frames would be */
	struct origin origin;
	uint32_t program; /* string */
	char *build;	  /* what "$build" stands for in paths */
};

void legacy_profile_init(struct legacy_profile *legacy, struct import *import);
void legacy_profile_deinit(struct legacy_profile *legacy);

/* Addresses go to the last record. Both fail past the limits. */
MUST_USE struct kiln_error *legacy_profile_add_record(struct legacy_profile *legacy,
						      struct legacy_record record);
MUST_USE struct kiln_error *legacy_profile_add_address(struct legacy_profile *legacy,
						       uint64_t address);

/* A function at a place such as "main.go:12", which may be empty. */
uint32_t legacy_profile_intern_frame(struct legacy_profile *legacy, struct text name,
				     struct text place, uint64_t address);

/* Takes a line that follows the records: a memory map, a Java method, or neither. */
void legacy_profile_read_trailer(struct legacy_profile *legacy, struct text line);

MUST_USE struct kiln_error *legacy_profile_emit(struct legacy_profile *legacy);
