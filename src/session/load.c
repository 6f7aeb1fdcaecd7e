#include "session/load.h"

#include "formats/readers.h"
#include "ingest/builder.h"
#include "symbolize/symbolize.h"

struct kiln_error *session_load(const char *path, struct binary_store *store,
				struct profile **profile)
{
	g_autoptr(Profile) loaded = profile_create();
	struct builder *builder = builder_create(loaded, store, false);
	bool symbolized = false;
	struct kiln_error *error = formats_read(path, loaded, builder_sink(builder), &symbolized);
	if (!error)
		builder_finish(builder);
	builder_destroy(builder);
	if (error)
		return error;
	if (!symbolized)
		symbolize_profile(loaded, store, false);
	profile_name_unresolved(loaded);
	*profile = g_steal_pointer(&loaded);
	return NULL;
}
