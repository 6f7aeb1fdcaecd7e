/*
 * gcc splits a function into a head, which it inlines, and a rest, NAME.part.N, which the head
 * calls. Debug data shows that as the function calling itself. In a profile it is one frame.
 */
#pragma once

#include "binary/resolve.h"

/* Removes the frames of heads from what `address` resolved to. */
void join_split_functions(struct binary *binary, uint64_t address, struct resolution *resolution);
