/* The names that a capture carries, and the locations that its addresses stand for. */
#pragma once

#include "base/cursor.h"
#include "formats/embedded.h"
#include "formats/sysprof/schema.h"

/* A file that the capture holds in chunks. */
struct sysprof_file {
	VEC(uint8_t) bytes;
	bool is_whole;
};

struct sysprof_names {
	struct import *import;
	struct sysprof_file bundle, kallsyms_file;
	VEC(struct sysprof_symbol) symbols; /* by pid and address */
	struct kallsyms kallsyms;
	struct id_map jit_names; /* strings, by address */
	struct id_map functions; /* by module and the offset of the name in `bundle` */
	struct sysprof_cached_location *cache;
};

void sysprof_names_init(struct sysprof_names *names, struct import *import);
void sysprof_names_deinit(struct sysprof_names *names);

/* These take the body of a frame. */
void sysprof_names_add_chunk(struct sysprof_names *names, struct cursor body);
void sysprof_names_add_jitmap(struct sysprof_names *names, struct cursor body);

/* Call once all of those frames have been added. */
MUST_USE struct kiln_error *sysprof_names_load(struct sysprof_names *names, bool swap);

struct sysprof_address {
	uint64_t address;
	int32_t pid;
	uint32_t maps_version; /* stands for the process and its maps, and is never 0 */
	bool in_kernel, is_caller;
};

uint32_t sysprof_names_locate(struct sysprof_names *names, struct sysprof_address at);
