/* The interactive page: one HTML file with the code in web/ and all samples of a profile. */
#pragma once

#include "base/output.h"
#include "views/lookups.h"

/* Of the source files that one page holds, the hottest first. */
enum { MAX_PAGE_SOURCE = 32 << 20 };

/* `name` is the title of a profile that does not know its command. */
void html_write(const struct profile *profile, const char *name, const struct view_lookups *lookups,
		struct output *output);
