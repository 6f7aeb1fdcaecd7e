#include "formats/kiln/kiln_file.h"
#include "formats/kiln/schema.h"
#include "test.h"

#include <sys/stat.h>

#define PICK(table) ((uint32_t)g_rand_int_range(random, 0, (int)profile->table.count))

static uint64_t random_u64(GRand *random)
{
	uint64_t high = g_rand_int(random);
	return (high << 32 | g_rand_int(random)) >> g_rand_int_range(random, 0, 64);
}

static uint32_t random_string(struct profile *profile, GRand *random)
{
	g_autofree char *text = g_strdup_printf("name \xff%d", g_rand_int_range(random, 0, 500));
	return profile_intern_string(profile, text);
}

/* Adds a row to every table, and changes rows that a recording changes. */
static void grow(struct profile *profile, GRand *random, struct samples *copy)
{
	uint32_t a = random_string(profile, random), b = random_string(profile, random);
	uint64_t x = random_u64(random), y = random_u64(random);
	profile_add_event_type(profile, (struct event_type){a, b, 1, 999, x});
	profile_intern_label(profile, (struct label){PICK(labels), a, b, a});
	struct build_id id = build_id_from_bytes((struct bytes){(uint8_t *)&x, sizeof x});
	uint32_t module = profile_intern_module(
		profile, (struct module){.path = a, .kind = MODULE_FILE, .build_id = id});
	profile->modules.items[(module + 1) / 2].symbol_source = b;
	profile_intern_function(profile, (struct function){module, a, b, a, b, (uint32_t)y});
	profile_intern_frame(profile,
			     (struct frame){PICK(frames), PICK(functions), a, (uint32_t)x});
	profile_intern_location(profile, (struct location){x, module, (uint32_t)y});
	uint32_t location = PICK(locations);
	location = MAX(location, 2);
	profile->symbols.items[location] = (struct location_symbol){PICK(frames), 7};
	profile_intern_stack(profile, PICK(stacks), location);
	profile_add_process(profile, (struct process){-1, a, PICK(processes), PICK(labels), y});
	profile_intern_thread(profile, (struct thread){PICK(processes), (int32_t)x, a, b, 0});
	profile_add_mapping(profile, (struct mapping){x, y, x, y, x, PICK(processes), module, 5});
	profile_add_note(profile, profile_string(profile, a), NULL);
	profile->info.lost = x;
	profile->info.command = a;
	struct sample sample = {x,
				y,
				.thread = PICK(threads),
				.stack = PICK(stacks),
				.event = PICK(events),
				.cpu = (uint16_t)x};
	if (profile->events.count % 100 == 70)
		sample.count = 5;
	if (profile->events.count % 100 == 40)
		sample.flags = SAMPLE_HAS_DATA, sample.data = (struct data_address){y, module};
	samples_add(&profile->samples, &sample);
	samples_add(copy, &sample);
}

#define assert_same_table(table) \
	assert_int_equal(got->table.count, want->table.count); \
	assert_memory_equal(got->table.items, want->table.items, \
			    want->table.count * sizeof *want->table.items)

static void assert_same(struct profile *got, struct profile *want, const struct samples *samples)
{
	assert_int_equal(got->strings.strings.count, want->strings.strings.count);
	for (uint32_t i = 0; i < want->strings.strings.count; i++)
		assert_string_equal(profile_string(got, i), profile_string(want, i));
	assert_same_table(events);
	assert_same_table(labels);
	assert_same_table(modules);
	assert_same_table(functions);
	assert_same_table(frames);
	assert_same_table(locations);
	assert_same_table(symbols);
	assert_same_table(stacks);
	assert_same_table(processes);
	assert_same_table(threads);
	assert_same_table(notes);
	assert_int_equal(got->mappings.count, want->mappings.count);
	for (size_t i = 0; i < want->mappings.count; i++)
		assert_memory_equal(&got->mappings.items[i], &want->mappings.items[i],
				    offsetof(struct mapping, protection) + 4);
	assert_memory_equal(&got->info, &want->info, sizeof want->info);
	assert_int_equal(got->samples.count, samples->count);
	for (size_t i = 0; i < samples->count; i++) {
		struct sample a = samples_get(&got->samples, i), b = samples_get(samples, i);
		assert_memory_equal(&a, &b, offsetof(struct sample, flags) + 1);
		assert_memory_equal(&a.data, &b.data, offsetof(struct data_address, module) + 4);
	}
}

