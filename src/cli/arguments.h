/* Numbers in options. Anything else is a usage error, which ends the program. */
#pragma once

#include <argp.h>
#include <stdint.h>

/* From 1 to `most`. `what` names it in the error. */
uint64_t parse_number(struct argp_state *state, const char *text, uint64_t most, const char *what);

/* Seconds, or a number with ms, s, m or h, as nanoseconds. */
uint64_t parse_duration(struct argp_state *state, const char *text);
