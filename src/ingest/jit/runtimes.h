/* What to tell the user of a runtime that names its code only when asked to. */
#pragma once

#include "ingest/images.h"
#include "model/address_space.h"

/* For generated code without names, by the runtime that the process has mapped. Never NULL. */
const char *runtime_remedy(const struct images *images, const struct address_space *space);

/* Adds a note if the process is an interpreter that could have named its functions, and has not. */
void runtime_note_interpreter(const struct images *images, const struct address_space *space);