/* Writes 10 chunks of 20 samples. */
static GBytes *record_file(struct profile *profile, struct samples *samples)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(2);
	struct kiln_writer *writer;
	assert_ok(kiln_writer_create("p.kiln", &writer));
	assert_ok(kiln_writer_publish(writer));
	for (int i = 1; i <= 200; i++) {
		grow(profile, random, samples);
		if (i % 20 == 0)
			assert_ok(i < 200 ? kiln_writer_flush(writer, profile)
					  : kiln_writer_finish(writer, profile));
	}
	char *data;
	size_t size;
	assert_true(g_file_get_contents("p.kiln", &data, &size, NULL));
	assert_int_equal(size, kiln_writer_size(writer));
	kiln_writer_destroy(writer);
	return g_bytes_new_take(data, size);
}

static struct bytes view(GBytes *bytes)
{
	return (struct bytes){g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)};
}

static GBytes *any_file(void)
{
	g_autoptr(Profile) profile = profile_create();
	struct samples samples = {0};
	GBytes *file = record_file(profile, &samples);
	samples_deinit(&samples);
	return file;
}

TEST(kiln_file_round_trips_in_pieces_and_whole)
{
	g_autoptr(Profile) profile = profile_create();
	struct samples samples = {0};
	g_autoptr(GBytes) file = record_file(profile, &samples);
	g_autoptr(Profile) once = profile_create();
	assert_ok(kiln_file_read(view(file), once));
	assert_same(once, profile, &samples);

	struct output output;
	output_init(&output, -1);
	assert_ok(kiln_file_write(once, &output));
	g_autoptr(Profile) twice = profile_create();
	assert_ok(kiln_file_read((struct bytes){(uint8_t *)output.text->str, output.text->len},
				 twice));
	assert_same(twice, profile, &samples);
	output_deinit(&output);
	samples_deinit(&samples);
}

TEST(kiln_file_cut_anywhere_keeps_its_whole_chunks)
{
	g_autoptr(GBytes) file = any_file();
	size_t most = 0;
	for (size_t size = FILE_HEADER_SIZE; size < view(file).size; size += 97) {
		g_autoptr(Profile) profile = profile_create();
		assert_ok(kiln_file_read(bytes_slice(view(file), 0, size), profile));
		assert_true(profile->info.cut_short);
		assert_in_range(profile->samples.count, most, most + 20);
		most = profile->samples.count;
	}
	assert_int_equal(most, 180);
}

TEST(kiln_file_with_any_byte_changed_is_refused)
{
	g_autoptr(GBytes) file = any_file();
	uint8_t *data = (uint8_t *)view(file).data;
	for (size_t at = FILE_HEADER_SIZE; at < view(file).size; at += at < 64 ? 1 : 101) {
		g_autoptr(Profile) profile = profile_create();
		data[at] ^= 0x10;
		assert_error(kiln_file_read(view(file), profile), "is damaged");
		data[at] ^= 0x10;
	}
	g_autoptr(Profile) profile = profile_create();
	data[MAGIC_SIZE] = KILN_FILE_VERSION + 1;
	assert_error(kiln_file_read(view(file), profile), "install a newer Kiln");
}

TEST(kiln_file_with_a_dangling_id_is_refused)
{
	g_autoptr(Profile) profile = profile_create();
	profile_intern_stack(profile, 0, 99);
	struct output output;
	output_init(&output, -1);
	assert_ok(kiln_file_write(profile, &output));
	g_autoptr(Profile) read = profile_create();
	assert_error(
		kiln_file_read((struct bytes){(uint8_t *)output.text->str, output.text->len}, read),
		"column 2 of the stacks");
	output_deinit(&output);
}

TEST(kiln_writer_replaces_a_file_only_when_published)
{
	assert_true(g_file_set_contents("p.kiln", "before", -1, NULL));
	struct kiln_writer *writer;
	assert_ok(kiln_writer_create("p.kiln", &writer));
	kiln_writer_destroy(writer);
	assert_false(g_file_test("p.kiln.old", G_FILE_TEST_EXISTS));

	g_bytes_unref(any_file());
	g_autofree char *old = NULL;
	assert_true(g_file_get_contents("p.kiln.old", &old, NULL, NULL));
	assert_string_equal(old, "before");
	struct stat status;
	assert_int_equal(stat("p.kiln", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	assert_error(kiln_writer_create("missing/p.kiln", &writer), "missing/p.kiln: No such file");
}

TEST(kiln_file_predefined_rows_match_a_new_profile)
{
	g_autoptr(Profile) profile = profile_create();
	assert_int_equal(profile->strings.strings.count, PREDEFINED_STRINGS);
	for (enum table_tag tag = TABLE_LABELS; tag < TABLE_INFO; tag++) {
		struct table_view table = table_view(profile, tag, 0);
		assert_int_equal(table.count, table.predefined);
	}
}
