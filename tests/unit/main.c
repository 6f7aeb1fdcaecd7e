#include "test.h"

#include <stdio.h>
#include <string.h>

extern const struct CMUnitTest *const first_test[] __asm__("__start_kiln_tests");
extern const struct CMUnitTest *const past_tests[] __asm__("__stop_kiln_tests");

void assert_error(struct kiln_error *error, const char *text)
{
	assert_non_null(error);
	if (!strstr(kiln_error_message(error), text))
		fail_msg("'%s' is not in: %s", text, kiln_error_message(error));
	kiln_error_free(error);
}

int main(int argc, char **argv)
{
	size_t count = ((uintptr_t)past_tests - (uintptr_t)first_test) / sizeof(void *);
	g_autofree struct CMUnitTest *tests = g_new(struct CMUnitTest, count);
	for (size_t i = 0; i < count; i++)
		tests[i] = *first_test[i];
	if (argc > 1 && strcmp(argv[1], "--list") == 0) {
		for (size_t i = 0; i < count; i++)
			puts(tests[i].name);
		return 0;
	}
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests("unit", tests, count, NULL, NULL) != 0;
}
