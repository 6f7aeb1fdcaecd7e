/* Sets of CPUs, which may be sparse. */
#pragma once

#include "base/error.h"
#include "base/vec.h"

#include <stdbool.h>

enum { MAX_CPU = 65534 };

/* Ascending, without repeats. Zero is empty. */
struct cpu_list {
	VEC(int) cpus;
};

/* Reads the kernel's notation, "0-3,8". Blank text is the empty list. */
MUST_USE struct kiln_error *cpu_list_parse(const char *text, struct cpu_list *list);
MUST_USE struct kiln_error *cpu_list_online(struct cpu_list *list);

bool cpu_list_contains(const struct cpu_list *list, int cpu);
void cpu_list_format(const struct cpu_list *list, GString *out);
void cpu_list_deinit(struct cpu_list *list);
