/* Reads Sysprof's captures: samples, allocations, and the symbols that they bundle. */
#pragma once

#include "formats/import.h"

bool sysprof_matches(struct bytes head);

MUST_USE struct kiln_error *sysprof_read(struct import *import);
