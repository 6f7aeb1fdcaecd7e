#include "base/dynlib.h"

#include <dlfcn.h>
#include <string.h>

struct kiln_error *dynlib_load(const char *soname, const char *const *names, void *table)
{
	void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
	if (!library)
		return error_new(KILN_ERROR_UNSUPPORTED, "%s; install the package that holds %s",
				 dlerror(), soname);
	for (size_t i = 0; names[i]; i++) {
		void *function = dlsym(library, names[i]);
		if (!function)
			return error_new(KILN_ERROR_UNSUPPORTED,
					 "%s has no %s; install a newer version", soname, names[i]);
		memcpy((char *)table + i * sizeof function, (const void *)&function,
		       sizeof function);
	}
	return NULL;
}
