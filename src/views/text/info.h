/* What a profile says about its own recording. */
#pragma once

#include "views/text/page.h"

/* The selection is of all events. */
void info_print(struct page *page, const struct selection *selection);
void info_write_json(GString *out, const struct selection *selection);
