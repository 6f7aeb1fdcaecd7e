/* What the path of a map says about it. */
#pragma once

#include <stdbool.h>

/* Memory that no file on disk backs, which is where a JIT puts its code. */
bool map_is_anonymous(const char *path);

/* "[snd_hda]", the kernel's name for "/lib/modules/.../snd-hda.ko.xz". Free with g_free. */
char *map_kernel_module_name(const char *path);
