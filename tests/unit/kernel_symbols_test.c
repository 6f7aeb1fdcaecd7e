#include "base/cleanup.h"
#include "symbolize/kernel.h"
#include "system/kallsyms.h"
#include "system/kernel.h"
#include "system/kernel_namer.h"
#include "system/permissions.h"
#include "test.h"

static uint32_t add_location(struct profile *profile, struct build_id id, uint64_t offset)
{
	struct module module = {.path = profile_intern_string(profile, KERNEL_IMAGE_NAME),
				.kind = MODULE_KERNEL,
				.build_id = id};
	return profile_intern_location(
		profile, (struct location){offset, profile_intern_module(profile, module)});
}

TEST(only_the_running_kernel_is_named_from_kallsyms)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
	kiln_error_free(kallsyms_read(&table));
	const struct kernel_symbol *text = kallsyms_find_name(&table, "_text", NULL);
	const struct kernel_symbol *function = kallsyms_find_name(&table, "vfs_read", NULL);
	struct build_id running = kernel_build_id(), other = running;
	if (!text || !function || !running.size)
		skip();
	other.bytes[0] ^= 1;
	uint64_t offset = function->address - text->address + 4;
	g_autoptr(Profile) profile = profile_create();
	uint32_t named = add_location(profile, running, offset);
	uint32_t foreign = add_location(profile, other, offset);
	add_location(profile, (struct build_id){0}, offset);
	add_location(profile, running, KERNEL_OFFSET_UNKNOWN);
	g_autoptr(BinaryStore) store = binary_store_create(NULL);
	assert_int_equal(symbolize_kernel(profile, store, false), 1);

	struct location_symbol symbol = profile->symbols.items[named];
	const struct frame *frame = &profile->frames.items[symbol.frame];
	while (frame->caller)
		frame = &profile->frames.items[frame->caller];
	assert_string_equal(profile_string(profile, profile->functions.items[frame->function].name),
			    "vfs_read");
	assert_int_equal(symbol.offset, 4);
	const struct module *module =
		&profile->modules.items[profile->locations.items[foreign].module];
	assert_int_equal(module->symbol_status, SYMBOLS_NO_FILE);
	assert_non_null(strstr(profile_string(profile, module->symbol_remedy), "vmlinux"));
}

TEST(the_kernel_and_kallsyms_give_the_same_names)
{
	CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
	kiln_error_free(kallsyms_read(&table));
	const struct kernel_symbol *first = kallsyms_find_name(&table, "_stext", NULL);
	const struct kernel_symbol *end = kallsyms_find_name(&table, "_etext", NULL);
	if (!first || !end || !permissions_read().cap_sys_admin ||
	    !kallsyms_find_name(&table, "bpf_snprintf", NULL))
		skip();
	struct kernel_namer *namer = kernel_namer_create();
	assert_non_null(namer);
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	for (int round = 0; round < 3000; round++) {
		uint64_t address =
			first->address + g_rand_int(random) % (end->address - first->address);
		const struct kernel_symbol *asked = kernel_namer_find(namer, address);
		assert_non_null(asked);
		assert_string_equal(asked->name, kallsyms_find(&table, address)->name);
		assert_int_equal(asked->address, kallsyms_find(&table, address)->address);
	}
	assert_null(kernel_namer_find(namer, 0x1000));
	kernel_namer_destroy(namer);
}
