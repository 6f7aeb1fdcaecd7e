#include "formats/pprof/encoder.h"

#include "base/escape.h"
#include "formats/pprof/schema.h"
#include "formats/protobuf.h"

#include <sys/mman.h>
#include <zlib.h>

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS, GZIP_MEMORY_LEVEL = 8, STEP = 128 * 1024 };

/* A module as one of the processes mapped it. An address less `bias` is a location's offset. */
struct pprof_mapping {
	uint32_t module;
	uint64_t start, end, file_offset, bias;
	bool is_placed, has_lines;
};

void pprof_encoder_init(struct pprof_encoder *encoder, const struct profile *profile,
			struct output *output)
{
	*encoder = (struct pprof_encoder){
		.profile = profile,
		.output = output,
		.gzip = g_new0(z_stream, 1),
		.message = g_string_new(NULL),
		.row = g_string_new(NULL),
		.line = g_string_new(NULL),
		.location_ids = g_new0(uint32_t, profile->locations.count),
		.mapping_ids = g_new0(uint32_t, profile->modules.count),
	};
	string_table_init(&encoder->strings);
	if (deflateInit2(encoder->gzip, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
			 GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
}

static void compress_message(struct pprof_encoder *encoder, int flush)
{
	GString *out = encoder->output->text;
	z_stream *gzip = encoder->gzip;
	gzip->next_in = (Bytef *)encoder->message->str;
	gzip->avail_in = (uInt)encoder->message->len;
	do {
		g_string_set_size(out, out->len + STEP);
		gzip->next_out = (Bytef *)out->str + out->len - STEP;
		gzip->avail_out = STEP;
		deflate(gzip, flush);
		g_string_truncate(out, out->len - gzip->avail_out);
		output_flush_if_full(encoder->output);
	} while (!gzip->avail_out);
	encoder->size += encoder->message->len;
	g_string_truncate(encoder->message, 0);
}

void pprof_encoder_flush_if_full(struct pprof_encoder *encoder)
{
	if (encoder->message->len >= STEP)
		compress_message(encoder, Z_NO_FLUSH);
}

uint32_t pprof_encoder_string(struct pprof_encoder *encoder, const char *text)
{
	/* Most protobuf libraries refuse a message with a string that is not UTF-8. */
	if (g_utf8_validate(text, -1, NULL))
		return string_table_intern(&encoder->strings, text, strlen(text));
	g_autoptr(GString) valid = g_string_new(NULL);
	escape_utf8(valid, text);
	return string_table_intern(&encoder->strings, valid->str, valid->len);
}

static void append_string(struct pprof_encoder *encoder, unsigned field, uint32_t string)
{
	protobuf_append_nonzero(
		encoder->row, field,
		pprof_encoder_string(encoder, profile_string(encoder->profile, string)));
}

uint32_t pprof_encoder_add_location(struct pprof_encoder *encoder, uint32_t location)
{
	uint32_t module = encoder->profile->locations.items[location].module;
	if (module && !encoder->mapping_ids[module])
		encoder->mapping_ids[module] =
			1 + (uint32_t)vec_push(&encoder->mappings, (struct pprof_mapping){module});
	return encoder->location_ids[location] =
		       1 + (uint32_t)vec_push(&encoder->locations, location);
}

/* A module that no process mapped, such as the kernel, lies at 0. */
static void place_mappings(struct pprof_encoder *encoder)
{
	vec_for_each (from, &encoder->profile->mappings) {
		uint32_t id = encoder->mapping_ids[from->module];
		struct pprof_mapping *mapping = id ? &encoder->mappings.items[id - 1] : NULL;
		if (mapping && !mapping->is_placed && (from->protection & PROT_EXEC) &&
		    encoder->profile->modules.items[from->module].kind != MODULE_JIT)
			*mapping = (struct pprof_mapping){from->module,	     from->start, from->end,
							  from->file_offset, from->bias,  true};
	}
}

static uint64_t address_in(struct pprof_mapping *mapping, uint64_t offset)
{
	uint64_t address = offset == KERNEL_OFFSET_UNKNOWN ? 0 : offset + mapping->bias;
	if (address >= mapping->end)
		mapping->end = (address | 0xfff) + 1;
	return address;
}

/* pprof has no file in a line, so code of one function from another file is a second function. */
struct function_in_file {
	uint32_t function, file;
};

struct written_functions {
	VEC(struct function_in_file) list;
	struct intern_index index;
};

static void write_location(struct pprof_encoder *encoder, uint32_t id,
			   struct written_functions *functions)
{
	const struct profile *profile = encoder->profile;
	const struct location *location = &profile->locations.items[id];
	uint32_t mapping_id = encoder->mapping_ids[location->module];
	struct pprof_mapping unmapped = {0};
	struct pprof_mapping *mapping =
		mapping_id ? &encoder->mappings.items[mapping_id - 1] : &unmapped;
	protobuf_append_uint(encoder->row, FIELD_ID, encoder->location_ids[id]);
	protobuf_append_nonzero(encoder->row, LOCATION_MAPPING, mapping_id);
	protobuf_append_nonzero(encoder->row, LOCATION_ADDRESS,
				address_in(mapping, location->offset));
	for (uint32_t at = profile->symbols.items[id].frame; at;
	     at = profile->frames.items[at].caller) {
		const struct frame *frame = &profile->frames.items[at];
		struct function_in_file key = {
			frame->function,
			frame->file ?: profile->functions.items[frame->function].file};
		protobuf_append_uint(
			encoder->line, LINE_FUNCTION,
			1 + vec_intern(&functions->list, &functions->index, &key, sizeof key));
		protobuf_append_nonzero(encoder->line, LINE_NUMBER, frame->line);
		protobuf_append_message(encoder->row, LOCATION_LINE, encoder->line);
		mapping->has_lines |= frame->line != 0;
	}
	protobuf_append_message(encoder->message, PROFILE_LOCATION, encoder->row);
}

static void write_function(struct pprof_encoder *encoder, size_t id, struct function_in_file key)
{
	const struct function *function = &encoder->profile->functions.items[key.function];
	protobuf_append_uint(encoder->row, FIELD_ID, id);
	append_string(encoder, FUNCTION_NAME, function->name);
	append_string(encoder, FUNCTION_SYSTEM_NAME, function->linkage_name ?: function->name);
	append_string(encoder, FUNCTION_FILE, key.file);
	protobuf_append_nonzero(encoder->row, FUNCTION_LINE,
				key.file == function->file ? function->line : 0);
	protobuf_append_message(encoder->message, PROFILE_FUNCTION, encoder->row);
}

static void write_mapping(struct pprof_encoder *encoder, const struct pprof_mapping *mapping)
{
	const struct module *module = &encoder->profile->modules.items[mapping->module];
	GString *row = encoder->row;
	char build_id[BUILD_ID_TEXT_SIZE] = "";
	if (!module->build_id.from_content)
		build_id_to_text(&module->build_id, build_id);
	protobuf_append_uint(row, FIELD_ID, encoder->mapping_ids[mapping->module]);
	protobuf_append_nonzero(row, MAPPING_START, mapping->start);
	protobuf_append_nonzero(row, MAPPING_LIMIT, mapping->end);
	protobuf_append_nonzero(row, MAPPING_FILE_OFFSET, mapping->file_offset);
	append_string(encoder, MAPPING_PATH, module->path);
	protobuf_append_nonzero(row, MAPPING_BUILD_ID, pprof_encoder_string(encoder, build_id));
	/* Unless it is told that a mapping has its names, pprof looks for the binary. */
	protobuf_append_uint(row, MAPPING_HAS_FUNCTIONS, true);
	for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINE_FRAMES; field++)
		protobuf_append_nonzero(row, field, mapping->has_lines);
	protobuf_append_message(encoder->message, PROFILE_MAPPING, row);
}

/* pprof takes the first mapping for the program. */
static void write_mappings(struct pprof_encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	for (int programs = 1; programs >= 0; programs--) {
		vec_for_each (mapping, &encoder->mappings) {
			const struct module *module = &profile->modules.items[mapping->module];
			bool is_program = module->kind == MODULE_FILE &&
					  !strstr(profile_string(profile, module->name), ".so");
			if (is_program == programs)
				write_mapping(encoder, mapping);
		}
	}
}

static void write_tables(struct pprof_encoder *encoder)
{
	struct written_functions functions = {0};
	place_mappings(encoder);
	vec_for_each (location, &encoder->locations) {
		write_location(encoder, *location, &functions);
		pprof_encoder_flush_if_full(encoder);
	}
	for (size_t i = 0; i < functions.list.count; i++) {
		write_function(encoder, i + 1, functions.list.items[i]);
		pprof_encoder_flush_if_full(encoder);
	}
	write_mappings(encoder);
	vec_for_each (string, &encoder->strings.strings) {
		protobuf_append_string(encoder->message, PROFILE_STRING, *string);
		pprof_encoder_flush_if_full(encoder);
	}
	vec_deinit(&functions.list);
	intern_index_deinit(&functions.index);
}

size_t pprof_encoder_finish(struct pprof_encoder *encoder)
{
	write_tables(encoder);
	compress_message(encoder, Z_FINISH);
	deflateEnd(encoder->gzip);
	g_free(encoder->gzip);
	g_string_free(encoder->message, TRUE);
	g_string_free(encoder->row, TRUE);
	g_string_free(encoder->line, TRUE);
	string_table_deinit(&encoder->strings);
	g_free(encoder->location_ids);
	g_free(encoder->mapping_ids);
	vec_deinit(&encoder->mappings);
	vec_deinit(&encoder->locations);
	return encoder->size;
}
