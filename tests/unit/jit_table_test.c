#include "ingest/jit/table.h"
#include "test.h"

static const char *name_at(struct jit_table *table, uint64_t address, uint64_t time)
{
	const struct jit_code *code = jit_table_find(table, address, time);
	return code ? code->name : "";
}

TEST(perf_map_takes_whole_lines_as_people_and_runtimes_write_them)
{
	const char text[] = "\xef\xbb\xbf"
			    "1000 10 JS:*f /a b.js:1\r\n\nstart size name\n"
			    "0x0000000000002000 0x20\tvoid Größe.run()\n3000 10\n"
			    "123456789abcdef012 10 wide\n4000 10 half";
	struct jit_table table = {0};
	size_t done = perf_map_parse(&table, (struct bytes){(const uint8_t *)text, strlen(text)});
	assert_string_equal(text + done, "4000 10 half");
	assert_int_equal(table.codes.count, 2);
	assert_string_equal(name_at(&table, 0x100f, 0), "JS:*f /a b.js:1");
	assert_string_equal(name_at(&table, 0x1010, 0), "");
	assert_string_equal(name_at(&table, 0x2000, 0), "void Größe.run()");
	jit_table_deinit(&table);
}

TEST(jit_table_matches_a_plain_search)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	struct jit_table table = {0};
	for (uint64_t time = 1; time <= 500; time++)
		jit_table_add(&table,
			      &(struct jit_code){g_rand_int(random) % 200000,
						 1 + g_rand_int(random) % (1U << time % 15), time});
	for (int round = 0; round < 5000; round++) {
		uint64_t address = g_rand_int(random) % 220000, time = g_rand_int(random) % 510;
		const struct jit_code *expected = NULL;
		vec_for_each (code, &table.codes)
			if (address - code->start < code->size && (!expected || code->time <= time))
				expected = code;
		assert_ptr_equal(jit_table_find(&table, address, time), expected);
	}
	jit_table_deinit(&table);
}

#define APPEND(file, type, ...) \
	g_byte_array_append(file, (const void *)(const type[]){__VA_ARGS__}, \
			    sizeof((const type[]){__VA_ARGS__}))

TEST(jit_table_gives_up_where_too_much_code_has_been)
{
	struct jit_table table = {0};
	for (uint64_t time = 0; time < 20000; time++)
		jit_table_add(&table, &(struct jit_code){0x1000, 16, time, "again"});
	assert_string_equal(name_at(&table, 0x1000, 10000), "again");
	assert_string_equal(name_at(&table, 0x1000, 1), "");
	jit_table_deinit(&table);
}

static GByteArray *make_jitdump(void)
{
	GByteArray *file = g_byte_array_new();
	APPEND(file, uint32_t, 0x4a695444, 1, 40, 62, 0, 1, 0, 0, 0, 0);
	APPEND(file, uint32_t, 2, 32 + 21 + 18);
	APPEND(file, uint64_t, 10, 0x1000, 2, 0x1000);
	APPEND(file, uint32_t, 7, 0);
	APPEND(file, char, 'a', '.', 'j', 's', 0);
	APPEND(file, uint64_t, 0x1008);
	APPEND(file, uint32_t, 9, 0);
	APPEND(file, uint8_t, 0xff, 0);
	for (uint64_t i = 0; i < 2; i++) {
		APPEND(file, uint32_t, 0, 56 + 2);
		APPEND(file, uint64_t, 10 + 20 * i, 0, 0x1000, 0x1000, 16, i);
		APPEND(file, char, "fg"[i], 0);
		if (i == 0) {
			APPEND(file, uint32_t, 1, 64);
			APPEND(file, uint64_t, 20, 0, 0x5000, 0x1000, 0x5000, 16, 0);
		}
	}
	return file;
}

TEST(jitdump_follows_moves_and_replacements_however_it_arrives)
{
	g_autoptr(GByteArray) file = make_jitdump();
	for (size_t cut = 0; cut <= file->len; cut++) {
		struct jit_table table = {0};
		struct jitdump dump = {0};
		size_t done = jitdump_parse(&dump, &table, (struct bytes){file->data, cut});
		done += jitdump_parse(&dump, &table,
				      (struct bytes){file->data + done, file->len - done});
		assert_int_equal(done, file->len);
		assert_string_equal(name_at(&table, 0x1004, 29), "f");
		assert_string_equal(name_at(&table, 0x1004, 30), "g");
		assert_null(jit_code_line(jit_table_find(&table, 0x1004, 30), 0x1004));
		const struct jit_code *moved = jit_table_find(&table, 0x5008, 25);
		assert_string_equal(moved->name, "f");
		assert_int_equal(jit_code_line(moved, 0x5007)->line, 7);
		assert_int_equal(jit_code_line(moved, 0x5008)->line, 9);
		assert_string_equal(jit_code_line(moved, 0x5008)->file, "a.js");
		jit_table_deinit(&table);
	}
}

TEST(jitdump_that_is_damaged_stays_in_bounds)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	for (int round = 0; round < 3000; round++) {
		g_autoptr(GByteArray) file = make_jitdump();
		for (int i = 0; i <= round % 4; i++)
			file->data[g_rand_int(random) % file->len] = (uint8_t)g_rand_int(random);
		struct jit_table table = {0};
		assert_true(jitdump_parse(&(struct jitdump){0}, &table,
					  (struct bytes){file->data, file->len}) <= file->len);
		jit_table_deinit(&table);
	}
}
