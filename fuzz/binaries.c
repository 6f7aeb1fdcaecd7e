/* Opens an ELF file and asks about the addresses of its code, as symbolizing and unwinding do. */
#include "base/build_id_note.h"
#include "base/cleanup.h"
#include "binary/cfi/cfi.h"
#include "binary/dwarf/dwarf.h"
#include "binary/elf_file.h"
#include "binary/go/pclntab.h"
#include "binary/resolve.h"
#include "binary/symbols.h"
#include "fuzz/targets.h"
#include "symbolize/annotate/annotate.h"
#include "symbolize/symbolize.h"
#include "symbolize/types/data_type.h"
#include "symbolize/types/globals.h"
#include "symbolize/types/report.h"
#include "unwind/unwinder.h"
#include "views/annotate.h"
#include "views/types.h"

enum { ADDRESSES = 48, STACK_ADDRESS = 0x7000000 };

struct subject {
	struct binary_store *store;
	struct binary *binary;
	uint64_t addresses[ADDRESSES]; /* spread over its code */
};

static bool subject_open(struct subject *subject, struct bytes input)
{
	*subject = (struct subject){binary_store_create(NULL)};
	if (failed(binary_store_adopt_image(subject->store, input, "/nowhere/input",
					    &subject->binary)))
		return false;
	struct section text = binary_section(subject->binary, ".text");
	uint64_t start = text.bytes.size ? text.address : binary_header(subject->binary)->entry;
	for (size_t i = 0; i < ADDRESSES; i++)
		subject->addresses[i] = start + i * (text.bytes.size ?: 256) / ADDRESSES;
	return true;
}

static void subject_close(struct subject *subject)
{
	binary_store_destroy(subject->store);
}

static void resolve(struct binary *binary, uint64_t address)
{
	struct resolution resolution = {0};
	resolve_address(binary, address, &resolution);
	vec_for_each (frame, &resolution.frames) {
		touch(frame->file);
		if (!frame->function)
			continue;
		touch(frame->function->name);
		touch(frame->function->linkage_name);
		touch(frame->function->scope);
		touch(frame->function->file);
	}
	vec_deinit(&resolution.frames);
}

static void resolve_all(const struct subject *subject)
{
	resolve_prepare(subject->binary);
	for (size_t i = 0; i < ADDRESSES; i++)
		resolve(subject->binary, subject->addresses[i]);
}

void fuzz_elf(struct bytes input)
{
	CLEANUP(subject_close) struct subject subject;
	if (!subject_open(&subject, input))
		return;
	struct binary *binary = subject.binary;
	vec_for_each (segment, &binary->segments) {
		uint64_t found;
		struct bytes notes = bytes_slice(input, segment->file_offset, segment->file_size);
		build_id_from_notes(notes, segment->alignment, binary->header.swap);
		binary_mapping_bias(binary, 0x10000, segment->file_size, segment->file_offset,
				    &found);
		binary_offset_to_address(binary, segment->file_offset + 1, &found);
		struct bytes rest = binary_bytes_at(binary, segment->address);
		volatile uint8_t last G_GNUC_UNUSED = rest.size ? rest.data[rest.size - 1] : 0;
	}
	for (size_t i = 0; i < MIN(binary->sections.count, 64); i++) {
		const struct elf_section *section = &binary->sections.items[i];
		struct symbol symbol;
		if (symbols_find_address(binary, SYMBOL_DATA, section->address, NULL, &symbol))
			touch(symbol.name);
		if (elf_section_is_code(section))
			resolve(binary, section->address + section->size / 2);
	}
	struct symbol_list found = {0};
	symbols_find_name(binary, "main", &found);
	symbols_find_name(binary, "no::such", &found);
	vec_deinit(&found.symbols);
	resolve_all(&subject);
}

void fuzz_dwarf(struct bytes input)
{
	CLEANUP(subject_close) struct subject subject;
	if (!subject_open(&subject, input))
		return;
	resolve_all(&subject);
}

static void describe_globals(struct binary *binary)
{
	g_autoptr(GlobalIndex) index = global_index_create(binary);
	CLEANUP(type_table_deinit) struct type_table table;
	type_table_init(&table, index);
	g_autoptr(GString) text = g_string_new(NULL);
	size_t count;
	const struct global *globals = global_index_list(index, &count);
	for (size_t i = 0; i < count; i++) {
		struct data_type *type =
			type_from_attribute(&table, global_type_attribute(&globals[i]));
		dwarf_qualified_name(&globals[i].entry, g_string_truncate(text, 0));
		type_append_declared(text, global_type_attribute(&globals[i]));
		touch(type_name(&table, type));
		type_signature(&table, type);
	}
}

