/* From a profile's locations to analysed code. Binaries are found by build ID. */
#pragma once

#include "model/profile.h"
#include "symbolize/kernel_files.h"
#include "symbolize/types/function.h"

struct module_code {
	struct binary *binary;	 /* NULL if it is not at hand */
	struct program *program; /* NULL also if its code cannot be decoded */
	uint64_t base;
	bool is_opened;
};

struct code_cache {
	const struct profile *profile;
	struct kernel_files files;
	struct module_code *modules;
	VEC(struct cached_function) functions;
	struct intern_index index;
	VEC(struct program *) helpers; /* whose types the functions may have */
	struct kiln_error *error;      /* the first failure to load a decoder */
};

/* An instruction. */
struct code_place {
	struct program *program;
	const struct function_code *code; /* NULL if there is none */
	uint32_t module, index;
};

void code_cache_init(struct code_cache *cache, const struct profile *profile,
		     struct binary_store *store);
void code_cache_deinit(struct code_cache *cache);

const struct module_code *code_cache_module(struct code_cache *cache, uint32_t module);

/* The ELF address of an offset in a module whose binary is at hand. */
bool code_cache_address(struct code_cache *cache, uint32_t module, uint64_t offset,
			uint64_t *address);

/* Analyses the functions of the wanted locations on all CPUs. Optional. */
void code_cache_prepare(struct code_cache *cache, const bool *wanted);

struct code_place code_cache_locate(struct code_cache *cache, uint32_t location);

/* The same instruction, analysed with the arguments of `call`, if these say more. */
struct code_place code_cache_called_from(struct code_cache *cache, struct code_place place,
					 struct code_place call);
