#include "model/map_names.h"

#include <glib.h>

bool map_is_anonymous(const char *path)
{
	static const char *const prefixes[] = {
		"//anon",  "/dev/zero", "/anon_hugepage", "/SYSV",
		"/memfd:", "[anon",	"[heap]",	  "[stack",
	};
	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(path, prefixes[i]))
			return true;
	return !*path;
}

char *map_kernel_module_name(const char *path)
{
	if (*path == '[')
		return g_strdup(path);
	g_autofree char *file = g_path_get_basename(path);
	char *suffix = strstr(file, ".ko");
	if (suffix)
		*suffix = 0;
	return g_strdup_printf("[%s]", g_strdelimit(file, "-", '_'));
}
