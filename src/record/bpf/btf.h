/*
 * Finds members of the kernel's structs in its type information (BTF). libbpf's relocations do
 * the same in ten times the time, which was a tenth of the whole cost of a recording.
 */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct member_query {
	const char *type;
	const char
		*path; /* "thread.fsbase"; members of unnamed structs and unions count as direct */
	uint32_t *offset; /* gets the answer, in bytes */
};

/* `btf` is in this machine's byte order. */
MUST_USE struct kiln_error *btf_find_members(struct bytes btf, const struct member_query *queries,
					     size_t count);

/* The same in the running kernel. */
MUST_USE struct kiln_error *btf_find_kernel_members(const struct member_query *queries,
						    size_t count);
