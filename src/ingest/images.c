#include "ingest/images.h"

#include "system/process_files.h"

#include <sys/mman.h>

void images_init(struct images *images, struct profile *profile, struct binary_store *store)
{
	*images = (struct images){.profile = profile, .store = store};
	string_table_init(&images->paths);
}

void images_deinit(struct images *images)
{
	string_table_deinit(&images->paths);
	vec_deinit(&images->list);
	intern_index_deinit(&images->index);
}

void images_switch_profile(struct images *images, struct profile *profile)
{
	images->profile = profile;
	vec_for_each (image, &images->list)
		image->modules[0] = image->modules[1] = 0;
}

static bool is_anonymous(const char *path)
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

static enum module_kind kind_of(const struct map_event *map, const char *path, bool in_kernel)
{
	if (in_kernel && map->generated)
		return MODULE_BPF;
	if (in_kernel)
		return g_str_has_prefix(path, KERNEL_PATH) ? MODULE_KERNEL : MODULE_KERNEL_MODULE;
	if (g_str_has_prefix(path, "[vdso"))
		return MODULE_VDSO;
	if (!map->build_id.size && is_anonymous(path))
		return map->protection & PROT_EXEC ? MODULE_JIT : MODULE_NONE;
	return MODULE_FILE;
}

uint32_t images_intern(struct images *images, const struct map_event *map, bool in_kernel)
{
	const char *path = map->path ? map->path : "";
	struct mapped_image image = {.kind = kind_of(map, path, in_kernel),
				     .build_id = map->build_id};
	if (image.kind == MODULE_KERNEL)
		path = KERNEL_PATH;
	else if (image.kind == MODULE_JIT)
		path = "[jit]";
	else if (image.kind == MODULE_NONE && *path != '[')
		path = "[anon]";
	if (image.kind == MODULE_FILE && !map->build_id.size) {
		image.inode = map->inode;
		image.instance = (uint32_t)map->inode;
		image.trust_path = map->trust_path;
	}
	image.path = string_table_intern(&images->paths, path, mapped_path_length(path));
	return vec_intern(&images->list, &images->index, &image,
			  offsetof(struct mapped_image, build_id) + sizeof image.build_id);
}

struct binary *images_binary(struct images *images, struct mapped_image *image)
{
	if (image->searched || (image->kind != MODULE_FILE && image->kind != MODULE_VDSO))
		return image->binary;
	image->searched = true;
	const char *path = string_table_get(&images->paths, image->path);
	if (image->build_id.size || (image->trust_path && *path == '/'))
		image->binary = binary_store_find(images->store, path, &image->build_id);
	return image->binary;
}

bool images_elf_bias(struct images *images, const struct mapping *mapping, uint64_t *bias)
{
	struct binary *binary = images_binary(images, images_of(images, mapping));
	return binary && binary_mapping_bias(binary, mapping->start, mapping->end - mapping->start,
					     mapping->file_offset, bias);
}

/* "/lib/modules/.../snd-hda.ko.xz" is "[snd_hda]" to the kernel. */
static uint32_t kernel_module_name(struct profile *profile, const char *path)
{
	if (*path == '[')
		return 0;
	g_autofree char *file = g_path_get_basename(path);
	char *suffix = strstr(file, ".ko");
	if (suffix)
		*suffix = 0;
	g_autofree char *name = g_strdup_printf("[%s]", g_strdelimit(file, "-", '_'));
	return profile_intern_string(profile, name);
}

uint32_t images_module(struct images *images, struct mapped_image *image, bool has_file_offsets)
{
	uint32_t *id = &image->modules[has_file_offsets];
	if (*id)
		return *id;
	const char *path = string_table_get(&images->paths, image->path);
	struct module module = {
		.path = profile_intern_string(images->profile, path),
		.instance = image->instance,
		.kind = image->kind,
		.has_file_offsets = has_file_offsets,
		.build_id = image->build_id,
	};
	if (image->binary && !module.build_id.size) {
		module.build_id = binary_header(image->binary)->build_id;
		module.instance = 0;
	}
	if (image->kind == MODULE_KERNEL_MODULE)
		module.name = kernel_module_name(images->profile, path);
	return *id = profile_intern_module(images->profile, module);
}
