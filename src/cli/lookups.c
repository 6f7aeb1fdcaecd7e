#include "cli/lookups.h"

struct view_lookups lookups_from_store(struct binary_store *store, struct source_files *sources)
{
	return (struct view_lookups){.sources = sources, .context = store};
}
