/*
 * What processes map. An image outlives any one profile, and becomes a module of the profile when
 * a sample needs it. In the builder's address spaces, `mapping.module` is the id of an image.
 */
#pragma once

#include "binary/store.h"
#include "model/event.h"
#include "model/profile.h"

#define KERNEL_PATH "[kernel.kallsyms]"

struct mapped_image {
	/* Interned by the members up to and including `build_id`. */
	uint64_t inode;	   /* 0 if there is a build ID */
	uint32_t path;	   /* in `paths` */
	uint32_t instance; /* as in struct module */
	uint8_t kind;	   /* enum module_kind */
	bool trust_path;
	struct build_id build_id;

	bool searched;
	struct binary *binary;
	uint32_t modules[2]; /* rows of the profile or 0, by has_file_offsets */
};

struct images {
	struct profile *profile;
	struct binary_store *store;
	struct string_table paths;
	VEC(struct mapped_image) list;
	struct intern_index index;
	struct build_id vdso_ids[2]; /* of this machine, for 64-bit and 32-bit processes */
};

void images_init(struct images *images, struct profile *profile, struct binary_store *store);
void images_deinit(struct images *images);
void images_switch_profile(struct images *images, struct profile *profile);

/* For a vDSO of this machine. A 32-bit one has to be read from a process: `live_pid`, or 0. */
struct build_id images_identify_vdso(struct images *images, const struct map_event *map,
				     int32_t live_pid);

/* All anonymous code shares one image, of kind MODULE_JIT. */
uint32_t images_intern(struct images *images, const struct map_event *map, bool in_kernel);

static inline struct mapped_image *images_of(const struct images *images,
					     const struct mapping *mapping)
{
	return &images->list.items[mapping->module];
}

/* NULL if the file is not at hand. */
struct binary *images_binary(struct images *images, struct mapped_image *image);

/* What to subtract from an address to get its ELF address. False if the file is not at hand. */
bool images_elf_bias(struct images *images, const struct mapping *mapping, uint64_t *bias);

uint32_t images_module(struct images *images, struct mapped_image *image, bool has_file_offsets);
