#include "ingest/images.h"

#include "model/map_names.h"
#include "system/process_files.h"
#include "system/process_memory.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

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

static enum module_kind kind_of(const struct map_event *map, const char *path, bool in_kernel)
{
	if (in_kernel && map->generated)
		return MODULE_BPF;
	if (in_kernel)
		return g_str_has_prefix(path, KERNEL_PATH) ? MODULE_KERNEL : MODULE_KERNEL_MODULE;
	if (g_str_has_prefix(path, "[vdso"))
		return MODULE_VDSO;
	if (!map->build_id.size && map_is_anonymous(path))
		return map->protection & PROT_EXEC ? MODULE_JIT : MODULE_NONE;
	return MODULE_FILE;
}

struct build_id images_identify_vdso(struct images *images, const struct map_event *map,
				     int32_t live_pid)
{
	enum { LARGEST_VDSO = 1 << 20 };
	bool is_32_bit = map->start <= UINT32_MAX;
	struct build_id *id = &images->vdso_ids[is_32_bit];
	if (id->size || map->size > LARGEST_VDSO || (is_32_bit && !live_pid))
		return *id;
	g_autofree uint8_t *copy = g_malloc(map->size);
	struct binary *binary = NULL;
	if (process_memory_read(is_32_bit ? live_pid : getpid(),
				is_32_bit ? map->start : getauxval(AT_SYSINFO_EHDR), copy,
				map->size))
		kiln_error_free(binary_store_adopt_image(
			images->store, (struct bytes){copy, map->size}, map->path, &binary));
	if (binary)
		*id = binary_header(binary)->build_id;
	return *id;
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
	if (image->kind == MODULE_KERNEL_MODULE && *path != '[') {
		g_autofree char *name = map_kernel_module_name(path);
		module.name = profile_intern_string(images->profile, name);
	}
	return *id = profile_intern_module(images->profile, module);
}
