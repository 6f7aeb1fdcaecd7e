/* What is behind the public handles that more than one file of the API uses. */
#pragma once

#include "base/once.h"
#include "binary/store.h"
#include "model/profile.h"
#include "symbolize/kernel_files.h"
#include "system/kallsyms.h"

#include <kiln/kiln.h>
#include <sys/utsname.h>

struct kiln_symbolizer {
	struct binary_store *store;
	GMutex lock;	      /* for the three below */
	GHashTable *binaries; /* from struct binary to struct kiln_binary */
	struct string_table names;
	struct kernel_files kernel_files;
	struct utsname system;
	struct once kallsyms_read;
	struct kallsyms kallsyms; /* empty if they are hidden */
};

struct kiln_binary {
	struct kiln_symbolizer *symbolizer;
	struct binary *binary;
	char build_id[BUILD_ID_TEXT_SIZE];
};

struct kiln_binary *symbolizer_handle(struct kiln_symbolizer *symbolizer, struct binary *binary);
const struct kallsyms *symbolizer_kallsyms(struct kiln_symbolizer *symbolizer);

static inline struct kiln_symbol public_kernel_symbol(const struct kernel_symbol *symbol)
{
	return (struct kiln_symbol){symbol->name, symbol->address, 0,
				    kernel_symbol_is_code(symbol)};
}

/* A public profile is the profile itself. */
static inline const struct profile *profile_of(const struct kiln_profile *handle)
{
	return (const struct profile *)handle;
}

struct tree;

/* Takes over `built`. Its keys are the addresses. */
struct kiln_tree *tree_handle(struct tree *built);

/* Options from a caller that was built with an older or a newer header, as this version's. */
#define COPY_OPTIONS(copy, given) \
	((given) ? (void)memcpy(copy, given, MIN((given)->size, sizeof *(copy))) : (void)0)
