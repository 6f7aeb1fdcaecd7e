#include "analysis/names.h"
#include "analysis/units.h"
#include "test.h"

/* Unit tests run in the C locale, where the ellipsis is "..". */
static void assert_fitted(const char *name, size_t width, const char *expected)
{
	g_autoptr(GString) out = g_string_new(NULL);
	size_t used = name_append_fitted(out, name, width);
	assert_string_equal(out->str, expected);
	assert_int_equal(used, text_width(expected));
}

TEST(names_lose_what_says_least_first)
{
	const char *push =
		"std::vector<std::pair<int, std::string>, std::allocator<int> >::push_back";
	assert_fitted(push, 80, push);
	assert_fitted(push, 60, "std::vector<pair<int, string>, allocator<int> >::push_back");
	assert_fitted(push, 50, "std::vector<pair<..>, allocator<..> >::push_back");
	assert_fitted(push, 30, "std::vector<..>::push_back");
	assert_fitted(push, 24, "..vector<..>::push_back");
	assert_fitted(push, 20, "..vector::push_back");
	assert_fitted(push, 12, "push_back");
	assert_fitted(push, 6, "push..");
}

TEST(names_of_other_languages_keep_their_function)
{
	assert_fitted("std::operator<< <std::char_traits<char>, long long>", 22,
		      "std::operator<< <..>");
	assert_fitted("a::Iterator<something_long>::operator->", 30, "a::Iterator<..>::operator->");
	assert_fitted("(anonymous namespace)::Parser::run", 20, "Parser::run");
	assert_fitted("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", 25,
		      "<Vec<T> as Drop>::drop");
	assert_fitted("<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop", 15, "Vec<T>::drop");
	assert_fitted("core::ptr::drop_in_place<fn(&u8) -> Option<u8>>", 30,
		      "core::ptr::drop_in_place<..>");
	assert_fitted("example.org/team/project/store.(*Tree).Insert", 30,
		      "../store.(*Tree).Insert");
	assert_fitted("py::Parser.feed:/usr/lib/python3.12/html/parser.py", 30,
		      "py::Parser.feed:../parser.py");
	assert_fitted("java.util.concurrent.ConcurrentHashMap.get", 24, "..ConcurrentHashMap.get");
	assert_fitted("[libsomething.so.1.2.3]", 12, "[libsometh..");
}

TEST(names_always_fit_and_stay_text)
{
	static const char *const pieces[] = {
		"<", ">", "::",	  "(",	")",	"[",  "]", "operator",	"->", " as ",
		"/", ".", "name", "漢", "\xff", "\n", "é", "e\xcc\x81", " "};
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) name = g_string_new(NULL);
		for (int count = g_rand_int_range(random, 0, 25); count; count--)
			g_string_append(name,
					pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
		size_t (*const fitters[])(GString *, const char *,
					  size_t) = {name_append_fitted, name_append_fitted,
						     path_append_fitted, text_append_fitted};
		g_autoptr(GString) out = g_string_new(NULL);
		size_t width = g_rand_int_range(random, 0, 50);
		size_t used = fitters[round % 4](out, name->str, width);
		assert_true(g_utf8_validate(out->str, -1, NULL) && !strchr(out->str, '\n'));
		assert_int_equal(used, text_width(out->str));
		assert_true(used <= width);
	}
}

TEST(numbers_read_well)
{
	assert_string_equal(format_count(1234567).text, "1,234,567");
	assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
	assert_string_equal(format_duration(999.7e6).text, "1.00 s");
	assert_string_equal(format_duration(45.64e6).text, "45.6 ms");
	assert_string_equal(format_duration(7).text, "7 ns");
	assert_string_equal(format_share(0.00001).text, "<0.1%");
	assert_string_equal(format_share(0.99999).text, "99.9%");
	assert_string_equal(format_share(1).text, "100.0%");
	assert_string_equal(format_growth(-1).text, "gone");
	assert_string_equal(format_growth(0.5).text, "+50.0%");
}
