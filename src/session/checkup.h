/* Finds out, by trying, what this user can record on this machine. */
#pragma once

#include "base/vec.h"

#include <stdbool.h>

struct check {
	const char *name; /* stable, for programs */
	const char *title;
	bool ok;
	char *detail; /* what was found, or why it fails; may be NULL */
	char *remedy; /* NULL if it is fine or nothing would help */
};

/* The first check says whether anything can be recorded at all. */
struct checkup {
	VEC(struct check) checks;
};

struct checkup checkup_run(void);
void checkup_deinit(struct checkup *checkup);
