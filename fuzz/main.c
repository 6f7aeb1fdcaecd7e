/* libFuzzer's entry points. `kiln-fuzz --target=NAME` picks the target. */
#include "base/parallel.h"
#include "binary/elf_file.h"
#include "fuzz/targets.h"

#include <fnmatch.h>
#include <stdio.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

struct target {
	const char *name;
	void (*run)(struct bytes input);
	const char *sections; /* of an ELF file, a pattern for those that are worth changing */
};

/* Targets with one function differ in their seeds, which lead to different readers. */
static const struct target targets[] = {
	{"elf", fuzz_elf, "*"},
	{"dwarf", fuzz_dwarf, ".debug_*"},
	{"types", fuzz_types, ".@(debug_@(info|abbrev|loc*|types|addr|rng*)|text|rodata|rela*)"},
	{"cfi", fuzz_cfi, ".@(eh_frame*|debug_frame|text|stack)"},
	{"go", fuzz_go, ".@(gopclntab|data)"},
	{"demangle", fuzz_demangle},
	{"jitdump", fuzz_jitdump},
	{"perf-map", fuzz_perf_map},
	{"perf-data", fuzz_profile},
	{"simpleperf", fuzz_profile},
	{"sysprof", fuzz_profile},
	{"pprof", fuzz_profile},
	{"text", fuzz_profile},
	{"kiln", fuzz_kiln},
};

/* libFuzzer passes no context. */
static const struct target *chosen;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	static const char option[] = "--target=";
	const char *first = *argc > 1 ? (*argv)[1] : "";
	for (size_t i = 0; g_str_has_prefix(first, option) && i < G_N_ELEMENTS(targets); i++)
		if (strcmp(first + strlen(option), targets[i].name) == 0)
			chosen = &targets[i];
	if (!chosen) {
		fputs("usage: kiln-fuzz --target=NAME [libFuzzer's arguments]\nNames:", stderr);
		for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
			fprintf(stderr, " %s", targets[i].name);
		fputs("\n", stderr);
		exit(2);
	}
	/* GLib only complains about a bad argument, and goes on. */
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	chosen->run((struct bytes){data, size});
	return 0;
}

/* Picks one of the target's sections, a large one more often. Gives no bytes if there is none. */
static struct bytes pick_section(const uint8_t *data, size_t size, unsigned seed)
{
	struct image image;
	struct binary *binary;
	if (!bytes_start_with((struct bytes){data, size}, ELFMAG, SELFMAG) ||
	    !image_copy(&image, (struct bytes){data, size}) ||
	    failed(elf_create(&image, "", &binary)))
		return (struct bytes){0};
	struct bytes picked = {0};
	unsigned total = 0;
	vec_for_each (section, &binary->sections) {
		if (!section->stored.size || fnmatch(chosen->sections, section->name, FNM_EXTMATCH))
			continue;
		unsigned weight = (unsigned)section->stored.size + 200;
		total += weight;
		if ((unsigned)rand_r(&seed) % total < weight)
			picked = (struct bytes){
				data + (section->stored.data - binary->image.bytes.data),
				section->stored.size};
	}
	elf_destroy(binary);
	return picked;
}

/* Bytes that come or go would shift all of an ELF file's tables, so it is changed in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	bool whole_file = !chosen->sections || (chosen->run == fuzz_elf && seed % 2);
	struct bytes section = whole_file ? (struct bytes){0} : pick_section(data, size, seed);
	if (!section.size || size > room)
		return LLVMFuzzerMutate(data, size, room);
	LLVMFuzzerMutate((uint8_t *)section.data, section.size, section.size);
	return size;
}

/* Takes the place of the library's: threads are slow to start, and make coverage vary. */
void parallel_for(size_t count, void (*job)(void *context, size_t index), void *context)
{
	for (size_t i = 0; i < count; i++)
		job(context, i);
}

void blank_page_init(struct blank_page *blank)
{
	blank->page = (struct page){.width = 80, .height = 40, .color = true, .unicode = true};
	output_init(&blank->page.output, -1);
	blank->json = (struct json){blank->page.output.text};
}

void blank_page_deinit(struct blank_page *blank)
{
	output_deinit(&blank->page.output);
}
