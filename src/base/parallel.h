/* Spreads independent jobs over the CPUs. */
#pragma once

#include <stddef.h>

/* Calls `job` for each index below `count`, started in order, and returns when all are done. */
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context);
