#include "system/kernel.h"

#include "base/build_id_note.h"
#include "system/bpf_programs.h"
#include "system/kallsyms.h"
#include "system/text_file.h"

#include <stdio.h>

/* From _text to _stext, for kernels whose kallsyms starts at the latter. */
#ifdef __aarch64__
enum { HEAD_SIZE = 0x10000 };
#else
enum { HEAD_SIZE = 0 };
#endif

static struct build_id read_build_id(const char *path)
{
	size_t size = 0;
	g_autofree char *notes = text_file_read_sized(path, &size);
	return build_id_from_notes((struct bytes){(const uint8_t *)notes, size}, 4, false);
}

struct build_id kernel_build_id(void)
{
	return read_build_id("/sys/kernel/notes");
}

struct build_id kernel_module_build_id(const char *module)
{
	if (strchr(module, '/'))
		return (struct build_id){0};
	g_autofree char *path = g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id", module);
	return read_build_id(path);
}

/* The size of the kernel's code, or 0: /proc/iomem shows only zeros without CAP_SYS_ADMIN. */
static uint64_t code_size(void)
{
	g_autofree char *text = text_file_read("/proc/iomem");
	for (char *rest = text, *line; (line = text_next_line(&rest));) {
		if (!g_str_has_suffix(line, " : Kernel code"))
			continue;
		uint64_t first = strtoull(line, &line, 16);
		uint64_t last = strtoull(line + 1, NULL, 16);
		return last > first ? last - first + 1 : 0;
	}
	return 0;
}

/* The kernel takes 30 ms or more to write out kallsyms, so this stops as early as it can. */
static struct kernel_range find_image(void)
{
	struct kernel_range image = {KERNEL_RANGE_IMAGE, .name = KERNEL_IMAGE_NAME};
	FILE *file = fopen("/proc/kallsyms", "re");
	if (!file)
		return image;
	uint64_t size = code_size(), code_start = 0;
	char line[1024];
	struct kernel_symbol symbol;
	while (!image.end && fgets(line, sizeof line, file)) {
		if (!kallsyms_parse_line(g_strchomp(line), &symbol))
			continue;
		if (!symbol.address && kernel_symbol_is_code(&symbol))
			break;
		if (strcmp(symbol.name, "_text") == 0)
			image.start = symbol.address;
		else if (strcmp(symbol.name, "_stext") == 0)
			code_start = symbol.address;
		else if (strcmp(symbol.name, "_etext") == 0)
			image.end = symbol.address;
		else if (size && code_start && symbol.address > code_start)
			image.end = code_start + size;
	}
	fclose(file);
	image.start = image.start ?: code_start - HEAD_SIZE;
	image.build_id = kernel_build_id();
	return image;
}

/* A line is: NAME SIZE USERS DEPENDENTS STATE ADDRESS [TAINTS] */
static void add_modules(struct kernel_layout *layout, char *text)
{
	for (char *line; (line = text_next_line(&text));) {
		g_auto(GStrv) fields = g_strsplit(line, " ", 7);
		if (g_strv_length(fields) < 6)
			continue;
		uint64_t start = strtoull(fields[5], NULL, 16);
		uint64_t end = start + strtoull(fields[1], NULL, 10);
		g_autofree char *name = g_strdup_printf("[%s]", fields[0]);
		if (start && end > start)
			vec_push(&layout->ranges,
				 (struct kernel_range){
					 KERNEL_RANGE_MODULE, start, end,
					 arena_copy(&layout->names, name, strlen(name))});
	}
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const struct kernel_range *)a)->start,
		       ((const struct kernel_range *)b)->start);
}

/* Since Linux 6.4 a module's size counts data that lies elsewhere, so starts outrank ends. */
static void sort_ranges(struct kernel_layout *layout)
{
	vec_sort(&layout->ranges, compare_ranges);
	for (size_t i = 1; i < layout->ranges.count; i++)
		layout->ranges.items[i - 1].end =
			MIN(layout->ranges.items[i - 1].end, layout->ranges.items[i].start);
}

void kernel_layout_parse_modules(struct bytes text, struct kernel_layout *layout)
{
	kernel_layout_deinit(layout);
	g_autofree char *copy = g_strndup((const char *)text.data, text.size);
	add_modules(layout, copy);
	sort_ranges(layout);
}

struct kernel_layout kernel_layout_reread(const struct kernel_layout *previous)
{
	struct kernel_range image = {0};
	vec_for_each (range, &previous->ranges)
		if (range->kind == KERNEL_RANGE_IMAGE)
			image = *range;
	if (!image.end)
		image = find_image();
	struct kernel_layout layout = {.restricted = !image.end};
	if (layout.restricted)
		return layout;
	g_autofree char *modules = text_file_read("/proc/modules");
	add_modules(&layout, modules);
	vec_for_each (range, &layout.ranges) {
		g_autofree char *name = g_strndup(range->name + 1, strlen(range->name) - 2);
		range->build_id = kernel_module_build_id(name);
	}
	vec_push(&layout.ranges, image);
	bpf_programs_add(&layout, previous);
	sort_ranges(&layout);
	return layout;
}

void kernel_layout_read(struct kernel_layout *layout)
{
	struct kernel_layout fresh = kernel_layout_reread(layout);
	kernel_layout_deinit(layout);
	*layout = fresh;
}

static int compare_address_to_range(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key;
	const struct kernel_range *range = item;
	return address < range->start ? -1 : address >= range->end;
}

const struct kernel_range *kernel_layout_find(const struct kernel_layout *layout, uint64_t address)
{
	if (!layout->ranges.count)
		return NULL;
	return bsearch(&address, layout->ranges.items, layout->ranges.count,
		       sizeof *layout->ranges.items, compare_address_to_range);
}

void kernel_layout_deinit(struct kernel_layout *layout)
{
	vec_deinit(&layout->ranges);
	arena_deinit(&layout->names);
	*layout = (struct kernel_layout){0};
}
