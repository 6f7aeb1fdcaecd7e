/* Reads the memory of a running process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* False unless all of it was read. It does not wait for a process that handles its own faults. */
bool process_memory_read(pid_t pid, uint64_t address, void *buffer, size_t size);
