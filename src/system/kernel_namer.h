/*
 * Asks the running kernel for the names of single addresses, through a BPF program that formats
 * them with "%pS". An answer takes microseconds, where writing out kallsyms takes 30 ms or more.
 */
#pragma once

#include "system/kallsyms.h"

/* Past this many addresses, kallsyms is faster. */
enum { KERNEL_NAMER_MOST_ADDRESSES = 8000 };

struct kernel_namer;

/* NULL without the privilege for BPF, or before Linux 5.13. */
struct kernel_namer *kernel_namer_create(void);
void kernel_namer_destroy(struct kernel_namer *namer);

/* What kallsyms_find would give, or NULL. It lasts until the next call. */
const struct kernel_symbol *kernel_namer_find(struct kernel_namer *namer, uint64_t address);
