#include "symbolize/symbolize.h"

#include "base/parallel.h"
#include "binary/resolve.h"
#include "symbolize/addresses.h"
#include "symbolize/kernel.h"

#include <errno.h>

struct module_work {
	uint32_t module;
	struct binary *binary;
	VEC(struct location_address) wanted;
};

struct work {
	const struct profile *profile;
	struct binary_store *store;
	VEC(struct module_work) modules;
};

static void gather(struct work *work, bool update)
{
	const struct profile *profile = work->profile;
	struct id_map positions = {0};
	for (uint32_t id = 0; id < profile->locations.count; id++) {
		const struct location *location = &profile->locations.items[id];
		uint8_t kind = profile->modules.items[location->module].kind;
		if ((kind != MODULE_FILE && kind != MODULE_VDSO) ||
		    !location_needs_symbol(profile, id, update))
			continue;
		uint64_t *position = id_map_at(&positions, location->module);
		if (!*position)
			*position =
				vec_push(&work->modules, (struct module_work){location->module}) +
				1;
		vec_push(&work->modules.items[*position - 1].wanted,
			 (struct location_address){location->offset, id});
	}
	id_map_deinit(&positions);
}

static void translate_file_offsets(struct module_work *item)
{
	size_t kept = 0;
	vec_for_each (wanted, &item->wanted)
		if (binary_offset_to_address(item->binary, wanted->address, &wanted->address))
			item->wanted.items[kept++] = *wanted;
	item->wanted.count = kept;
}

static void load_module(void *context, size_t index)
{
	const struct work *work = context;
	struct module_work *item = &work->modules.items[index];
	const struct module *module = &work->profile->modules.items[item->module];
	/* Without a build ID, nothing says that the file at its path is the one that ran. */
	if (module->build_id.size)
		item->binary =
			binary_store_fetch(work->store, profile_string(work->profile, module->path),
					   &module->build_id);
	if (!item->binary)
		return;
	if (module->has_file_offsets)
		translate_file_offsets(item);
	if (!item->wanted.count)
		return;
	/* The first address loads the symbols, which for most modules is most of the work. */
	resolve_prepare(item->binary);
	struct resolution resolution = {0};
	resolve_address(item->binary, item->wanted.items->address, &resolution);
	vec_deinit(&resolution.frames);
}

static void explain_miss(struct profile *profile, struct binary_store *store, struct module *module)
{
	if (module->symbol_status >= SYMBOLS_STRIPPED)
		return;
	int errnum = binary_store_probe(store, profile_string(profile, module->path));
	if (errnum == EACCES)
		module->symbol_status = SYMBOLS_RESTRICTED;
	else
		module->symbol_status =
			errnum || !module->build_id.size ? SYMBOLS_NO_FILE : SYMBOLS_WRONG_FILE;
	if (!module->build_id.size && !module->symbol_remedy)
		module->symbol_remedy = profile_intern_string(
			profile,
			"the profile has no build ID to check a file against; record again "
			"with build IDs");
}

size_t symbolize_profile(struct profile *profile, struct binary_store *store, bool update)
{
	struct work work = {profile, store};
	gather(&work, update);
	parallel_for(work.modules.count, load_module, &work);
	size_t changed = 0;
	vec_for_each (item, &work.modules) {
		if (item->binary)
			changed += symbolize_addresses(profile, item->binary, item->wanted.items,
						       item->wanted.count);
		else
			explain_miss(profile, store, &profile->modules.items[item->module]);
		vec_deinit(&item->wanted);
	}
	vec_deinit(&work.modules);
	return changed + symbolize_kernel(profile, store, update);
}
