#include "base/cleanup.h"
#include "symbolize/kernel.h"
#include "system/kallsyms.h"
#include "system/kernel.h"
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