/* With a sample at each of the subject's addresses. */
static struct profile *make_profile(const struct subject *subject)
{
	struct profile *profile = profile_create();
	const struct binary_header *header = binary_header(subject->binary);
	uint32_t module = profile_intern_module(
		profile, (struct module){profile_intern_string(profile, header->path),
					 .kind = MODULE_FILE, .build_id = header->build_id});
	profile_add_event_type(profile, (struct event_type){.flags = EVENT_TIMER});
	for (size_t i = 0; i < ADDRESSES; i++) {
		uint32_t location = profile_intern_location(
			profile, (struct location){subject->addresses[i], module});
		samples_add(&profile->samples,
			    &(struct sample){.weight = 1,
					     .stack = profile_intern_stack(profile, 0, location)});
	}
	symbolize_profile(profile, subject->store, false);
	profile_name_unresolved(profile);
	return profile;
}

void fuzz_types(struct bytes input)
{
	CLEANUP(subject_close) struct subject subject;
	if (!subject_open(&subject, input))
		return;
	describe_globals(subject.binary);
	g_autoptr(Profile) profile = make_profile(&subject);
	uint32_t samples[ADDRESSES];
	for (uint32_t i = 0; i < ADDRESSES; i++)
		samples[i] = i;
	CLEANUP(blank_page_deinit) struct blank_page blank;
	blank_page_init(&blank);

	g_autoptr(TypeReport) report = NULL;
	if (!failed(type_report_create(profile, subject.store, samples, ADDRESSES, &report))) {
		types_print_summary(&blank.page, report, SIZE_MAX);
		for (size_t i = 0; i < report->type_count; i++)
			types_print_layout(&blank.page, report, &report->types[i], true);
		types_write_json(&blank.json, report);
	}
	g_autoptr(Annotation) annotation = NULL;
	g_autoptr(SourceFiles) sources = source_files_create();
	if (!failed(annotation_create(profile, subject.store, samples, ADDRESSES, "walk",
				      &annotation))) {
		annotation_print(
			&blank.page, annotation,
			&(struct annotate_view){sources, .no_source = true, .whole = true});
		annotation_write_json(&blank.json, annotation);
	}
}

static bool find_code(void *binary, uint64_t address, struct code_region *region)
{
	*region = (struct code_region){binary};
	return binary_bytes_at(binary, address).size;
}

/* The section .stack is the copy of the stack, and also gives the registers their values. */
static void unwind_some(const struct subject *subject, size_t step)
{
	const struct binary_header *header = binary_header(subject->binary);
	struct stack_piece stack = {STACK_ADDRESS, binary_section(subject->binary, ".stack").bytes};
	struct unwind_target target = {1, find_code, NULL, subject->binary, 1};
	struct unwind_sample sample = {
		register_layout_find(header->machine == EM_AARCH64 ? "aarch64" : "x86_64",
				     header->address_size == 4),
		.pieces = &stack, .piece_count = 1};
	if (!sample.layout)
		return;
	struct cursor values = cursor_over(stack.bytes, false);
	for (unsigned i = 0; i < sample.layout->count; i++)
		sample.registers.value[i] = cursor_uint(&values, sample.layout->word_size);
	sample.registers.known = (UINT64_C(1) << sample.layout->count) - 1;
	sample.registers.value[sample.layout->sp] = STACK_ADDRESS;
	sample.registers.value[sample.layout->fp] = STACK_ADDRESS + 16;

	struct unwinder *unwinder = unwinder_create();
	InstructionList frames = {0};
	for (size_t i = sample.registers.value[0] % step; i < ADDRESSES; i += step) {
		sample.registers.value[sample.layout->pc] = subject->addresses[i];
		sample.chain = &subject->addresses[i];
		sample.chain_length = i % 2 ? 0 : MIN(ADDRESSES - i, 4);
		frames.count = 0;
		unwinder_walk(unwinder, &target, &sample, &frames);
		unwinder_is_leaf(unwinder, &target, sample.layout, subject->addresses[i]);
	}
	vec_deinit(&frames);
	unwinder_destroy(unwinder);
}

void fuzz_cfi(struct bytes input)
{
	CLEANUP(subject_close) struct subject subject;
	if (!subject_open(&subject, input))
		return;
	for (size_t i = 0; i < ADDRESSES; i++)
		cfi_find_row(binary_cfi(subject.binary), subject.addresses[i],
			     &(struct cfi_row){0});
	unwind_some(&subject, 7);
}

void fuzz_go(struct bytes input)
{
	CLEANUP(subject_close) struct subject subject;
	if (!subject_open(&subject, input))
		return;
	const char *name;
	uint64_t entry, end;
	for (size_t i = 0; go_function_at(subject.binary, i, &name, &entry, &end); i++) {
		touch(name);
		resolve(subject.binary, entry);
	}
	resolve_all(&subject);
	unwind_some(&subject, 17);
}
