/*
 * The lines of `perf script` text. Every field is optional and names hold spaces, so a line is
 * read outwards from the fields whose form gives them away.
 */
#pragma once

#include "formats/lines.h"

/* "comm pid/tid [cpu] time: period event: address symbol+offset (file)". Absent text is empty. */
struct script_header {
	struct text comm, event;
	struct text frame; /* of a sample without a call chain */
	int32_t pid, tid;  /* or -1 */
	uint16_t cpu;
	bool has_time, has_period;
	bool is_certain; /* it has fields that other text does not */
	uint64_t time, period;
};

struct script_header script_parse_header(struct text line);

/* "address symbol+offset (file)". */
struct script_frame {
	uint64_t address, offset;
	struct text symbol, file;
	bool is_inlined;
};

bool script_parse_frame(struct text line, struct script_frame *frame);
