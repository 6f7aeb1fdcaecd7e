#include "base/cursor.h"
#include "base/escape.h"
#include "base/json.h"
#include "base/output.h"
#include "base/string_table.h"
#include "test.h"

static void assert_escaped(void (*escape)(GString *, const char *), const char *text,
			   const char *expected)
{
	g_autoptr(GString) out = g_string_new(NULL);
	escape(out, text);
	assert_string_equal(out->str, expected);
}

TEST(escapes_keep_names_as_text)
{
	assert_escaped(escape_text, "a\033[2J\n\xff\xc2\x9b熱", "a\\x1b[2J\\x0a\\xff\\xc2\\x9b熱");
	assert_escaped(escape_json, "v<int>\"</script>\\\n\xff",
		       "\"v<int>\\\"\\u003c/script>\\\\\\u000a\\\\xff\"");
	assert_escaped(escape_xml, "<a href='x'>&\"\x01",
		       "&lt;a href=&#39;x&#39;&gt;&amp;&quot;\\x01");
	assert_escaped(escape_csv, "=f(a,\"b\")", "\"'=f(a,\"\"b\"\")\"");
}

TEST(escapes_turn_any_bytes_into_printable_utf8)
{
	void (*const escapes[])(GString *, const char *) = {escape_text, escape_json, escape_xml,
							    escape_csv};
	g_autoptr(GRand) random = g_rand_new_with_seed(3);
	for (int round = 0; round < 20000; round++) {
		char text[9] = {0};
		for (size_t i = 0; i < sizeof text - 1; i++)
			text[i] = (char)g_rand_int_range(random, 0, 256);
		g_autoptr(GString) out = g_string_new(NULL);
		escapes[round % G_N_ELEMENTS(escapes)](out, text);
		assert_true(g_utf8_validate(out->str, (gssize)out->len, NULL));
		for (const char *at = out->str; *at; at = g_utf8_next_char(at))
			assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));
	}
}

TEST(json_places_commas_and_keeps_extremes)
{
	g_autoptr(GString) out = g_string_new(NULL);
	struct json json = {out};
	json_begin_object(&json, NULL);
	json_begin_array(&json, "a");
	json_int(&json, NULL, INT64_MIN);
	json_uint(&json, NULL, UINT64_MAX);
	json_double(&json, NULL, __builtin_nan(""));
	json_end_array(&json);
	json_bool(&json, "b", true);
	json_end_object(&json);
	assert_string_equal(out->str,
			    "{\"a\":[-9223372036854775808,18446744073709551615,null],\"b\":true}");
}

TEST(cursor_reads_both_byte_orders_and_stays_failed)
{
	struct bytes bytes = {(const uint8_t *)"\x01\x02\x03\x7e\xe5\x8e\x26\x01", 8};
	struct cursor cursor = cursor_over(bytes, G_BYTE_ORDER == G_LITTLE_ENDIAN);
	assert_int_equal(cursor_uint(&cursor, 3), 0x010203);
	assert_int_equal(cursor_sleb(&cursor), -2);
	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_int_equal(cursor_u16(&cursor), 0);
	assert_true(cursor.failed);
	cursor_seek(&cursor, 0);
	assert_int_equal(cursor_u8(&cursor), 0);
}

TEST(interning_gives_equal_keys_one_id)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(4);
	struct string_table strings;
	string_table_init(&strings);
	struct id_map ids = {0};
	for (int round = 0; round < 50000; round++) {
		int key = g_rand_int_range(random, 0, 10000);
		g_autofree char *text = g_strdup_printf("%d", key);
		uint64_t *id = id_map_at(&ids, (uint64_t)key << 40);
		if (!*id)
			*id = ids.entries.count;
		assert_int_equal(string_table_intern(&strings, text, strlen(text)), *id);
		assert_string_equal(string_table_get(&strings, (uint32_t)*id), text);
	}
	id_map_deinit(&ids);
	string_table_deinit(&strings);
}

TEST(output_replaces_a_file_only_on_commit)
{
	assert_true(g_file_set_contents("out", "old", -1, NULL));
	for (int commit = 0; commit < 2; commit++) {
		struct output output;
		assert_ok(output_open(&output, "out", 0644));
		g_string_append(output.text, "new");
		output_flush(&output);
		if (commit)
			assert_ok(output_commit(&output));
		output_deinit(&output);
		g_autofree char *content = NULL;
		assert_true(g_file_get_contents("out", &content, NULL, NULL));
		assert_string_equal(content, commit ? "new" : "old");
	}
	struct output full;
	assert_ok(output_open(&full, "/dev/full", 0644));
	g_string_append(full.text, "new");
	assert_error(output_commit(&full), "No space left");
	output_deinit(&full);
}
