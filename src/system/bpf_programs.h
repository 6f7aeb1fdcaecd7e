/* The BPF programs that are loaded now. The kernel sends records for those loaded later. */
#pragma once

#include "system/kernel.h"

/*
 * Appends a range for each compiled function, named as in kallsyms; none without CAP_SYS_ADMIN.
 * Names that `previous` has are not looked up again.
 */
void bpf_programs_add(struct kernel_layout *layout, const struct kernel_layout *previous);
