/* Rebuilds a loaded ELF file from a process's memory, for when the file itself is out of reach. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/*
 * A memfd with the loaded parts of the 64-bit file that is mapped at `address`: its code, build
 * ID, unwind tables and exported names, but no sections. -1 if there is none.
 */
int process_image_open(pid_t pid, uint64_t address);
